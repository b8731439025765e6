"""Scans: upload, progress, failures, and what each scan showed."""

from datetime import date, timedelta
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn

from dashboard import data, widgets
from dashboard.widgets import figure, plain
from db.models import Status
from engine.errors import PomariumError
from engine.names import DEFAULT_BLOCK, SCAN_SUFFIXES, Units, Up
from scheduler import intake
from scheduler.demo_plan import DEMO_BLOCKS
from scheduler.farm import Farm

COLUMNS: dict[str, Any] = {
    "name": "Scan",
    "block": "Block",
    "captured_on": "Scanned",
    "tree_count": "Trees",
    "fruit_count": NumberColumn("Fruit seen", format="localized"),
    "points": NumberColumn("Points", format="localized"),
}


def show(farm: Farm) -> None:
    blocks = data.all_blocks(farm)
    st.title("Scans", anchor=False)
    _upload(farm, [name for name in blocks.name if not (farm.is_demo and name in DEMO_BLOCKS)])
    widgets.work_in_progress(farm, blocks)
    _failures(farm)
    scans = data.all_scans(farm).set_index("id")
    if len(scans):
        _one_scan(farm, scans)
        st.subheader("All scans", anchor=False)
        st.dataframe(scans[list(COLUMNS)], column_config=COLUMNS, hide_index=True, placeholder="–")


def _upload(farm: Farm, blocks: list[str]) -> None:
    with st.form("upload", clear_on_submit=True):
        files = st.file_uploader(
            "Scans of a row or a block",
            SCAN_SUFFIXES,
            accept_multiple_files=True,
            help="For a larger file, run `pomarium import` on the machine that holds it.",
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            block = st.selectbox(
                "Block (choose, or type a new name)", blocks or [DEFAULT_BLOCK], accept_new_options=True
            )
            day = st.date_input("Scanned on", "today", date(2000, 1, 1), date.today() + timedelta(1), width=140)
            units = st.selectbox("Units", Units, index=None, placeholder="m, or the file's", width=165)
            up = st.selectbox("Axis that points up", Up, width=135)
            submitted = st.form_submit_button("Count the fruit", type="primary")
    if submitted and not files:
        st.warning("Choose a scan first.")
    for file in files if submitted else []:
        try:
            receipt = intake.submit_scan(farm, file, intake.ScanDetails(file.name, block or "", day, units, up))
        except PomariumError as error:
            st.error(plain(str(error)))
        else:
            if receipt.job_id is None and (stored := intake.stored_scan(farm, receipt.sha256)):
                st.info(f"{plain(file.name)} is already stored in {plain(stored['block'])}, so nothing changed.")


@st.fragment(run_every=widgets.REFRESH_S)
def _failures(farm: Farm) -> None:
    jobs = data.unfinished_jobs(farm)
    for job in jobs[jobs.status == Status.FAILED].itertuples():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.error(plain(job.message))
            st.button("Dismiss", key=f"dismiss_{job.id}", on_click=intake.dismiss_failure, args=(farm, job.id))


def _one_scan(farm: Farm, scans: pd.DataFrame) -> None:
    own = scans[~scans.block.isin(DEMO_BLOCKS)] if farm.is_demo else scans
    newest = own.index[0] if len(own) else scans.index[-1]  # The demo's rows must not push an upload out of view.
    cloud, figures = st.columns([3, 2])
    with figures:
        # Streamlit tells options apart by their labels, and phones give every scan the same name.
        labels = {scan.Index: f"{scan.Index}. {scan.name} ({scan.block})" for scan in scans.itertuples()}
        scan_id = widgets.choose("Scan", "scan", labels, newest)
        scan = scans.loc[scan_id]
        with st.container(horizontal=True):
            st.metric("Fruit seen", figure(scan.fruit_count), border=True)
            st.metric("Trees", figure(scan.tree_count), border=True)
        if scan.notes:
            st.warning(plain(scan.notes))
        widgets.size_chart(data.fruit_sizes_mm(farm, scan_id))
        with st.container(horizontal=True):
            if st.button("Show on the map", icon=":material/map:"):
                st.switch_page(widgets.page("map"), query_params={"block": str(scan.block_id)})
            with st.popover("Remove", icon=":material/delete:"):
                st.write(f"This deletes {plain(scan['name'])} and its counts. It cannot be undone.")
                st.button(
                    "Remove this scan", key=f"remove_{scan_id}", on_click=intake.remove_scan, args=(farm, scan_id)
                )
    with cloud:
        widgets.cloud(farm, scan_id, 0)
