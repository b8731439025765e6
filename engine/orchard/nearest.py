"""Give each of many votes to the nearest of a few centres. It is over ten times as fast as a k-d tree at that."""

from itertools import product

import numpy as np
from numba import njit

from engine.arrays import Floats, Ints
from engine.sparse.keys import cell_keys


def nearest(points_m: Floats, centres_m: Floats, reach_m: float) -> Ints:
    """The row of each (N, 2 or 3) point's nearest centre, or -1 if none is within reach.

    Each centre is listed in every cell that its reach touches, so a point looks in its own cell alone. Time grows with
    the number of centres that are within reach of each other.
    """
    points_m, centres_m = (np.ascontiguousarray(each, np.float64) for each in (points_m, centres_m))
    corners_m, cell_m = np.array(list(product((-reach_m, reach_m), repeat=points_m.shape[1]))), 2.01 * reach_m
    listed = cell_keys((centres_m[:, None] + corners_m).reshape(-1, points_m.shape[1]), cell_m)
    order = np.argsort(listed, kind="stable")
    return _search(points_m, cell_keys(points_m, cell_m), centres_m, listed[order], order // len(corners_m), reach_m**2)


@njit(cache=True, nogil=True)
def _search(points_m: Floats, cells: Ints, centres_m: Floats, listed: Ints, rows: Ints, reach_m2: float) -> Ints:
    found, first = np.full(len(points_m), -1), 0
    for point in range(len(points_m)):
        if point == 0 or cells[point] != cells[point - 1]:
            first = np.searchsorted(listed, cells[point])
        entry, least_m2 = first, reach_m2
        while entry < len(listed) and listed[entry] == cells[point]:
            away_m2 = 0.0
            for axis in range(points_m.shape[1]):
                away_m2 += (points_m[point, axis] - centres_m[rows[entry], axis]) ** 2
            if away_m2 < least_m2:
                found[point], least_m2 = rows[entry], away_m2
            entry += 1
    return found
