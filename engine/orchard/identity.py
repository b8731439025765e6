"""Tell which of a scan's trees are already known."""

import numpy as np
from pyproj import Proj
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints

SPACING_SHARE = 0.4  # of the gap between trees; under a half, so that a neighbour is never in reach
WIDEST_REACH_M = 1.0


def match_trees(found_lon_lat: Floats, known_lon_lat: Floats) -> Ints:
    """For each found tree, the row of the known tree in its place, or -1. No known tree is taken twice."""
    same = np.full(len(found_lon_lat), -1)
    if not len(found_lon_lat) or not len(known_lon_lat) or np.isnan(found_lon_lat).any():
        return same
    flatten = Proj(proj="aeqd", lon_0=found_lon_lat[0, 0], lat_0=found_lon_lat[0, 1], ellps="WGS84")
    found, known = (KDTree(np.column_stack(flatten(*lon_lat.T.tolist()))) for lon_lat in (found_lon_lat, known_lon_lat))
    gap_m = min(np.median(trees.query(trees.data, k=2)[0][:, 1]) for trees in (found, known))
    distance_m, nearest = known.query(found.data)
    mutual = found.query(known.data[nearest])[1] == np.arange(len(nearest))
    return np.where(mutual & (distance_m < min(SPACING_SHARE * gap_m, WIDEST_REACH_M)), nearest, same)
