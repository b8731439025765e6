"""The map of how much pruning each tree needs."""

from datetime import date
from urllib.parse import urlencode

import pandas as pd
import streamlit as st
from starlette.requests import Request
from starlette.routing import Route
from streamlit.column_config import NumberColumn

from dashboard import data, maps, widgets
from dashboard.caching import shared
from dashboard.colours import Measure, legend_html
from dashboard.layer_data import SATELLITE_STYLE, as_json, satellite_tiles
from dashboard.units import Unit, figure
from dashboard.wording import plain
from db import blocks, plans
from engine.names import Standing
from scheduler.farm import Farm
from scheduler.plans.listing import best_views
from scheduler.words import counted

PATH = "/layers/plans"
UNSCANNED = "No scan has covered it."
MEASURES = {
    "Wood": Measure("removed", "Wood to remove, %", fixed=(0, 33)),
    "Cuts": Measure("cuts", "Cuts"),
    "Light": Measure("gain", "Light gained, %"),
}
PERCENT = "%.0f%%"


def pulse(farm: Farm) -> object:
    """Cheap, and different after any change to trees or plans."""
    with farm.database.connect() as conn:
        return blocks.revisions(conn), plans.pulse(conn)


@shared(most=4)
def block_views(farm: Farm, block_id: int, at: object) -> pd.DataFrame:
    return data.ask(farm, plans.listed, block_id)


@shared(most=4)
def needs(farm: Farm, block_id: int, day: date | None, at: object) -> pd.DataFrame:
    """The block's trees, each with its plan's figures. Not to be altered."""
    best = best_views(block_views(farm, block_id, at), day)
    trees = data.block_trees(farm, data.revisions(farm, [block_id])).join(best)
    return trees.assign(
        why_none=trees.why_none.mask(trees.sighting.isna(), UNSCANNED),
        removed=100 * trees.removed_share,
        gain=100 * trees.light_gain,
        lost=100 * trees.crop_lost_share,
        doubtful=trees.warnings.fillna("") != "",
        status=Standing.COUNTED,
    )


def show_needs(farm: Farm, block_id: int, day: date | None) -> int | None:
    """Returns the tree that was picked."""
    trees, satellite = needs(farm, block_id, day, at := pulse(farm)), st.session_state["settings"].satellite
    with st.container(horizontal=True):
        st.metric("Trees planned", f"{trees.stamp.count():,} of {len(trees):,}", border=True)
        st.metric("Cuts", figure(trees.cuts.sum(min_count=1)), border=True)
        for label, column in (("Wood removed", "removed"), ("Light gained", "gain"), ("Crop lost", "lost")):
            st.metric(label, figure(trees[column].mean(), "%"), border=True, help="The mean of the planned trees.")
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            options = {"required": True, "key": "colour", "bind": "query-params", "label_visibility": "collapsed"}
            shown = st.segmented_control("Colour by", list(MEASURES), default="Wood", **options)  # type: ignore[call-overload]
            st.html(legend_html(MEASURES[shown], trees, Unit(""), "").replace("to review", "with a warning"))
        url = f"{PATH}?{urlencode({'block': block_id, 'day': day or '', 'at': hash(at)})}"
        ground, imagery = data.all_blocks(farm).loc[[block_id]], SATELLITE_STYLE if satellite else None
        deck = maps.tree_map(trees, ground, url, list(MEASURES).index(shown), imagery)
        clicked = st.pydeck_chart(deck, height=maps.MAP_HEIGHT_PX, on_select="rerun", key=f"needs_{block_id}")
        credit = f" Imagery: {satellite_tiles()[1]}" * bool(satellite and satellite_tiles()[1])
        st.caption(f"Tap a tree, or tick it below, to see its cuts.{credit}")
    for why, number in trees.why_none.value_counts().items():
        st.caption(f"No plan for {counted(number, 'tree')}: {plain(why)}")
    columns = {"name": "Tree", "day": "Scanned", "cuts": "Cuts", "removed": NumberColumn("Wood", format=PERCENT)}
    columns |= {"gain": NumberColumn("Light", format=PERCENT), "lost": NumberColumn("Crop lost", format=PERCENT)}
    columns |= {"departures": "Learned changes"} if trees.departures.sum() else {}
    ticked = widgets.pick_row(trees[trees.stamp.notna()], columns | {"sureness": "Sureness", "warnings": "Warnings"})
    return next((int(mark["i"]) for mark in clicked.selection["objects"].get("trees", [])), ticked)


def needs_route(farm: Farm) -> Route:
    def marks(request: Request) -> pd.DataFrame:
        """With the keys of the yield map's marks."""
        asked = request.query_params
        if "gone" in asked:
            return pd.DataFrame()
        trees = needs(
            farm, int(asked["block"]), date.fromisoformat(asked["day"]) if asked["day"] else None, pulse(farm)
        )
        text = "Cuts: " + trees.cuts.astype("str") + ", " + trees.removed.round().astype("Int64").astype("str")
        found = {"i": trees.index, "n": trees.name, "t": (text + "% of the wood").fillna(trees.why_none)}
        colours = {f"c{n}": each.packed(trees[each.column]) for n, each in enumerate(MEASURES.values())}
        return pd.DataFrame(found | colours).assign(x=trees.map_lon, y=trees.map_lat, d=1 * trees.doubtful, g=0)

    return Route(PATH, as_json(marks))
