"""Sensors: what they read, where they hang, what they can score, and how readings come in."""

import streamlit as st

from dashboard import data, editing
from dashboard.sensors import connecting, coverage, places, ready, series, uploading
from db import sensors
from scheduler.farm import Farm

PARTS = {
    "series": ("Readings", series),
    "coverage": ("Coverage", coverage),
    "places": ("Places", places),
    "ready": ("Ready to score?", ready),
    "add": ("Add readings", uploading),
    "connect": ("Inbox and live", connecting),
}
FOR_EDITORS = {"add", "connect"}  # The second shows the token, the broker and the server's folders.


def show(farm: Farm) -> None:
    st.title("Sensors", anchor=False)
    channels, placed = data.ask(farm, sensors.channels), data.ask(farm, sensors.placements)
    parts = [key for key in PARTS if key not in FOR_EDITORS or editing.may_edit()]
    if editing.may_edit():
        places.awaiting(farm, channels, placed)
    usual = "series" if len(channels) else "places" if len(placed) else "add" if "add" in parts else "series"
    st.session_state["part"] = wanted if (wanted := st.query_params.get("part")) in parts else usual
    st.query_params["part"] = st.session_state["part"]  # A first upload must not take the user elsewhere.

    def remember() -> None:
        st.query_params["part"] = st.session_state["part"] or st.query_params["part"]

    part = st.segmented_control(
        "Show",
        parts,
        format_func=lambda key: PARTS[key][0],
        key="part",
        on_change=remember,
        label_visibility="collapsed",
    )
    PARTS[part or usual][1].show(farm, channels, placed)
