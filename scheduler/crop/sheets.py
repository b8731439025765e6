"""Sheets to carry into the orchard."""

import pandas as pd
from reportlab.platypus import Flowable

from scheduler import printing
from scheduler.crop.block_crop import BlockCrop
from scheduler.crop.summary import span_text
from scheduler.units import UNITS, figure
from scheduler.words import counted

FLOOR = "The counts are detected, uncalibrated. Leaves hide more, so remove at least this many, and go by the target."


def thinning_list(found: BlockCrop) -> pd.DataFrame:
    """The trees that carry too much: up one row, and back down the next."""
    heavy = found.trees[found.trees.remove > 0]
    rows = [
        own[:: -1 if turn % 2 else 1] for turn, (_, own) in enumerate(heavy.groupby("row", sort=False, dropna=False))
    ]
    return pd.concat(rows) if rows else heavy


def thinning_sheet(found: BlockCrop, us: bool) -> list[Flowable]:
    heavy, size = thinning_list(found), UNITS["mm"][us]
    cells = {
        "Tree": heavy.name,
        size.title("Trunk"): size.of(heavy.trunk_mm).map(lambda each: figure(each, digits=size.digits)),
        "Fruit now": heavy.fruit.map(figure),
        "Leave": heavy.target.map(figure),
        "Remove": heavy.remove.map(figure),
        "Done": heavy.doubtful.map({True: "Count it first", False: ""}),
    }
    return [
        printing.heading(f"Thinning list: {found.block['name']}", 16),
        printing.text(
            f"Surveyed {span_text(found.round)}. Remove {heavy.remove.sum():,.0f} fruit from "
            f"{counted(len(heavy), 'tree')}, of {found.counted:,} that were counted. {FLOOR * (not found.calibration)}"
        ),
        printing.table(pd.DataFrame(cells), (3, 2, 2, 2, 2, 3)),
    ]


def hand_count_sheet(found: BlockCrop, chosen: pd.DataFrame) -> list[Flowable]:
    """It leaves out what the scan saw, which would sway the counter."""
    cells = {"Tree": chosen.name, "Row": chosen.row, "Position": chosen.position, "Tally": ""}
    return [
        printing.heading(f"Hand counts: {found.block['name']}", 16),
        printing.text(
            f"For the survey of {span_text(found.round)}. Count every fruit on each tree, from both sides, and none on "
            "the ground. Do it within a few days, and before any thinning or picking."
        ),
        printing.text("Counted on ____________________   by ____________________", spaceBefore=10, spaceAfter=10),
        printing.table(pd.DataFrame(cells).assign(Fruit=chosen.hand_count.astype("Int64")), (3, 2, 2, 7, 2), 11),
    ]
