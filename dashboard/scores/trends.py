"""Scores by season, block and crew."""

from typing import Any

import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn

from dashboard.scores.listed import SCORE
from scheduler.scores.listing import trends

MOST_LINES = 8
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000", "#999999"]  # Okabe and Ito
FIGURES = {
    "prunings": NumberColumn("Prunings", format="%,d"),
    "scored": NumberColumn("With a score", format="%,d"),
    "score": SCORE | {"label": "Mean score"},
    "decided": NumberColumn("With a verdict", format="%,d"),
    "effective": NumberColumn("Effective", format="%.0f%%"),
    "over_pruned": NumberColumn("Over-pruned", format="%.0f%%"),
}


def show_trends(every_season: pd.DataFrame, season: int | None) -> None:
    listed = every_season.assign(crew=every_season.crew.fillna("No crew named"))
    chosen = listed if season is None else listed[listed.season == season]
    st.subheader("By season", anchor=False)
    for column, by in zip(st.columns(2), ("block", "crew"), strict=True):
        with column:
            _lines(trends(listed, ["season", by]).dropna(subset="score"), by)
    _table(trends(listed, ["season"])[::-1], {"season": NumberColumn("Season", format="%d")})
    for by in ("block", "crew"):
        st.subheader(f"By {by}, {season or 'all seasons'}", anchor=False)
        _table(trends(chosen, [by]).sort_values("score"), {by: by.capitalize()})
    st.caption(
        "Each pruning counts once, with its latest score. The shares are of those with a verdict. "
        "A few trees say little about a crew."
    )


def _table(table: pd.DataFrame, first: dict[str, Any]) -> None:
    table = table.assign(effective=100 * table.effective, over_pruned=100 * table.over_pruned)
    st.dataframe(table, column_config=first | FIGURES, hide_index=True, placeholder="–")


def _lines(table: pd.DataFrame, by: str) -> None:
    if table.empty:
        return
    busiest = table.groupby(by).scored.sum().nlargest(MOST_LINES).index
    encoding = {
        "x": {"field": "season", "type": "ordinal", "title": None, "axis": {"labelAngle": 0}},
        "y": {"field": "score", "type": "quantitative", "title": "Mean score", "scale": {"domain": [0, 1]}},
        "color": {"field": by, "title": None, "scale": {"range": COLOURS}, "legend": {"orient": "top", "columns": 4}},
        "tooltip": [{"field": by}, {"field": "score", "format": ".2f"}, {"field": "scored", "title": "prunings"}],
    }
    spec = {"mark": {"type": "line", "point": {"size": 70}}, "encoding": encoding}
    st.vega_lite_chart(table[table[by].isin(busiest)], spec, height=260)
    if len(busiest) < table[by].nunique():
        st.caption(f"The {MOST_LINES} {by}s with the most scores. The table below has all.")
