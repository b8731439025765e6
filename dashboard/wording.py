"""The records' terms in a grower's words."""

import re

import pandas as pd

from engine.names import WHY_UNCOUNTED, Flag, Stage, Standing
from scheduler.words import day_text as day_text

THINGS: dict[str, str] = {Stage.FRUIT: "fruit", Stage.BLOOM: "clusters", Stage.DORMANT: "buds"}
STANDINGS = {Standing.COUNTED: "● Counted", Standing.UNSCANNED: "○ Not counted", Standing.MISSING: "✕ Missing"}
FLAGS = {
    Flag.NO_TRUNK: "Trunk not seen: its place is estimated from the fruit",
    Flag.NO_GROUND: "No ground in the scan: the height is that of the part in view",
    **{flag: f"Not counted: {why}" for flag, why in WHY_UNCOUNTED.items()},
    Flag.PARTLY_SEEN: "Far less of it was seen than of its neighbours: it is small, or at the scan's edge",
    Flag.NOT_FOUND: "Something stands here, but the scan did not make out a tree: it has the fruit nearest its place",
    Flag.OFF_GRID: "It stands between two planting places: it may be a post, or part of a neighbour",
}


def plain(text: str) -> str:
    """Markdown that shows users' text as it is. The joiners stop links, emoji and icons, which ignore escapes."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))
    return re.sub(r"(\\[:@]|(?<=www))(?=\S)|(\\-)(?=\\[->])", "\\g<0>\u2060", escaped)


def survey_text(survey: pd.Series) -> str:
    return f"{day_text(survey.day)}, {survey.stage} {survey.source}"


def quantity_text(quantity: str) -> str:
    return "Light (PAR)" if quantity == "par" else quantity.replace("_", " ").capitalize()
