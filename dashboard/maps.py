"""The pydeck views. They use no map provider, so they draw offline and tell nobody where the farm is."""

import numpy as np
import pandas as pd
import pydeck as pdk

from dashboard.layout import METRES_PER_DEGREE

MAP_HEIGHT_PX, CLOUD_HEIGHT_PX = 440, 580
NARROWEST_PX = 660  # a tablet, upright
EQUATOR_PX = 512  # at zoom 0
MARK = (255, 0, 200)  # No fruit or leaf is magenta.


def tree_map(trees: pd.DataFrame, url: str) -> pdk.Deck:
    marks = pdk.Layer(
        "ScatterplotLayer",
        url,
        id="trees",
        get_position="[lon, lat]",
        get_fill_color="[r, g, b]",
        get_radius=float(trees.radius_m.iloc[0]),
        radius_min_pixels=2,
        stroked=True,
        get_line_color=[70, 80, 70],
        get_line_width=0.04,
        line_width_max_pixels=1.5,
        pickable=True,
        auto_highlight=True,
        highlight_color=[255, 255, 255, 110],
    )
    tooltip = {"text": "Tree {tree}\n{fruit}{size}"}
    return pdk.Deck([marks], initial_view_state=fitted_view(trees), map_provider=None, tooltip=tooltip)


def fitted_view(trees: pd.DataFrame) -> pdk.ViewState:
    """pydeck's own fit stops at whole zoom levels, and before a row fills the screen."""
    (west, east), (south, north) = (trees[name].agg(["min", "max"]) for name in ("map_lon", "map_lat"))
    squeeze, border = np.cos(np.radians(north)), 4 / METRES_PER_DEGREE
    px_per_degree = min(
        NARROWEST_PX / (east - west + border / squeeze), MAP_HEIGHT_PX * squeeze / (north - south + border)
    )
    zoom = min(float(np.log2(0.95 * px_per_degree * 360 / EQUATOR_PX)), 22)
    return pdk.ViewState(longitude=(west + east) / 2, latitude=(south + north) / 2, zoom=zoom, max_zoom=24)


def cloud_view(xyz_m: np.ndarray, fruit_m: np.ndarray, url: str, *, marked: bool) -> pdk.Deck:
    """A cloud to turn by hand, first seen across its longer side, with a ring round each fruit."""
    low_m, high_m = np.quantile(xyz_m, [0.002, 0.998], axis=0) if len(xyz_m) else np.zeros((2, 3))
    size_m = np.maximum(high_m - low_m, 0.5)
    px_per_m = 0.8 * min(CLOUD_HEIGHT_PX / size_m[2], NARROWEST_PX / size_m[:2].max())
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
        fruit.assign(mm=(1000 * fruit.diameter).round().astype(int)),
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
        parameters={"depthCompare": pdk.types.String("always")},
        pickable=True,
    )
    view = pdk.ViewState(
        target=((low_m + high_m) / 2).tolist(),
        zoom=float(np.log2(px_per_m)),
        rotation_x=8,
        rotation_orbit=0 if size_m[0] > size_m[1] else 90,
    )
    orbit = pdk.View("OrbitView", controller=True, orbit_axis="Z", fovy=25)
    return pdk.Deck([cloud, rings], [orbit], initial_view_state=view, map_provider=None, tooltip={"text": "{mm} mm"})
