"""Pieces that several pages show."""

import re
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from dashboard import data, maps
from dashboard.layer_data import points_url
from db.models import Status
from engine.names import Flag
from scheduler.farm import Farm

REFRESH_S = 1.5
FLAG_WORDS = {
    Flag.NO_TRUNK: "Trunk not seen: its place is estimated from the fruit",
    Flag.NO_GROUND: "No ground in the scan: the height is that of the part in view",
    Flag.TOO_SPARSE: "Not counted: the points are too far apart to show fruit",
    Flag.DORMANT: "Not counted: the tree has no leaves",
}


def plain(text: str) -> str:
    """Markdown that shows users' text as it is. The joiners stop links, emoji and icons, which ignore escapes."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))
    return re.sub(r"(\\[:@]|(?<=www))(?=\S)|(\\-)(?=\\[->])", "\\g<0>\u2060", escaped)


def figure(value: Any, unit: str = "", digits: int = 0) -> str:
    return "–" if pd.isna(value) else f"{value:,.{digits}f} {unit}".strip()


def page(name: str) -> Any:
    return st.session_state["pages"][name]


def open_tree(tree_id: int) -> None:
    st.switch_page(page("tree"), query_params={"tree": str(tree_id)})


def wanted_id(name: str) -> int | None:
    """The id that the page's address names, if it is one."""
    text = st.query_params.get(name, "")
    return int(text) if re.fullmatch(r"[0-9]{1,15}", text) else None


def choose(label: str, name: str, labels: dict[int, str], default: int, **options: Any) -> int:
    """A choice among ids that is kept in the page's address, so that the view can be linked to."""
    wanted = wanted_id(name)
    st.session_state[f"chosen_{name}"] = wanted if wanted in labels else default

    def remember() -> None:
        st.query_params[name] = st.session_state[f"chosen_{name}"]

    return st.selectbox(
        label, labels, format_func=labels.__getitem__, key=f"chosen_{name}", on_change=remember, **options
    )


def first_steps() -> None:
    with st.container(border=True):
        st.subheader("No trees yet", anchor=False)
        st.write(
            "Add a 3D scan of a row, saved as LAS, LAZ or PLY. pomarium finds the trees, counts the fruit on each, "
            "and draws them here. To look round first, run `pomarium demo`."
        )
        st.page_link(page("scans"), label="**Upload a scan**", icon=":material/upload:")


@st.fragment(run_every=REFRESH_S)
def work_in_progress(farm: Farm, shown: pd.DataFrame) -> None:
    """The queue's progress. Reruns the page when the blocks are no longer those `shown`."""
    if not data.all_blocks(farm).equals(shown):
        st.rerun()
    jobs = data.unfinished_jobs(farm)
    jobs = jobs[jobs.status != Status.FAILED].sort_values("status", kind="stable")  # running, then waiting
    if len(jobs):
        waiting = f", and {len(jobs) - 1} more to do" if len(jobs) > 1 else ""
        st.progress(jobs.progress.iloc[0], f"Working on {plain(jobs.title.iloc[0])}{waiting}")


def cloud(farm: Farm, scan_id: int, tree_number: int) -> None:
    """One tree in 3D, or the whole scan for number 0."""
    points, fruit_m = data.preview(farm, scan_id, tree_number)
    frame = st.container(border=True)
    with st.container(horizontal=True, vertical_alignment="center"):
        marked = st.toggle("Ring the fruit", value=True)
        st.caption("Drag to turn it. Scroll or pinch to zoom.")
    view = maps.cloud_view(points["xyz_m"], fruit_m, points_url(scan_id, tree_number), marked=marked)
    frame.pydeck_chart(view, height=maps.CLOUD_HEIGHT_PX, key=f"cloud_{scan_id}_{tree_number}")


def size_chart(sizes_mm: list[float]) -> None:
    if not sizes_mm:
        return
    steps = pd.Series(np.array(sizes_mm) // 5 * 5).astype(int).value_counts()
    bars = pd.DataFrame({"from": steps.index, "to": steps.index + 5, "Fruit": steps.to_numpy()})
    encoding = {
        "x": {"field": "from", "bin": {"binned": True, "step": 5}, "title": "Fruit diameter, mm"},
        "x2": {"field": "to"},
        "y": {"field": "Fruit", "type": "quantitative", "axis": {"tickMinStep": 1}},
    }
    st.vega_lite_chart(bars, {"mark": {"type": "bar", "color": "#2f6b3c"}, "encoding": encoding}, height=220)
