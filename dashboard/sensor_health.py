"""The sensors that need a visit."""

from typing import Any

import streamlit as st
from streamlit.column_config import DatetimeColumn

from dashboard import data
from dashboard.wording import quantity_text
from db import sensors
from scheduler.farm import Farm
from scheduler.sensors.health import sensor_states
from scheduler.words import counted

COLUMNS: dict[str, Any] = {
    "sensor": "Sensor",
    "quantity": "Measures",
    "state": "State",
    "why": "Why",
    "last_reading": DatetimeColumn("Last reading, UTC", format="D MMM YYYY, HH:mm"),
}


def show_health(farm: Farm) -> None:
    states = sensor_states(farm)
    if len(states):
        st.warning(f"Silent, stuck or out of range: {counted(states.sensor.nunique(), 'sensor')}.")
        states["quantity"] = states.quantity.map(quantity_text, na_action="ignore")
        st.dataframe(states, column_config=COLUMNS, hide_index=True, placeholder="–")
    elif data.ask(farm, sensors.any_placed):
        st.success("No sensor in place is silent, stuck or out of range.")
    else:
        st.info("No sensors are placed yet. Add them on the Sensors page.")
