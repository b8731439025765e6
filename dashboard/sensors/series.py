"""Readings over time. The database sums them up to a few hundred steps, however long the span."""

import pandas as pd
import streamlit as st

from dashboard import data, widgets
from dashboard.sensors.choices import DAY_S, TIME_LABEL, in_block, span_s, unit_of
from dashboard.wording import quantity_text
from db import readings
from engine.scoring.cleaning import POSSIBLE
from scheduler.farm import Farm
from scheduler.loggers.values import possible_range

STEPS_S = {900: "15 minutes", 3600: "hour", DAY_S: "day", 7 * DAY_S: "week"}
MOST_STEPS, MOST_SENSORS, FIRST_SENSORS = 800, 12, 4


def show(farm: Farm, channels: pd.DataFrame, placed: pd.DataFrame) -> None:
    line, channels, zone = in_block(farm, channels, placed)
    with line:
        present = set(channels.quantity)
        quantities = [each for each in dict.fromkeys([*map(str, POSSIBLE), *sorted(present)]) if each in present]
        quantity = widgets.choose(
            "Measure", "quantity", {q: quantity_text(q) for q in quantities}, quantities[0], width=200
        )
        later = st.container(horizontal=True, width="content")
    channels = _chosen(channels[channels.quantity == quantity])
    with later:
        first_s, last_s = span_s(channels, zone, 7)
    step_s = next((step for step in STEPS_S if (last_s - first_s) / step < MOST_STEPS), max(STEPS_S))
    limits = possible_range(quantity)
    steps = pd.concat(_steps(farm, each.Index, first_s, last_s, step_s, limits) for each in channels.itertuples())
    if steps.empty:
        st.info("These sensors have no possible readings in that span.")
        return
    shown = unit_of(quantity)
    local = pd.to_datetime(first_s + steps.step.astype(int) * step_s, unit="s", utc=True).dt.tz_convert(zone)
    points = (
        shown.of(steps[["low", "mean", "high"]])
        .round(2)
        .assign(
            time=local.dt.tz_localize(None).dt.tz_localize(
                "UTC"
            ),  # drawn as UTC, so no browser moves it to its own zone
            Sensor=steps.channel_id.map(channels.sensor),
            stretch=steps.stretch,
        )
    )
    st.vega_lite_chart(points, _chart(shown.title(quantity_text(quantity)), str(zone)), height=360 + 20 * len(channels))
    st.caption(
        f"The mean of each {STEPS_S[step_s]}, shaded from its lowest reading to its highest. "
        "Impossible values are left out, and gaps are not filled."
    )


def _chosen(channels: pd.DataFrame) -> pd.DataFrame:
    names, wanted = channels.set_index("sensor_id").sensor.to_dict(), st.query_params.get_all("sensor")
    chosen = [key for key in names if str(key) in wanted][:MOST_SENSORS] or list(names)[:FIRST_SENSORS]
    st.session_state["sensors"] = chosen

    def remember() -> None:
        st.query_params["sensor"] = st.session_state["sensors"]

    st.multiselect(
        "Sensors", names, format_func=names.__getitem__, key="sensors", on_change=remember, max_selections=MOST_SENSORS
    )
    return channels[channels.sensor_id.isin(chosen)]


def _steps(
    farm: Farm, channel_id: int, first_s: int, last_s: int, step_s: int, limits: tuple[float, float]
) -> pd.DataFrame:
    """A line is drawn in stretches, which end where readings stop for much longer than usual."""
    steps = data.ask(farm, readings.in_steps, [channel_id], first_s, last_s, step_s, limits)
    gaps = steps.step.astype(float).diff()
    return steps.assign(stretch=(gaps > 3 * gaps.median()).cumsum())


def _chart(title: str, zone: str) -> dict[str, object]:
    value = {"type": "quantitative", "title": title, "scale": {"zero": False}}
    time = {"field": "time", "type": "temporal", "title": f"Time, {zone}", "scale": {"type": "utc"}}
    tips = [
        {"field": "Sensor"},
        {"field": "time", "timeUnit": "utcyearmonthdatehoursminutes", "title": "Time"},
        *({"field": name, "type": "quantitative", "title": name.capitalize()} for name in ("mean", "low", "high")),
    ]
    legend = {"orient": "bottom", "title": None, "symbolOpacity": 1, "columns": {"expr": "max(1, floor(width / 200))"}}
    mean = {"y": {"field": "mean", **value}}
    return {
        "encoding": {
            "x": time | {"axis": {"labelExpr": TIME_LABEL}},
            "color": {"field": "Sensor", "legend": legend},
            "detail": {"field": "stretch"},
        },
        "layer": [
            {
                "mark": {"type": "area", "opacity": 0.12},
                "encoding": {"y": {"field": "low", **value}, "y2": {"field": "high"}},
            },
            {"mark": {"type": "line", "strokeWidth": 1.5}, "encoding": mean},
            {"mark": {"type": "circle", "size": 9}, "encoding": mean | {"tooltip": tips}},
        ],
    }
