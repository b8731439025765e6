"""Pruning scores: what needs attention, the map, trends, and the recording of prunings."""

from typing import Any

import pandas as pd
import streamlit as st

from dashboard import data, editing, widgets
from dashboard.scores import forms
from dashboard.scores.listed import COLUMNS, all_prunings, follow_scores, pruning_table, pulse
from dashboard.scores.score_map import show_map
from dashboard.scores.trends import show_trends
from dashboard.units import figure
from dashboard.wording import plain
from db import prunings
from engine.scoring.names import Verdict
from scheduler.exports import csv_parts
from scheduler.farm import Farm
from scheduler.scores.cases import lacking
from scheduler.scores.listing import DECIDED, needing_attention, score_tables
from scheduler.words import counted

MOST_URGENT = 100
WRAPPING_ROW_PX = 70  # In a lower row, long text is cut off.
TABS = ["Overview", "Trends", "Prunings", "Record", "Thresholds"]


def show(farm: Farm) -> None:
    every, blocks = all_prunings(farm, shown := pulse(farm)), data.all_blocks(farm)
    heading = st.container(horizontal=True, vertical_alignment="bottom")
    heading.title("Pruning scores", anchor=False)
    follow_scores(farm, shown)
    if every.empty:
        st.write(
            "The demo's prunings will appear here once its rows are counted."
            if farm.is_demo
            else "No prunings yet. Record one, and the sensors in its tree or block will show whether it worked. "
            "No scan is needed."
        )
        if editing.may_edit():
            forms.record(farm)
        return
    with heading:
        block_ids = widgets.choose_blocks(blocks)
        every = every[every.block_id.isin(block_ids)]
        seasons: dict[Any, str] = {year: str(year) for year in sorted(every.season.unique().tolist(), reverse=True)}
        season = widgets.choose("Season", "season", seasons | {0: "All seasons"}, max(seasons, default=0), width=160)
    _ask_for_details(blocks[blocks.index.isin(every.block_id.unique())])
    listed = every[every.season == season] if season else every
    if st.session_state.pop("recorded", False):
        st.session_state["tab"] = "Prunings"
    names = [name for name in TABS if name != "Record" or editing.may_edit()]
    tabs = st.tabs(names, key="tab", bind="query-params", on_change="rerun")
    name, tab = next(pair for pair in zip(names, tabs, strict=True) if pair[1].open)
    with tab:
        if name == "Overview":
            _totals(listed)
            _attention(farm, needing_attention(listed))
            show_map(farm, block_ids, season or None)
        elif name == "Trends":
            show_trends(every, season or None)
        elif name == "Prunings":
            _all(farm, listed, blocks.name[list(block_ids)].tolist(), season or None)
        elif name == "Record":
            forms.record(farm)
        else:
            block_id = widgets.choose("Thresholds of", "of", blocks.name.to_dict(), block_ids[0], width=260)
            forms.thresholds(farm, blocks.loc[block_id])


def _ask_for_details(blocks: pd.DataFrame) -> None:
    for block_id, need in lacking(blocks).items():
        label = f"{plain(blocks.name[block_id])} is not scored until you give {need}"
        st.page_link(widgets.page("blocks"), label=label, icon=":material/warning:", query_params={"block": block_id})


def _totals(listed: pd.DataFrame) -> None:
    decided, effective = listed.verdict.isin(DECIDED).sum(), (listed.verdict == Verdict.EFFECTIVE).sum()
    with st.container(horizontal=True):
        st.metric("Prunings", figure(len(listed)), border=True)
        shown = f"{effective:,} of {decided:,}" if decided else "–"
        st.metric("Effective", shown, help="Of those with a verdict.", border=True)
        meaning = "From 0 to 1. A pruning that just meets every threshold scores 0.5."
        st.metric("Mean score", figure(listed.score.mean(), digits=2), help=meaning, border=True)
    if unsensed := (~listed.sensed & listed.days.notna() & listed.score.isna()).sum():
        st.caption(
            f"No sensors hang in {counted(unsensed, 'pruning')}. Sensors that stand for a block score only "
            "a pruning of the whole block: one recorded with no tree."
        )


def _attention(farm: Farm, urgent: pd.DataFrame) -> None:
    st.subheader("Needs attention", anchor=False)
    if urgent.empty:
        st.write("Nothing does.")
        return
    first = urgent.head(MOST_URGENT)
    first = first.assign(why=data.ask(farm, prunings.in_full, first.index).why)
    pruning_table(first, COLUMNS | {"why": st.column_config.TextColumn("Why", width=440)}, row_height=WRAPPING_ROW_PX)
    more = f"These are the worst {MOST_URGENT} of {len(urgent):,}. " * (len(urgent) > MOST_URGENT)
    st.caption(f"{more}Tick one to open it. It leaves this list once you have judged it.")


def _all(farm: Farm, listed: pd.DataFrame, names: list[str], season: int | None) -> None:
    pruning_table(listed, COLUMNS | {"judgement": "Your judgement"})
    with st.container(horizontal=True, vertical_alignment="center"):
        st.download_button(
            "Download daily scores",
            lambda: b"".join(csv_parts(score_tables(farm, names, season))),
            "scores.csv",
            "text/csv",
        )
        st.caption("Tick a pruning to see why it scored as it did, or to change it.")
