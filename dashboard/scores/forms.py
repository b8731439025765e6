"""Record and change prunings, and say how a block is scored."""

import re
from datetime import date
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from dashboard import data, deeds, editing, widgets
from dashboard.scores.charts import swing_unit
from db import prunings as stored
from engine.names import System
from engine.scoring.inputs import GOOD_ANGLES_DEG, Thresholds
from scheduler.details import EARLIEST, Details
from scheduler.farm import Farm
from scheduler.scores import prunings
from scheduler.scores.methods import Method, block_methods, refitted_file, save_method

SHARES = {
    "light_gain": "Variation of light falls by over, %",
    "good_limb_share": "Good limbs are at least, %",
    "angle_swing": "A good limb moves by under, %",
    "most_removed_share": "Over-pruned: wood removed over, %",
    "open_transmittance": "Too open: light let through over, %",
    "open_rise": "Too open: and up by at least, points",
}


def record(farm: Farm) -> None:
    with st.form("record"):
        typed = _fields(farm, {}, "Trees, with commas between")
        if st.form_submit_button("Record", type="primary"):
            trees = [name for name in re.split("[,;]", typed["tree"] or "") if name.strip()] or [None]
            rows = pd.DataFrame([typed | {"tree": tree} for tree in trees])
            widgets.attempt(partial(_record_and_list, farm, rows), "Recorded.")
    with st.form("import", clear_on_submit=True):
        label = "Or import a table: block and date, and any of tree, crew, leaf_out, removed_share and notes"
        files = widgets.table_uploader(label, accept_multiple_files=True)
        if st.form_submit_button("Import"):
            widgets.import_files(farm, files, Details(""))


def _record_and_list(farm: Farm, rows: pd.DataFrame) -> None:
    deeds.do(partial(prunings.record_prunings, farm, rows))
    st.session_state["recorded"], st.query_params["season"] = True, "0"


def change(farm: Farm, pruning_id: int, known: dict[str, Any]) -> None:
    with st.form(f"change_{pruning_id}", border=False):
        typed = _fields(farm, known, "Tree")
        if st.form_submit_button("Save", type="primary"):
            widgets.attempt(partial(prunings.save_pruning, farm, pruning_id, typed), "Saved.")
    with st.popover("Delete", icon=":material/delete:"):
        st.write("Its scores go with it. The readings stay.")
        if st.button("Delete this pruning"):
            widgets.attempt(partial(prunings.delete_pruning, farm, pruning_id), "Deleted.")


def _fields(farm: Farm, known: dict[str, Any], trees: str) -> dict[str, Any]:
    (left, middle, right), typed = st.columns(3), dict[str, Any]()
    crews, share = data.ask(farm, stored.crews), known.get("removed_share")
    with left:
        names = data.all_blocks(farm).name.tolist()
        typed["block"] = (
            st.selectbox("Block", names, names.index(known["block"])) if known else widgets.block_name(names)
        )
    typed["tree"] = middle.text_input(trees, known.get("tree"), placeholder="Empty: the whole block")
    typed["date"] = right.date_input("Pruned on", known.get("day", date.today()), EARLIEST)
    crew = crews.index(known["crew"]) if known.get("crew") in crews else None
    typed["crew"] = left.selectbox("Crew (choose, or type a new name)", crews, crew, accept_new_options=True)
    removed = middle.number_input("Wood removed, %", 0.0, 100.0, share and 100 * share, 5.0, placeholder="If known")
    typed["removed_share"] = removed and removed / 100
    leaves = "For winter pruning. Empty: 30 days after the block's full bloom."
    typed["leaf_out"] = right.date_input("Leaf-out", known.get("leaf_out"), EARLIEST, help=leaves)
    typed["notes"] = st.text_area("Notes", known.get("notes"), height=68)
    return typed


def thresholds(farm: Farm, block: pd.Series) -> None:
    method, warm = data.ask(farm, block_methods, farm)[block.name], swing_unit()
    limits, typed = method.thresholds, dict[str, Any]()
    usual_deg = GOOD_ANGLES_DEG[System(block.system)] if pd.notna(block.system) else (0.0, 180.0)
    with st.form(f"thresholds_{block.name}_{block.revision}"):
        columns = st.columns(3)
        for at, (name, label) in enumerate(SHARES.items()):
            typed[name] = (
                columns[at % 3].number_input(label, 0.1, 100.0, 100 * getattr(limits, name), 1.0, "%.1f") / 100
            )
        shown = warm.of(limits.temperature_range_c)
        swing = columns[0].number_input(warm.title("Temperature swings by under"), 0.01, 180.0, shown, 0.5, "%.1f")
        typed["temperature_range_c"] = warm.to_metric(swing)
        typed["humidity_range_points"] = columns[1].number_input(
            "Humidity swings by under, points", 0.1, 100.0, limits.humidity_range_points, 0.5, "%.1f"
        )
        angles = columns[2].slider(
            "Good angles, ° from upright", 0.0, 180.0, limits.angle_range_deg or usual_deg, 1.0, "%d"
        )
        typed["angle_range_deg"] = None if angles == usual_deg else angles
        refitted = refitted_file(farm).is_file()
        learned = st.toggle("Take each day's value from the refitted evaluator", method.learned, disabled=not refitted)
        if not refitted:
            st.caption(
                "First judge 10 prunings effective and 10 not, each on its own page, and run "
                "`pomarium train --network evaluator --judged`."
            )
        with st.container(horizontal=True):
            if editing.submit("Save", type="primary"):
                save = partial(save_method, farm, block.name)
                widgets.attempt(lambda: deeds.do(partial(save, Method(Thresholds(**typed), learned))), "Saved.")
            if editing.submit("Back to the defaults"):
                widgets.attempt(partial(save_method, farm, block.name, Method()), "Saved.")
    st.caption("A change holds for all of this block's prunings, past ones too.")
