"""The fruit on a block and on its rows, and which stretches to scan."""

from typing import Any

import pandas as pd
import streamlit as st

from dashboard.crop import pieces
from dashboard.units import unit
from dashboard.wording import plain
from engine.crop.sampling import suggest_stretches
from engine.names import Export
from scheduler.crop.block_crop import BlockCrop
from scheduler.crop.summary import UNCALIBRATED, Step, basis_text
from scheduler.farm import Farm
from scheduler.words import counted


def estimate(farm: Farm, found: BlockCrop) -> None:
    note, scanned = UNCALIBRATED * (found.calibration is None), found.scanned
    with st.container(horizontal=True):
        if found.sample:
            pieces.estimate_card("Fruit in the block", found.fruit, note)
        if not found.sample or found.sample.rest:
            pieces.estimate_card(f"On the {found.counted:,} trees counted", scanned, note)
        if found.counted:
            pieces.estimate_card("Fruit a tree", scanned.times(1 / found.counted), note)
    st.caption(plain(basis_text(found)))
    pieces.show_caveats(found, Step.HAND_COUNTS, Step.SAMPLE)
    if found.sample is None:
        question = (
            f"How many trees were planted in the whole block? The {found.counted:,} counted will stand for the rest."
        )
        pieces.ask_size(farm, found, question)
    with pieces.line():
        pieces.download(farm, found, Export.REPORT, ".pdf", "One-page report")
        pieces.step_link(found, Step.THINNING, "Thinning list")
    columns: dict[str, Any] = {"row": "Row", "trees": "Trees counted", "seen": unit("").column("Fruit seen")}
    if found.calibration:
        columns |= {
            key: unit("").column(name) for key, name in (("estimate", "Estimate"), ("low", "From"), ("high", "To"))
        }
    if len(rows := found.rows().reset_index()):
        st.dataframe(rows[list(columns)], column_config=columns, hide_index=True, placeholder="–")


def what_to_scan(block: pd.Series, known: pd.DataFrame, season: int) -> None:
    st.write(
        "A tenth of a block is enough, if it is spread out and chosen by lot. Scan a few steps past both ends of each "
        "stretch. A scan with no map position needs its row and first tree, on the Scans page."
    )
    spans = known.groupby("row", sort=False).position.agg(["min", "max"]).set_axis(["first", "last"], axis=1)
    planted = None if pd.isna(block.planted_trees) else int(block.planted_trees)
    whole = planted and (spans["last"] - spans["first"] + 1).sum() >= 0.9 * planted
    with pieces.line():
        if not whole:
            count = st.number_input("Rows in the block", 1, 2000, None, key="rows", bind="query-params", width=160)
            length = st.number_input("Trees in a row", 1, 2000, None, key="long", bind="query-params", width=160)
        share = st.number_input("Share to scan, %", 1, 100, 10, key="share", bind="query-params", width=160)
        trees = st.number_input("Trees in a stretch", 5, 2000, 20, key="stretch", bind="query-params", width=160)
    if not whole:
        if not (count and length):
            return
        spans = pd.DataFrame({"first": 1, "last": length}, pd.RangeIndex(1, count + 1, name="row").astype(str))
    stretches = suggest_stretches(spans.reset_index(), share / 100, trees, 10_000 * int(block.name) + season)
    chosen = (stretches["last"] - stretches["first"] + 1).sum()
    st.write(f"**{len(stretches):,} stretch{'es' * (len(stretches) != 1)}, with {counted(chosen, 'tree')}**")
    st.dataframe(stretches, column_config={"row": "Row", "first": "From tree", "last": "To tree"}, hide_index=True)
