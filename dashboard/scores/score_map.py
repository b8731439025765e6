"""The map of scores. A block's score colours its ground, and never its trees."""

from typing import Any
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pydeck as pdk
import shapely
import streamlit as st
from pydeck.types import String
from shapely.geometry import mapping, shape
from starlette.requests import Request
from starlette.routing import Route

from dashboard import data, maps, widgets
from dashboard.colours import SCORE, legend_html
from dashboard.layer_data import SATELLITE_STYLE, as_json, satellite_tiles
from dashboard.scores.listed import all_prunings, pulse
from dashboard.units import Unit
from engine.names import Standing
from scheduler.farm import Farm
from scheduler.scores.listing import latest_scores

PATH = "/layers/scores"
MARGIN_DEG, DISC_DEG = 2 / maps.METRES_PER_DEGREE, 25 / maps.METRES_PER_DEGREE


def show_map(farm: Farm, block_ids: tuple[int, ...], season: int | None) -> None:
    trees, of_blocks = _scored(farm, block_ids, season)
    blocks = data.all_blocks(farm).loc[list(block_ids)]
    planted = data.block_trees(farm, data.revisions(farm, block_ids))
    areas = {key: _ground(blocks.loc[key], planted[planted.block_id == key]) for key in of_blocks.index}
    if trees.score.isna().all() and not areas:
        return
    blocks = blocks.assign(outline=[mapping(areas[key]) if key in areas else x for key, x in blocks.outline.items()])
    satellite = st.session_state["settings"].satellite
    asked = {"blocks": "_".join(map(str, block_ids)), "season": season or "", "at": hash(pulse(farm))}
    deck = maps.tree_map(trees, blocks, f"{PATH}?{urlencode(asked)}", 0, SATELLITE_STYLE if satellite else None)
    grounds, labels = _block_layers(of_blocks.join(blocks.name), areas)
    deck.layers = [grounds, *deck.layers, labels]
    legend = pd.concat([trees[["score"]], of_blocks[["score"]]]).assign(
        status=Standing.COUNTED, doubtful=(trees.urgency > 0).any()
    )
    with st.container(border=True):
        st.html(legend_html(SCORE, legend, Unit("", digits=1), ""))
        clicked = st.pydeck_chart(deck, height=maps.MAP_HEIGHT_PX, on_select="rerun", key=f"scores_{block_ids}")
        credit = f" Imagery: {satellite_tiles()[1]}" * bool(satellite and satellite_tiles()[1])
        st.caption(f"Each tree's latest score; tap it to see why. A whole block's score colours its ground.{credit}")
    if picked := clicked.selection["objects"].get("trees"):
        key = trees.pruning_id.get(picked[0]["i"])
        widgets.go_to("pruning", pruning=int(key)) if pd.notna(key) else widgets.go_to("tree", tree=picked[0]["i"])


def score_route(farm: Farm) -> Route:
    def marks(request: Request) -> pd.DataFrame:
        """With the keys of the yield map's marks."""
        asked = request.query_params
        if "gone" in asked:
            return pd.DataFrame()
        trees, _ = _scored(farm, tuple(map(int, asked["blocks"].split("_"))), int(asked["season"] or 0) or None)
        text = trees.verdict.fillna("no pruning of its own") + (", " + trees.score.round(2).astype("str")).fillna("")
        found = {"i": trees.index, "n": trees.name, "t": text, "x": trees.map_lon, "y": trees.map_lat}
        return pd.DataFrame(found | {"c0": SCORE.packed(trees.score), "d": (trees.urgency > 0).astype(int), "g": 0})

    return Route(PATH, as_json(marks))


def _scored(farm: Farm, block_ids: tuple[int, ...], season: int | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Trees with no pruning of their own are left off a block that has a score, since they would hide its colour."""
    of_trees, of_blocks = latest_scores(all_prunings(farm, pulse(farm)), block_ids, season)
    of_blocks = of_blocks.dropna(subset="score")
    trees = data.block_trees(farm, data.revisions(farm, block_ids)).join(of_trees)
    return trees[trees.pruning_id.notna() | ~trees.block_id.isin(of_blocks.index)], of_blocks


def _ground(block: pd.Series, trees: pd.DataFrame) -> shapely.Geometry:
    """Its outline; failing that, the ground under its trees; failing that, a disc at its place."""
    if block.outline:
        return shape(block.outline)
    if len(trees):
        return shapely.multipoints(trees[["map_lon", "map_lat"]].to_numpy()).convex_hull.buffer(MARGIN_DEG, 2)
    squeeze = max(np.cos(np.radians(block.lat)), 0.1)
    disc = shapely.Point(0, 0).buffer(DISC_DEG)
    return shapely.transform(disc, lambda xy: xy / [squeeze, 1] + [block.lon, block.lat])


def _block_layers(scored: pd.DataFrame, areas: dict[int, shapely.Geometry]) -> tuple[pdk.Layer, pdk.Layer]:
    features: list[dict[str, Any]] = []
    labels = []
    for (key, block), colour in zip(scored.iterrows(), SCORE.colours(scored.score).tolist(), strict=True):
        features.append({"type": "Feature", "geometry": mapping(areas[key]), "properties": {"colour": [*colour, 190]}})
        # The score comes first, as a name that began with @@ would be read as code.
        labels.append(
            {"at": [areas[key].centroid.x, areas[key].bounds[3]], "text": f"{block.score:.2f} {block['name']}"}
        )
    style = {"get_size": 13, "character_set": String("auto"), "get_alignment_baseline": String("bottom")}
    style["font_family"] = String("sans-serif")
    return (
        pdk.Layer("GeoJsonLayer", features, id="grounds", get_fill_color="properties.colour", stroked=False),
        pdk.Layer("TextLayer", labels, id="labels", get_position="at", get_text="text", background=True, **style),
    )
