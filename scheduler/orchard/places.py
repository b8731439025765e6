"""Which trees and blocks are at a place."""

import numpy as np
import pandas as pd
import shapely
from pyproj import Geod
from scipy.spatial import KDTree
from shapely.geometry import shape
from sqlalchemy import Connection

from db import trees
from engine.arrays import Floats
from engine.orchard.likeness import TRAITS, turned_traits
from engine.orchard.poses import apply, to_degrees

LON_LAT = ["lon", "lat"]
HEADLAND_M = 10  # A tree this far outside an outline may still be that block's, by the error of GPS.
CROWN_REACH_M = 3  # Trees this near may hold each other's fruit.


def trees_round(conn: Connection, lon_lat: Floats, margin_m: float, plan_of: int | None = None) -> pd.DataFrame:
    """Those near any of some places: on the Earth, or on a block's own plan."""
    low, high = lon_lat.min(axis=0), lon_lat.max(axis=0)
    corners = apply(to_degrees(low), [-margin_m] * 2), apply(to_degrees(high), [margin_m] * 2)
    boxed, to_metres = (
        trees.within(conn, corners[0].tolist(), corners[1].tolist(), plan_of),
        np.linalg.inv(to_degrees(low)),
    )
    # The box round one slanting row holds many others.
    return boxed[KDTree(apply(to_metres, lon_lat)).query(apply(to_metres, boxed[LON_LAT]))[0] <= margin_m]


def neighbourhood(conn: Connection, some: pd.DataFrame, margin_m: float) -> pd.DataFrame:
    """Some trees of one plan, and those round them."""
    if (placed := some[some.lon.notna()]).empty:
        return some
    near = trees_round(conn, placed[LON_LAT].to_numpy(), margin_m, plan_of(placed.iloc[0]))
    return pd.concat([some, near.drop(some.index, errors="ignore")])


def moved_trees(traits: Floats, turn: Floats, lon_lat: Floats) -> pd.DataFrame:
    return pd.DataFrame(np.hstack([turned_traits(traits, turn), lon_lat]), columns=[*TRAITS, *LON_LAT])


def plan_of(record: pd.Series) -> int | None:
    """The block on whose own plan a tree or a capture lies; None for the Earth."""
    return int(record.block_id) if record.floating else None


def for_maps(table: pd.DataFrame) -> pd.DataFrame:
    """With lon and lat to a millimetre, and none for what lies only on its block's own plan."""
    return table.assign(**{name: table[name].mask(table.floating).round(8) for name in LON_LAT})


def living(table: pd.DataFrame) -> pd.DataFrame:
    return table[~table.removed & table.merged_into.isna()]


def outline_holding(blocks: pd.DataFrame, lon_lat: Floats, first: int | None, margin_m: float = 0) -> "pd.Series[int]":
    """For each place, the block whose outline it is in or nearest to, within the margin. `first` wins a tie."""
    outlines = blocks.outline.dropna().sort_index(key=lambda ids: ids != first, kind="stable")
    if outlines.empty or not len(lon_lat):
        return pd.Series(None, range(len(lon_lat)), "Int64")
    to_metres = np.linalg.inv(to_degrees(lon_lat[0]))
    shapes = shapely.transform([shape(outline) for outline in outlines], lambda corners: apply(to_metres, corners))
    points = shapely.points(apply(to_metres, lon_lat))
    near = shapely.dwithin(shapes, shapely.multipoints(points).envelope, margin_m + 1)
    distance_m = np.full((len(points), len(shapes)), np.inf)
    distance_m[:, near] = shapely.distance(points[:, None], shapes[near])
    return pd.Series(outlines.index[distance_m.argmin(axis=1)], dtype="Int64").where(distance_m.min(axis=1) <= margin_m)


def area_ha(block: pd.Series) -> float:
    """As entered, or else that of the outline; NaN if there is neither."""
    if pd.notna(block.area_ha) or block.outline is None:
        return float(block.area_ha)
    return Geod(ellps="WGS84").geometry_area_perimeter(shapely.orient_polygons(shape(block.outline)))[0] / 10_000
