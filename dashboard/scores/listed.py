"""The list of prunings that the pages share, and the tables that show it."""

from typing import Any

import pandas as pd
import streamlit as st
from streamlit.column_config import DateColumn, ProgressColumn

from dashboard import data, widgets
from dashboard.data import all_prunings as all_prunings
from engine.scoring.names import Verdict
from scheduler.clock import timed_jobs
from scheduler.farm import Farm
from scheduler.scores.listing import UNSCORED, pruning_list

WHOLE_BLOCK = "Whole block"
MARKS: dict[str, tuple[str, Any]] = {  # a sign that needs no colour vision, and a colour
    Verdict.EFFECTIVE: ("✓", "green"),
    Verdict.NO_CHANGE: ("=", "blue"),
    Verdict.NOT_EFFECTIVE: ("✕", "red"),
    Verdict.OVER_PRUNED: ("▲", "orange"),
    Verdict.NOT_ENOUGH_DATA: ("○", "gray"),
    Verdict.WAITING: ("○", "gray"),
    UNSCORED: ("○", "gray"),
}
VERDICTS = {verdict: f"{sign} {verdict.capitalize()}" for verdict, (sign, _) in MARKS.items()}
SCORE = ProgressColumn("Score", min_value=0, max_value=1, format="%.2f", color=widgets.GREEN, width=110)
COLUMNS = {"block": "Block", "tree": "Tree", "day": DateColumn("Pruned", format="D MMM YYYY"), "crew": "Crew"}
COLUMNS |= {"verdict": "Verdict", "score": SCORE}
pulse = data.score_pulse


@st.fragment(run_every=widgets.REFRESH_S)
def follow_scores(farm: Farm, shown: object) -> None:
    """Draws the page anew once a re-score has changed what was `shown`."""
    job = timed_jobs(farm)[0]
    if job.failure:
        st.page_link(widgets.page("system"), label="Re-scoring failed: scores may be old", icon=":material/error:")
    if pulse(farm) != shown:
        st.caption("Scoring…") if job.busy else st.rerun()


def pruning_table(listed: pd.DataFrame, columns: dict[str, Any], **options: Any) -> None:
    """Ticking a row opens its pruning."""
    verdict = listed.verdict.map(VERDICTS)
    verdict = verdict.mask(listed.rests_on_air, verdict + ", on air alone")
    verdict = verdict.mask(listed.rules_only, verdict + "; score from rules only")
    if key := widgets.pick_row(
        listed.assign(tree=listed.tree.fillna(WHOLE_BLOCK), verdict=verdict), columns, **options
    ):
        widgets.go_to("pruning", pruning=key)


def tree_prunings(farm: Farm, tree_id: int) -> None:
    """A tree's own, and those of its whole block."""
    if len(own := data.ask(farm, pruning_list, tree_id)):
        st.subheader("Prunings", anchor=False)
        pruning_table(own, {name: column for name, column in COLUMNS.items() if name != "block"})
