"""The points that the network sees, and their heights above a first guess at the ground."""

import numpy as np

from engine.arrays import Floats, Ints
from engine.scan.floor import PLAN, heights_above_floor_m, least_of_each
from engine.scan.thinning import cells_of
from engine.sparse.keys import cell_keys

SEEN_CELL_M = 0.07
OPEN_CELL_M, MOWN_M, KNEE_M = 0.3, 0.2, 0.6


def choose_points(xyz_m: Floats) -> tuple[Ints, Floats]:
    """Rows that are at most one to a small cell, and their heights. The order of the points has no say in either.

    Half of a map is open ground, with nothing on it below the knee. One point of each large cell is enough there.
    """
    cells = xyz_m / np.float32(SEEN_CELL_M)
    corner = np.floor(cells)
    rows = least_of_each(cells_of(corner, 1)[0], np.square(cells - corner - 0.5) @ np.ones(3, np.float32))
    rows = rows[np.argsort(cell_keys(corner[rows], 1))]
    xyz_m = xyz_m[rows]
    height_m = heights_above_floor_m(xyz_m)
    cell, a_point = cells_of(xyz_m * PLAN, OPEN_CELL_M)
    busy = np.bincount(cell, (height_m > MOWN_M) & (height_m < KNEE_M)) > 0
    kept, low = busy[cell] | (np.abs(height_m) > MOWN_M), np.flatnonzero(np.abs(height_m) <= MOWN_M)
    a_point[cell[low]] = low
    kept[a_point] = True
    return rows[kept], height_m[kept]
