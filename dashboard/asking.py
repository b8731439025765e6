"""Show a scan whose units or up axis are not settled, and ask."""

from functools import partial

import numpy as np
import pandas as pd
import pydeck as pdk
import streamlit as st
from pydeck.types import String

from dashboard import maps, widgets
from dashboard.units import unit
from dashboard.wording import plain
from db.jobs import Job
from engine.arrays import Floats
from engine.names import Scale, Units, Up
from engine.scan.framing import metres_in, upright_turn
from scheduler.failures import dismiss_failure
from scheduler.farm import Farm
from scheduler.scans import questions
from scheduler.scans.questions import Question

MEASURE = "measure"
UNIT_NAMES = {
    Units.M: "Metres",
    Units.CM: "Centimetres",
    Units.MM: "Millimetres",
    Units.FT: "Feet",
    Units.IN: "Inches",
    MEASURE: "No true scale: use a known distance",
}
SHOWN_HEIGHT = 3  # The picture is of one size, whatever the units.


def ask(farm: Farm, job: Job, more: int) -> None:
    question = questions.read_question(farm, job)
    known, key = question.bearings, f"question_{job.id}"
    st.subheader(f"{plain(job.title)} needs an answer", anchor=False)
    st.caption(
        "Its points do not settle this, and a wrong guess would miscount." + f" {more} more to answer." * bool(more)
    )
    if job.payload.get("answered"):
        st.warning("With that answer no tree or fruit could be counted. Try another, and check the height below.")
    picture, form = st.columns([3, 2])
    up = known.up or form.radio(
        "Which axis points up? Choose the one that stands the trees upright.",
        Up,
        None,
        horizontal=True,
        key=f"{key}_up",
    )
    choice = known.units or form.selectbox(
        "What are its units?",
        UNIT_NAMES,
        len(UNIT_NAMES) - 1 if question.is_unscaled else None,
        format_func=UNIT_NAMES.__getitem__,
        key=f"{key}_units",
    )
    upright = (question.xyz - np.median(question.xyz, axis=0)) @ upright_turn(up, known.level)
    height = float(np.ptp(np.quantile(upright[:, 2], [0.002, 0.998]))) or 1
    with picture:
        picked = _picture(question, upright * SHOWN_HEIGHT / height, f"{key}_{up}", picking=choice == MEASURE)
    with form:
        units = _measured(question.xyz[picked], key) if choice == MEASURE else choice
        if units and up:
            st.metric("From its lowest point to its top", unit("m").text(height * metres_in(units)), border=True)
        with st.container(horizontal=True):
            if st.button("Count the fruit", key=f"{key}_go", type="primary", disabled=not (units and up)):
                said = None if known.units else units, None if known.up else up
                widgets.attempt(partial(questions.answer, farm, job.id, *said))
            if st.button("Discard this scan", key=f"{key}_discard"):
                widgets.attempt(partial(dismiss_failure, farm, job.id))


def _picture(question: Question, shown: Floats, key: str, *, picking: bool) -> list[int]:
    """Returns the last two points that were tapped."""
    points = pd.DataFrame(shown.round(3), columns=list("xyz"))
    shade = points.z.rank(pct=True).to_numpy()[:, None]
    rgb = (1 - shade) * [110, 85, 60] + shade * [70, 150, 70] if question.rgb is None else question.rgb
    points["c"] = rgb.astype(int) @ [1 << 16, 1 << 8, 1]
    tapped = st.session_state.get(key, {}).get("selection", {}).get("indices", {}).get("cloud", []) if picking else []
    picked = [row for row in tapped if row < len(points)][-2:]
    place = {"get_position": "[x, y, z]", "material": False}
    on_top = place | {"parameters": {"depthCompare": String("always")}}
    colour = "[c >> 16, (c >> 8) & 255, c & 255]"
    layers = [
        pdk.Layer("PointCloudLayer", points, id="cloud", get_color=colour, point_size=2.5, pickable=picking, **place),
        pdk.Layer("PointCloudLayer", points.iloc[picked], id="ends", get_color=maps.MARK, point_size=12, **on_top),
    ]
    st.container(border=True).pydeck_chart(
        maps.orbiting(layers, shown, "Tap to mark"),
        height=maps.CLOUD_HEIGHT_PX,
        key=key,
        on_select="rerun",
        selection_mode="multi-object",
    )
    st.caption("Drag to turn it. Scroll or pinch to zoom.")
    return picked


def _measured(ends: Floats, key: str) -> Scale | None:
    st.write("Tap both ends of something that you have measured, such as the feet of two posts. Longer is better.")
    tapped = float(np.linalg.norm(ends[1] - ends[0])) if len(ends) == 2 else None
    in_file = st.number_input(
        "Distance in the file", 0.0, value=tapped, format="%.4f", help="Or type it, from CloudCompare's point picking."
    )
    true_m = unit("m").to_metric(st.number_input(unit("m").title("True distance"), 0.0, value=None, key=f"{key}_true"))
    return str(true_m / in_file) if true_m and in_file else None
