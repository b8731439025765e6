"""The ways in which a person says where a scan belongs."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from dashboard import data, widgets
from dashboard.sketch import sketch
from dashboard.wording import plain
from db import captures
from engine.orchard.poses import apply, flatten
from scheduler.details import Start
from scheduler.farm import Farm
from scheduler.scans import moving

WAYS = ("Choose a fit", "Name its row", "Mark two points")
FIRST_END = "Its first tree is at the west end of the scan's own coordinates (or the south, if it runs that way)."


def placement(farm: Farm, capture_id: int) -> None:
    capture = data.ask(farm, captures.find_captures, [capture_id]).iloc[0]
    blocks = data.all_blocks(farm)
    blocks = blocks if pd.isna(capture.block_id) else blocks.loc[[capture.block_id]]
    trees = data.block_trees(farm, data.revisions(farm, blocks.index)).dropna(subset="lon")
    ways = WAYS[capture.options is None :]
    way = st.segmented_control("How to place it", ways, default=ways[0], required=True, key=f"way_{capture_id}")
    if way == WAYS[0]:
        _choose(farm, capture, trees, blocks)
    elif way == WAYS[1]:
        _name(farm, capture_id)
    else:
        floating = bool(trees.floating.any()) and blocks.lat.isna().all()
        st.write(f"Tap where the first and then the last tree of the scan's first row stand. {FIRST_END}")
        shown = trees[trees.floating == floating], blocks.head(0) if floating else blocks
        points = sketch(f"ends_{capture_id}", *shown, most=2, labels=("first", "last"))
        if st.button("Place it there", type="primary", disabled=len(points) < 2):
            widgets.attempt(
                partial(moving.place_by_points, farm, capture_id, np.array(points), floating=floating), "Placed."
            )


def _choose(farm: Farm, capture: pd.Series, trees: pd.DataFrame, blocks: pd.DataFrame) -> None:
    xy_m = data.ask(farm, captures.found_in, capture.id)[["east_m", "north_m"]]
    places = [apply(np.array(option["pose"]), xy_m) for option in capture.options]

    def described(index: int) -> str:
        known = trees[trees.floating == capture.options[index]["floating"]]
        if not capture.options[index]["matched"] or known.empty:
            return f"{index + 1}. They are new trees: number them for me"
        ends = (flatten(np.vstack([end, known[["lon", "lat"]]]))[1:] for end in places[index][[0, -1]])
        first, last = (known.name.iloc[np.linalg.norm(around_m, axis=1).argmin()] for around_m in ends)
        return plain(f"{index + 1}. It runs from about {first} to {last}")

    index = st.radio("Likeliest first", range(len(places)), format_func=described, key=f"option_{capture.id}")
    floating = capture.options[index]["floating"]
    shown = trees[trees.floating == floating], blocks.head(0) if floating else blocks
    sketch(f"fit_{capture.id}_{index}", *shown, marks=places[index])
    st.caption("Green: the known trees. Pink: this file's.")
    if st.button("Use this fit", type="primary"):
        widgets.attempt(partial(moving.choose_option, farm, capture.id, index), "Placed.")


def _name(farm: Farm, capture_id: int) -> None:
    with st.form(f"name_{capture_id}", border=False):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            row = st.text_input("Row", width=140, max_chars=20)
            first = st.number_input("Lowest tree number in it", 0, 99_999, 1, width=200)
            reverse = st.checkbox("It is at the other end", help=FIRST_END)
        if st.form_submit_button("Place it", type="primary"):
            widgets.attempt(partial(moving.place_by_name, farm, capture_id, Start(row, first, reverse)), "Placed.")
