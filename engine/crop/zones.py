"""Zones of light and heavy crop, large enough for a sprayer to follow."""

import numpy as np
import shapely
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints

NEIGHBOURS, NEIGHBOURS_M = 25, 6.0
REACH_M = 2.5  # of a zone past its trees: to the middle of a wide alley, and not over ground that was not scanned


def zone_numbers(xy_m: Floats, values: Floats, zones: int) -> Ints:
    """From 1 for the lightest, with as many trees in each, by the mean of each tree's neighbourhood."""
    distance_m, near = KDTree(xy_m).query(xy_m, NEIGHBOURS, distance_upper_bound=NEIGHBOURS_M)
    smooth = np.append(values, 0)[near].sum(axis=1) / np.isfinite(distance_m).sum(axis=1)
    steps = np.digitize(smooth, np.quantile(smooth, np.arange(1, zones) / zones), right=True)
    return np.unique(steps, return_inverse=True)[1] + 1


def zone_shapes(xy_m: Floats, zone: Ints) -> list[shapely.Geometry]:
    """For zones 1, 2, ...: the ground that is nearest to their trees. They do not overlap."""
    places_m, first = np.unique(xy_m.round(2), axis=0, return_index=True)
    trunks = shapely.multipoints(places_m)
    ground = shapely.union_all(shapely.buffer(shapely.get_parts(trunks), REACH_M, quad_segs=2)).simplify(0.3)
    if len(places_m) == 1:
        return [ground]
    cells = shapely.make_valid(shapely.get_parts(shapely.voronoi_polygons(trunks, extend_to=ground, ordered=True)))
    return [shapely.union_all(cells[zone[first] == each]) & ground for each in range(1, zone.max() + 1)]
