"""Which days each sensor has readings for, and which sensors need a visit."""

import pandas as pd
import streamlit as st

from dashboard import data, widgets
from dashboard.sensor_health import show_health
from dashboard.sensors.choices import DAY_S, TIME_LABEL, in_block, span_s
from db import readings
from engine.scoring.cleaning import POSSIBLE
from scheduler.farm import Farm

A_PAGE = 25


def show(farm: Farm, channels: pd.DataFrame, placed: pd.DataFrame) -> None:
    line, channels, zone = in_block(farm, channels, placed)
    with line:
        names = list(channels.sensor.unique())
        pages = {at: f"{names[at]} to {names[at : at + A_PAGE][-1]}" for at in range(0, len(names), A_PAGE)}
        start = widgets.choose("Sensors", "from", pages, 0, width=380) if len(pages) > 1 else 0
        channels = channels[channels.sensor.isin(names := names[start : start + A_PAGE])]
        first_s, last_s = span_s(channels, zone, 90)
    scored = channels.quantity.isin(POSSIBLE)
    channels = channels[scored | ~channels.sensor.isin(channels.sensor[scored])]  # Not a battery's voltage.
    days = data.ask(farm, readings.hours_by_day, channels.index, first_s, last_s)
    days = days.groupby([days.channel_id.map(channels.sensor).rename("Sensor"), "day"]).hours.max().reset_index()
    noon = pd.Timestamp(first_s + DAY_S // 2, unit="s", tz=zone)
    first = pd.Timestamp(noon.date(), tz="UTC")
    days["day"] = first + pd.to_timedelta(days.day.astype(int), unit="D")
    span_ms = [1000 * (first.timestamp() + each_s) for each_s in (0, last_s + 1 - first_s)]
    day = {"field": "day", "type": "temporal", "title": None}
    hours = {"field": "hours", "type": "quantitative", "title": "Hours with a reading"}
    encoding = {
        "x": day | {"scale": {"type": "utc", "domain": span_ms}, "axis": {"labelExpr": TIME_LABEL}},
        "x2": {"field": "next"},
        "y": {
            "field": "Sensor",
            "title": None,
            "scale": {"domain": names, "paddingInner": 0.2},
            "axis": {"labelLimit": 180},
        },
        "color": hours
        | {"scale": {"domain": [0, 24], "range": ["#f3dfa2", widgets.GREEN]}, "legend": {"orient": "bottom"}},
        "tooltip": [{"field": "Sensor"}, day | {"timeUnit": "utcyearmonthdate", "title": "Day"}, hours],
    }
    chart = {"mark": "rect", "encoding": encoding}
    st.vega_lite_chart(days.assign(next=days.day + pd.Timedelta(days=1)), chart, height=130 + 24 * len(names))
    st.caption(f"A blank day has no readings. Days are those of {zone}.")
    st.subheader("Health now", anchor=False)
    show_health(farm)
