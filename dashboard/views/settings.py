"""Settings: choices that hold for the whole farm."""

from functools import partial
from urllib.parse import urlsplit

import streamlit as st

from dashboard import data, editing, widgets
from dashboard.layer_data import satellite_tiles
from dashboard.wording import plain
from scheduler.farm import Farm
from scheduler.scans.intake import queue_recount
from scheduler.settings import change_setting


def show(farm: Farm) -> None:
    st.title("Settings", anchor=False)
    now, locked = st.session_state["settings"], not editing.may_edit()
    chosen = {
        "us_units": st.radio("Units", ["Metric", "US"], int(now.us_units), horizontal=True, disabled=locked) == "US",
        "satellite": st.toggle("Satellite imagery under the maps", now.satellite, disabled=locked),
    }
    server = plain(urlsplit(satellite_tiles()[0]).hostname or "this server")
    st.caption(f"Each browser then fetches pictures from {server}, which can tell from that where the farm is.")
    for name, value in chosen.items():
        if value != getattr(now, name):
            widgets.attempt(partial(change_setting, farm, name, value), "Saved.")
    if locked:
        return

    st.subheader("Count the scans again", anchor=False)
    st.write("After an upgrade with new weights. Trees keep their names, tags and corrections.")
    if st.button("Count all scans again"):
        widgets.attempt(partial(queue_recount, farm, None), "Queued.")
    widgets.work_in_progress(farm, data.pulse(farm))
