"""Crop load, and the list of trees to thin."""

from typing import Any

import pandas as pd
import streamlit as st

from dashboard import data, widgets
from dashboard.crop import pieces
from dashboard.units import converted, figure, unit
from engine.names import Export
from scheduler.crop.block_crop import BlockCrop
from scheduler.crop.sheets import FLOOR, thinning_list
from scheduler.crop.summary import UNCALIBRATED, Step
from scheduler.crop.tree_crop import cap_of, with_crop
from scheduler.farm import Farm


def thinning(farm: Farm, found: BlockCrop) -> None:
    trees, cap, load = found.trees, cap_of(data.ledger(farm), found.block.name), unit("load")
    if pd.isna(cap) and pd.isna(found.block.system):
        pieces.ask_system(farm, found)
    if trees.target.isna().all():
        pieces.step_link(
            found, Step.SETTINGS, "No trunk was measured well. Set the most fruit that a tree should carry"
        )
        return
    heavy = thinning_list(found)
    with st.container(horizontal=True):
        st.metric("Trees to thin", f"{len(heavy):,} of {trees.target.count():,}", border=True)
        st.metric("Fruit to remove", figure(heavy.remove.sum()), border=True)
        st.metric("Usual crop load", load.text(trees.load.median()), help="Of trunk cross-section.", border=True)
    if found.calibration is None:
        st.warning(FLOOR)
        pieces.step_link(found, Step.HAND_COUNTS, "Count some trees by hand first")
    if trees.trunk_mm.isna().all():
        words = "No trunk was measured well, so all trees have one target. Add diameters from callipers"
        st.page_link(widgets.page("surveys"), label=words, icon=":material/info:", query_params={"tab": "Add counts"})
    if pd.notna(found.round.thinned) and found.round["last"] < found.round.thinned:
        st.info("This survey was made before the block's thinning day.")
    rule = f"{load.text(found.settings.load_per_cm2)} of trunk{f', and at most {cap:,.0f} fruit' * pd.notna(cap)}"
    with pieces.line():
        pieces.download(farm, found, Export.THINNING, ".pdf", "Print the list", type="primary")
        pieces.download(farm, found, Export.THINNING, ".xlsx", "Spreadsheet")
        pieces.step_link(found, Step.SETTINGS, f"The target is {rule}", "tune")
    if heavy.empty:
        st.success("No tree is over its target.")
        return
    st.caption("In walking order: up one row, and back down the next. Tick a tree to open it.")
    columns: dict[str, Any] = {"name": "Tree", "trunk_mm": unit("mm").column("Trunk"), "load": load.column("Load")}
    names = {"fruit": "Fruit now", "target": "Leave", "remove": "Remove"}
    columns |= {key: unit("").column(name) for key, name in names.items()}
    if tree_id := widgets.pick_row(converted(heavy[list(columns)]), columns):
        widgets.go_to("tree", tree=tree_id, survey=int(trees.survey_id[tree_id]))


def tree_crop(farm: Farm, tree: pd.Series, seen: pd.Series) -> None:
    """One tree's estimate and target, by its count in one survey."""
    figures = pd.DataFrame([seen.to_dict()], [tree.name]).astype({"count": "Int64"})
    if pd.isna((crop := data.ask(farm, with_crop, data.ledger(farm), figures).iloc[0]).fruit):
        return
    with st.container(horizontal=True):
        with st.container(border=True, gap=None):
            st.metric("Estimate", figure(crop.estimate))
            by_hand = f"; {figure(crop.hand_count)} by hand" * pd.notna(crop.hand_count)
            interval = "as corrected" if crop.corrected else f"{figure(crop.low)} to {figure(crop.high)}"
            st.caption((UNCALIBRATED if pd.isna(crop.estimate) else interval) + by_hand)
        with st.container(border=True, gap=None):
            st.metric("Target", figure(crop.target))
            notes = {
                f"remove {figure(crop.remove)}": crop.remove > 0,
                f"now {unit('load').text(crop.load)}": crop.load >= 0,
            }
            st.caption("; ".join(note for note, applies in notes.items() if applies))
