"""Sensors: what they read, where they hang, what they can score, and how readings come in."""

import streamlit as st

from dashboard import data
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


def show(farm: Farm) -> None:
    st.title("Sensors", anchor=False)
    channels, placed = data.ask(farm, sensors.channels), data.ask(farm, sensors.placements)
    places.awaiting(farm, channels, placed)
    usual = "series" if len(channels) else "places" if len(placed) else "add"
    st.session_state["part"] = wanted if (wanted := st.query_params.get("part")) in PARTS else usual
    st.query_params["part"] = st.session_state["part"]  # A first upload must not take the user elsewhere.

    def remember() -> None:
        st.query_params["part"] = st.session_state["part"] or st.query_params["part"]

    part = st.segmented_control(
        "Show",
        PARTS,
        format_func=lambda key: PARTS[key][0],
        key="part",
        on_change=remember,
        label_visibility="collapsed",
    )
    PARTS[part or usual][1].show(farm, channels, placed)
