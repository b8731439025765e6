"""One pruning's score over time, and its figures before and after."""

from typing import Any

import pandas as pd
import streamlit as st

from dashboard.units import Unit
from dashboard.widgets import GREEN
from engine.scoring.inputs import VERDICT_DAY

GREY = "#9aa394"
DASHED = {"type": "rule", "strokeDash": [5, 4], "color": "#22291f"}


def swing_unit() -> Unit:
    """For a difference of temperatures."""
    return Unit("°F", 1.8, 1) if st.session_state["settings"].us_units else Unit("°C", digits=1)


def score_chart(history: pd.DataFrame) -> None:
    day = {"field": "day", "type": "quantitative", "title": "Day", "axis": {"tickMinStep": 1}}

    def layer(mark: dict[str, Any], field: str) -> dict[str, Any]:
        value = {"field": field, "type": "quantitative", "title": "Score", "scale": {"domain": [0, 1]}}
        tips = [{"field": "date", "type": "ordinal"}, *({"field": x, "format": ".2f"} for x in ("score", "f"))]
        return {"mark": mark, "encoding": {"x": day, "y": value, "tooltip": tips}}

    layers = [layer({"type": "circle", "color": GREY}, "f"), layer({"type": "line", "color": GREEN}, "score")]
    layers.append({"mark": DASHED, "encoding": {"x": {"datum": VERDICT_DAY, "type": "quantitative"}}})
    st.vega_lite_chart(history[["day", "date", "f", "score"]].astype({"date": "str"}), {"layer": layers}, height=240)
    st.caption("The line is the score, and the dots are each day's own value. The verdict is given on day 10.")


def measure_chart(measure: dict[str, Any]) -> None:
    """Two bars and the threshold. What is unknown has no bar."""
    shown_in = swing_unit() if measure["unit"] == "°C" else Unit(measure["unit"], digits=int(measure["unit"] != "%"))
    figures = {"Before": measure["before"], "After": measure["after"]}
    goal = "" if measure["threshold"] is None else f": {measure['wanted']} {shown_in.text(measure['threshold'])} wanted"
    st.caption(f"**{measure['name']}**{goal}")
    if all(value is None for value in figures.values()):
        st.write("Not measured.")
        return
    bars = pd.DataFrame({"value": shown_in.of(pd.Series(figures, dtype=float))}).assign(
        when=[f"{when}: {'unknown' if value is None else shown_in.text(value)}" for when, value in figures.items()],
        colour=[GREY, GREEN],
    )
    encoding = {
        "y": {"field": "when", "title": None, "sort": None, "scale": {"domain": bars.when.tolist()}},
        "x": {"field": "value", "type": "quantitative", "axis": None},
        "color": {"field": "colour", "scale": None},
    }
    layers: list[dict[str, Any]] = [{"mark": "bar", "encoding": encoding}]
    if measure["threshold"] is not None:
        limit = {"datum": shown_in.of(measure["threshold"]), "type": "quantitative"}
        layers.append({"mark": DASHED, "encoding": {"x": limit}})
    st.vega_lite_chart(bars, {"layer": layers}, height=80)
