"""What the parts of the page choose from."""

from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dashboard import data, widgets
from dashboard.units import Unit, unit
from engine.scoring.names import Quantity
from scheduler.farm import Farm
from scheduler.loggers.values import OUR_UNITS

DAY_S = 86_400
SPANS = {7: "7 days", 30: "30 days", 90: "90 days", 365: "A year", 0: "Everything"}
NO_READINGS = "No readings yet. Add a logger's file under **Add readings**, or connect one under **Inbox and live**."
# Vega's own labels mix weekdays with months, and seldom give a year.
TIME_LABEL = "utcFormat(datum.value, utchours(datum.value) ? '%H:%M' : utcdayofyear(datum.value) > 1 ? '%-d %b' : '%Y')"


def unit_of(quantity: str) -> Unit:
    """Temperatures that are not scored are kept in their logger's own unit, which is not known here."""
    return unit("°C") if quantity == Quantity.AIR_TEMPERATURE else Unit(OUR_UNITS.get(quantity, ""), digits=1)


def in_block(farm: Farm, channels: pd.DataFrame, placed: pd.DataFrame) -> tuple[DeltaGenerator, pd.DataFrame, ZoneInfo]:
    """A line of choices that begins with the block, its channels, and their zone. With no readings the page ends."""
    if channels.empty:
        st.info(NO_READINGS)
        st.stop()
    blocks = data.all_blocks(farm)
    used = blocks[blocks.index.isin(placed.block_id[placed.sensor_id.isin(channels.sensor_id)])]
    with (line := st.container(horizontal=True)):
        block_id = widgets.choose("Block", "block", {0: "All sensors", **used.name}, 0, width=200)
    if block_id:
        channels, blocks = (
            channels[channels.sensor_id.isin(placed.sensor_id[placed.block_id == block_id])],
            blocks.loc[[block_id]],
        )
    zones = blocks.timezone.dropna().unique()
    return line, channels, ZoneInfo(zones[0] if len(zones) == 1 else "UTC")


def span_s(channels: pd.DataFrame, zone: ZoneInfo, default_days: int) -> tuple[int, int]:
    """Whole days, from a midnight to just before another. By default they end with the last reading."""
    days = widgets.choose("Span", "days", SPANS, default_days, width=140)
    first, last = (
        pd.Timestamp(end, unit="s", tz=zone).date() for end in (channels.first_s.min(), channels.last_s.max())
    )
    last = min(last, max(first, datetime.now(zone).date()))  # One wrong clock must not carry the view years ahead.
    if days:
        wanted = pd.to_datetime(st.query_params.get("until", ""), format="%Y-%m-%d", errors="coerce")
        st.session_state["until"] = last if pd.isna(wanted) else min(max(wanted.date(), first), last)

        def remember() -> None:
            st.query_params["until"] = str(st.session_state["until"])

        last = st.date_input("Until", min_value=first, max_value=last, key="until", on_change=remember, width=140)
    end_s = int(datetime.combine(last + timedelta(1), time(), zone).timestamp())
    return end_s - DAY_S * (days or (last - first).days + 1), end_s - 1
