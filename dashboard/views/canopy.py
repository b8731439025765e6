"""Canopy: each tree's size, what pruning took, the gaps in the rows, and what stands in the alleys."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pydeck as pdk
import streamlit as st
from pydeck.types import String
from streamlit.column_config import NumberColumn

from dashboard import canopy_data, data, maps, widgets
from dashboard.canopy_data import MEASURES
from dashboard.colours import DOUBT, GONE, legend_html
from dashboard.layout import mark_radius_m
from dashboard.units import converted, figure, unit
from dashboard.wording import day_text
from engine.names import Export, Spot
from scheduler.farm import Farm
from scheduler.orchard.canopies import share_removed

KINDS = {Spot.GAP: "Gap", Spot.PERSON: "Person", Spot.SIGN: "Sign", Spot.OBJECT: "Object"}


def show(farm: Farm) -> None:
    heading, blocks = st.container(horizontal=True, vertical_alignment="bottom"), data.all_blocks(farm)
    heading.title("Canopy", anchor=False)
    widgets.work_in_progress(farm, data.pulse(farm))
    if blocks.empty:
        _nothing_yet()
        return
    with heading:
        block_ids = widgets.choose_blocks(blocks)
        scans = data.all_surveys(farm).query("block_id in @block_ids and source == 'scan' and not withdrawn")
        days = {str(day): day_text(day) for day in sorted(set(scans.day), reverse=True)}
        day = widgets.choose("As on", "day", {"": "Latest"} | days, "", width=180)
    at = data.revisions(farm, block_ids)
    trees, spots = canopy_data.figures(farm, at, day, data.score_pulse(farm))
    if not trees.canopy_volume_m3.count():
        _nothing_yet()
        return
    _totals(trees, spots)
    _map(trees, spots, blocks.loc[list(block_ids)], canopy_data.marks_url(trees, at, day))
    with st.container(horizontal=True):
        for what, label in ((Export.SPRAY_ZONES, "Export spray zones"), (Export.CANOPY, "Export each tree")):
            address = {"what": what, "block": list(map(str, block_ids))}
            st.page_link(widgets.page("exports"), label=label, icon=":material/download:", query_params=address)
    _tables(trees.assign(block=trees.block_id.map(blocks.name)), spots)


def _nothing_yet() -> None:
    st.write(
        "No canopy has been measured yet. Any scan gives it, and a sparse map from a LiDAR on a tractor or robot "
        "also shows the gaps in the rows and what stands in the alleys."
    )
    st.page_link(widgets.page("scans"), label="Upload a scan", icon=":material/upload:")


def _totals(trees: pd.DataFrame, spots: pd.DataFrame) -> None:
    metric, gaps = partial(st.metric, border=True), int((spots.kind == Spot.GAP).sum())
    with st.container(horizontal=True):
        metric("Trees measured", figure(trees.canopy_volume_m3.count()))
        metric("Volume a tree", unit("m3").text(trees.canopy_volume_m3.mean()))
        metric("Leaf wall a tree", unit("m2").text(trees.leaf_wall_area_m2.mean()), help="Both sides of the row.")
        if trees.removed_share.count():
            about = f"By volume, on the {trees.removed_share.count():,} trees scanned before and after a pruning."
            metric("Canopy removed", f"{share_removed(trees):.0%}", help=about)
        if len(spots):
            metric("Gaps", figure(gaps))
            metric("Obstacles", figure(len(spots) - gaps))


@st.fragment
def _map(trees: pd.DataFrame, spots: pd.DataFrame, blocks: pd.DataFrame, url: str) -> None:
    offered = [name for name, each in MEASURES.items() if trees[each.column].count()]
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            options: dict[str, Any] = {"key": "size", "bind": "query-params", "label_visibility": "collapsed"}
            shown = st.segmented_control("Colour by", offered, default=offered[0], required=True, **options)
            st.html(legend_html(MEASURES[shown], trees.assign(doubtful=False), unit(MEASURES[shown].unit), ""))
        deck = maps.tree_map(trees, blocks, url, list(MEASURES).index(shown), None)
        deck.layers.append(_spot_layer(spots, mark_radius_m(trees)))
        clicked = st.pydeck_chart(deck, height=maps.MAP_HEIGHT_PX, on_select="rerun", key=f"sizes_{list(blocks.index)}")
    st.caption("Tap a tree to open it." + " A red □ is a gap, and an orange ▲ an obstacle." * bool(len(spots)))
    if picked := clicked.selection["objects"].get("trees"):
        widgets.go_to("tree", tree=picked[0]["i"], survey=trees.survey_id.fillna(0)[picked[0]["i"]])


def _spot_layer(spots: pd.DataFrame, radius_m: float) -> pdk.Layer:
    gap = spots.kind == Spot.GAP
    names = "\u2060" + spots.name.astype("str")  # In a layer's own data, text that began with @@ would be read as code.
    marks = {"x": spots.map_lon, "y": spots.map_lat, "n": names, "t": "Beside it: " + spots.kind.astype("str")}
    return pdk.Layer(
        "TextLayer",
        pd.DataFrame(marks | {"s": np.where(gap, "□", "▲"), "g": gap.astype(int)}),
        id="spots",
        get_position="[x, y]",
        get_text="s",
        character_set=String("□▲"),
        get_color=f"g ? {list(GONE)} : {list(DOUBT)}",
        get_size=2.5 * radius_m,
        size_units=String("meters"),
        size_min_pixels=11,
        pickable=True,
    )


def _tables(trees: pd.DataFrame, spots: pd.DataFrame) -> None:
    sizes = {"height_m": unit("m").column("Height"), "width_m": unit("m").column("Width"), "day": "Scanned"}
    if len(spots):
        st.subheader("Gaps and obstacles", anchor=False)
        columns: dict[str, Any] = {"kind": "What", "block": "Block", "name": "Beside tree"} | sizes
        table = converted(spots).assign(kind=spots.kind.map(KINDS), block=spots.tree_id.map(trees.block))
        st.dataframe(table[list(columns)], column_config=columns, hide_index=True, placeholder="–")
    st.subheader("Trees", anchor=False)
    columns = {"block": "Block", "name": "Tree", "canopy_volume_m3": unit("m3").column("Volume")}
    columns |= {"leaf_wall_area_m2": unit("m2").column("Leaf wall")} | sizes
    if trees.removed_share.count():
        columns |= {"removed_pct": NumberColumn("Removed", format="%.0f%%"), "pruned_on": "Pruned"}
    if tree_id := widgets.pick_row(converted(trees), columns):
        widgets.go_to("tree", tree=tree_id, survey=trees.survey_id.fillna(0)[tree_id])
