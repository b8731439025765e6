"""The pydeck views. Unless given imagery, they draw offline and tell nobody where the farm is."""

from typing import Any

import numpy as np
import pandas as pd
import pydeck as pdk
import shapely
from pydeck.types import String
from shapely.geometry import shape

from dashboard.colours import DOUBT, GONE
from dashboard.layout import mark_radius_m
from dashboard.units import Unit
from engine.arrays import Floats

MAP_HEIGHT_PX, CLOUD_HEIGHT_PX = 440, 580
NARROWEST_PX = 660  # a tablet, upright
METRES_PER_DEGREE = 111_320
EQUATOR_PX = 512  # at zoom 0
# With no GPU, a browser draws discs one by one, but all polygons at once. So a large map has squares, and discs only
# for trees to review, or to stand in for squares that would be too small to see.
MOST_DISCS = 4000
WHITE = 0xFFFFFF  # for what is not known
MARK = (255, 0, 200)  # No fruit or leaf is magenta.


def tree_map(trees: pd.DataFrame, blocks: pd.DataFrame, url: str, measure: int, imagery: str | None) -> pdk.Deck:
    radius_m, colour, rings = mark_radius_m(trees), f"c{measure}", outline_rings(blocks)
    outlines = pdk.Layer(
        "PathLayer",
        [{"path": ring} for ring in rings],
        id="outlines",
        get_color=[170, 140, 60],
        width_min_pixels=2,
        width_max_pixels=2,
    )
    view = fitted_view(np.vstack([trees[["map_lon", "map_lat"]].to_numpy(), *rings]))
    look = {
        "get_fill_color": f"[{colour} >> 16, ({colour} >> 8) & 255, {colour} & 255, g ? 1 : 255]",
        "update_triggers": {"getFillColor": [colour]},
    }
    picked = {"id": "trees", "pickable": True, "auto_highlight": True, "highlight_color": [255, 255, 255, 110]}
    if len(trees) <= MOST_DISCS:
        marks = [_discs(url, radius_m, look | picked)]
    else:
        half_deg = radius_m / METRES_PER_DEGREE
        dx, dy = f"{half_deg / np.cos(np.radians(view.latitude)):.9f}", f"{half_deg:.9f}"
        corners = f"[[x - {dx}, y - {dy}], [x + {dx}, y - {dy}], [x + {dx}, y + {dy}], [x - {dx}, y + {dy}]]"
        is_faint = 2 * half_deg * 2**view.zoom * EQUATOR_PX / 360 < 0.3  # pixels
        under = _discs(f"{url}&few={'spread' if is_faint else 'doubts'}", 1.3 * radius_m, look | {"id": "few"})
        look["get_fill_color"] = (
            f"{colour} == {WHITE} && !g ? [205, 208, 200] : {look['get_fill_color']}"  # It has no rim.
        )
        marks = [under, pdk.Layer("SolidPolygonLayer", url, get_polygon=corners, **look, **picked)]
    crosses = pdk.Layer(
        "TextLayer",
        f"{url}&gone=1",
        id="gone",
        get_position="[x, y]",
        get_text="t",
        character_set=String("×"),
        get_color=GONE,
        get_size=3.5 * radius_m,
        size_units=String("meters"),
        size_min_pixels=5,
    )
    tooltip = {"text": "Tree {n}\n{t}"}
    deck = pdk.Deck([outlines, *marks, crosses], initial_view_state=view, map_provider=None, tooltip=tooltip)
    deck.map_style = imagery or deck.map_style  # Its own check takes only the styles of providers that it knows.
    return deck


def _discs(url: str, radius_m: float, settings: dict[str, Any]) -> pdk.Layer:
    return pdk.Layer(
        "ScatterplotLayer",
        url,
        get_position="[x, y]",
        get_radius=radius_m,
        radius_min_pixels=1.5,
        stroked=True,
        get_line_color=f"d ? {list(DOUBT)} : [70, 80, 70, g ? 0 : 255]",
        get_line_width="d ? 0.2 : 0.04",
        line_width_max_pixels=3,
        **settings,
    )


def outline_rings(blocks: pd.DataFrame) -> list[list[list[float]]]:
    rings = shapely.get_rings(
        shapely.get_parts(np.array([shape(outline) for outline in blocks.outline.dropna()], object))
    )
    return [shapely.get_coordinates(ring).tolist() for ring in rings]


def fitted_view(lon_lat: Floats) -> pdk.ViewState:
    """pydeck's own fit stops at whole zoom levels, and before a row fills the screen."""
    (west, south), (east, north) = lon_lat.min(axis=0), lon_lat.max(axis=0)
    squeeze, border = np.cos(np.radians(north)), 4 / METRES_PER_DEGREE
    px_per_degree = min(
        NARROWEST_PX / (east - west + border / squeeze), MAP_HEIGHT_PX * squeeze / (north - south + border)
    )
    zoom = min(float(np.log2(0.95 * px_per_degree * 360 / EQUATOR_PX)), 22)
    return pdk.ViewState(longitude=(west + east) / 2, latitude=(south + north) / 2, zoom=zoom, max_zoom=24)


def cloud_view(xyz_m: np.ndarray, fruit_m: np.ndarray, url: str, size: Unit, *, marked: bool) -> pdk.Deck:
    """A cloud with a ring round each fruit."""
    cloud = pdk.Layer(
        "PointCloudLayer",
        url,
        id="cloud",
        get_position="[x, y, z]",
        get_color="[r, g, b]",
        point_size=1.8,
        material=False,
    )
    fruit = pd.DataFrame(fruit_m.astype(float).round(3), columns=["x", "y", "z", "diameter"])
    rings = pdk.Layer(
        "ScatterplotLayer",
        fruit.assign(size=[size.text(1000 * m) for m in fruit.diameter]),
        id="fruit",
        visible=marked,
        get_position="[x, y, z]",
        get_radius="diameter * 0.6",
        billboard=True,
        get_fill_color=[*MARK, 1],  # Not quite clear, so that the inside can be pointed at.
        stroked=True,
        get_line_color=MARK,
        get_line_width=0.005,
        line_width_min_pixels=1,
        parameters={"depthCompare": String("always")},
        pickable=True,
    )
    return orbiting([cloud, rings], xyz_m, "{size}")


def orbiting(layers: list[pdk.Layer], xyz_m: np.ndarray, tooltip: str) -> pdk.Deck:
    """To turn by hand, first seen across the longer side of some points."""
    low_m, high_m = np.quantile(xyz_m, [0.002, 0.998], axis=0) if len(xyz_m) else np.zeros((2, 3))
    size_m = np.maximum(high_m - low_m, 0.5)
    px_per_m = 0.8 * min(CLOUD_HEIGHT_PX / size_m[2], NARROWEST_PX / size_m[:2].max())
    view = pdk.ViewState(
        target=((low_m + high_m) / 2).tolist(),
        zoom=float(np.log2(px_per_m)),
        rotation_x=8,
        rotation_orbit=0 if size_m[0] > size_m[1] else 90,
    )
    orbit = pdk.View("OrbitView", controller=True, orbit_axis="Z", fovy=25)
    return pdk.Deck(layers, [orbit], initial_view_state=view, map_provider=None, tooltip={"text": tooltip})
