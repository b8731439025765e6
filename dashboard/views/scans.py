"""Scans: upload, progress, failures, and what each scan showed."""

from datetime import date, timedelta
from functools import partial
from importlib.resources import files
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn

from dashboard import data, editing, widgets
from dashboard.asking import ask
from dashboard.failures import failure_buttons
from dashboard.placement import placement
from dashboard.units import figure
from dashboard.wording import plain
from db import captures
from db.models.captures import Source
from db.models.system import Status
from engine.names import SCAN_SUFFIXES, TEXT_SUFFIXES, UNSCALED, Stage, Units, Up
from scheduler.demo.plan import DEMO_BLOCKS
from scheduler.details import EARLIEST, Details, Start
from scheduler.farm import Farm
from scheduler.orchard.yields import View
from scheduler.scans import moving, questions

COLUMNS: dict[str, Any] = {
    "name": "Scan",
    "block": "Block",
    "day": "Scanned",
    "stage": "Stage",
    "network": "Network",
    "tree_count": "Trees",
    "count": NumberColumn("Fruit seen", format="localized"),
    "points": NumberColumn("Points", format="localized"),
}


def show(farm: Farm) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.title("Scans", anchor=False)
        if st.button("How to scan", icon=":material/help:"):
            _guide()
    pulse = data.pulse(farm)
    if editing.may_edit():
        _upload(farm, [name for name in data.all_blocks(farm).name if not (farm.is_demo and name in DEMO_BLOCKS)])
    widgets.work_in_progress(farm, pulse)
    if (asking := questions.asking_jobs(farm)) and editing.may_edit():
        with st.container(border=True):
            ask(farm, asking[0], len(asking) - 1)
    _failures(farm, [job.id for job in asking])
    scans = data.ask(farm, captures.listed)
    if len(scans := scans[scans.source == Source.SCAN]):
        _one_scan(farm, scans)
        st.subheader("All scans", anchor=False)
        st.dataframe(scans[list(COLUMNS)], column_config=COLUMNS, hide_index=True, placeholder="–")
    elif not editing.may_edit():
        st.write("There are no scans yet.")


@st.dialog("How to scan", width="large")
def _guide() -> None:
    guide = files("dashboard").joinpath("how-to-scan.md").read_text("utf-8")
    st.markdown(guide.partition("\n")[2].replace("\n## ", "\n#### "))


def _upload(farm: Farm, blocks: list[str]) -> None:
    with st.form("upload", clear_on_submit=True):
        uploads = st.file_uploader(
            "Scans of a row or a block",
            [*SCAN_SUFFIXES, *TEXT_SUFFIXES],
            accept_multiple_files=True,
            help="For a larger file, run `pomarium import` on the machine that holds it.",
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            block = widgets.block_name(blocks, placeholder="By its map position")
            day = st.date_input("Scanned on", "today", EARLIEST, date.today() + timedelta(1), width=140)
            stage = st.selectbox("Stage", Stage, index=None, placeholder="As it shows", width=150)
            submitted = st.form_submit_button("Count the fruit", type="primary")
        with st.expander("For a scan with no map position"), st.container(horizontal=True):
            row = st.text_input("Row", max_chars=20, help="For one scan at a time.")
            first = st.number_input("Lowest tree number in it", 0, 99_999, 1)
            units = st.selectbox("Units", Units, index=None, placeholder="As it shows")
            up = st.selectbox("Axis that points up", Up, index=None, placeholder="As it shows")
        unscaled = st.checkbox("It has no true scale, as when made from photographs. Let me mark a known distance.")
    if submitted and (not uploads or (row.strip() and len(uploads) > 1)):
        st.warning("A row goes with one scan at a time." if uploads else "Choose a scan first.")
    elif submitted:
        start = Start(row, first) if row.strip() else None
        details = Details("", block, day, stage, UNSCALED if unscaled else units, up, start=start)
        widgets.import_files(farm, uploads, details)


@st.fragment(run_every=widgets.REFRESH_S)
def _failures(farm: Farm, asked: list[int]) -> None:
    jobs = data.unfinished_jobs(farm)
    if [job.id for job in questions.asking_jobs(farm)] != asked:
        st.rerun()
    for job in jobs[(jobs.status == Status.FAILED) & ~jobs.id.isin(asked)].itertuples():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.error(plain(job.message))
            failure_buttons(farm, job.id)


def _one_scan(farm: Farm, scans: pd.DataFrame) -> None:
    own = scans[~scans.block.isin(DEMO_BLOCKS)] if farm.is_demo else scans
    newest = own.index[0] if len(own) else scans.index[-1]  # The demo's rows must not push an upload out of view.
    cloud, figures = st.columns([3, 2])
    with figures:
        # Streamlit tells options apart by their labels, and phones give every scan the same name.
        labels = {scan.Index: f"{scan.Index}. {scan.name}, {scan.day}" for scan in scans.itertuples()}
        scan_id = widgets.choose("Scan", "scan", labels, newest)
        scan = scans.loc[scan_id]
        with st.container(horizontal=True):
            st.metric("Fruit seen", figure(scan["count"]), border=True)
            st.metric("Trees", figure(scan.tree_count), border=True)
        if scan.notes:
            st.warning(plain(scan.notes))
        if pd.notna(scan.question):
            st.warning(f"{plain(scan.question)} Its trees are in no total until it is placed, below.")
        widgets.size_chart(data.ask(farm, captures.fruit_sizes_mm, scan_id))
        with st.container(horizontal=True):
            if st.button("Show on the map", icon=":material/map:"):
                widgets.go_to("map", block=scan.block_id, view=View.of(scan))
            if scan.stage == Stage.FRUIT and pd.notna(scan.block_id) and st.button("Forecast and thinning"):
                widgets.go_to("crop", block=scan.block_id)
            if editing.may_edit():
                with st.popover("Remove", icon=":material/delete:"):
                    st.write(f"This deletes {plain(scan['name'])} and its counts. It cannot be undone.")
                    if st.button("Remove this scan", key=f"remove_{scan_id}"):
                        widgets.attempt(partial(moving.remove_capture, farm, scan_id))
        movable = scan.tree_count and editing.may_edit()
        moves = movable and (pd.notna(scan.question) or st.toggle("Place it anew", key=f"anew_{scan_id}"))
    with cloud:
        widgets.cloud(farm, scan_id, 0)
    if moves:
        with st.container(border=True):
            placement(farm, scan_id)
