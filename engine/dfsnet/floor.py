"""The points that the network sees, and their heights above a first guess at the ground."""

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints
from engine.scan.thinning import cells_of
from engine.sparse.keys import cell_keys

SEEN_CELL_M = 0.07
OPEN_CELL_M, MOWN_M, KNEE_M = 0.3, 0.2, 0.6
CELL_M = 0.6
AROUND = 36  # cells, which reach across a crown that hides the ground
TOLERANCES_M = (0.6, 0.3, 0.15, 0.1)
PLAN = np.array([1, 1, 0], np.float32)


def choose_points(xyz_m: Floats) -> tuple[Ints, Floats]:
    """Rows that are at most one to a small cell, and their heights. The order of the points has no say in either.

    Half of a map is open ground, with nothing on it below the knee. One point of each large cell is enough there.
    """
    cells = xyz_m / np.float32(SEEN_CELL_M)
    corner = np.floor(cells)
    rows = _least_of_each(cells_of(corner, 1)[0], np.square(cells - corner - 0.5) @ np.ones(3, np.float32))
    rows = rows[np.argsort(cell_keys(corner[rows], 1))]
    xyz_m = xyz_m[rows]
    height_m = heights_above_floor_m(xyz_m)
    cell, a_point = cells_of(xyz_m * PLAN, OPEN_CELL_M)
    busy = np.bincount(cell, (height_m > MOWN_M) & (height_m < KNEE_M)) > 0
    kept, low = busy[cell] | (np.abs(height_m) > MOWN_M), np.flatnonzero(np.abs(height_m) <= MOWN_M)
    a_point[cell[low]] = low
    kept[a_point] = True
    return rows[kept], height_m[kept]


def _least_of_each(cell: Ints, value: Floats) -> Ints:
    least, rows = np.full(cell.max() + 1, np.inf, value.dtype), np.empty(cell.max() + 1, np.intp)
    np.minimum.at(least, cell, value)
    at_least = np.flatnonzero(value == least[cell])
    rows[cell[at_least]] = at_least
    return rows


def heights_above_floor_m(xyz_m: Floats) -> Floats:
    """Each cell of the plan fits a plane to the lowest points round it, less and less swayed by those off it."""
    cell = cells_of(xyz_m * PLAN, CELL_M)[0]
    low_m = xyz_m[_least_of_each(cell, xyz_m[:, 2])]
    near_m = low_m[KDTree(low_m[:, :2]).query(low_m[:, :2], range(1, min(AROUND, len(low_m)) + 1))[1]] - low_m[:, None]
    terms, z_m = np.insert(near_m[..., :2], 2, 1, axis=2), near_m[..., 2:]
    above_m = z_m - np.quantile(z_m, 0.25, axis=1, keepdims=True, method="lower")
    for tolerance_m in TOLERANCES_M:
        weighted = (terms / (1 + (above_m / tolerance_m) ** 2) ** 2).transpose(0, 2, 1)
        plane = np.linalg.solve(weighted @ terms + np.diag([0.3, 0.3, 1e-9]), weighted @ z_m)
        above_m = z_m - terms @ plane
    from_low_m, plane = xyz_m - low_m[cell], plane[..., 0].astype(np.float32)[cell]
    return from_low_m[:, 2] - from_low_m[:, 0] * plane[:, 0] - from_low_m[:, 1] * plane[:, 1] - plane[:, 2]
