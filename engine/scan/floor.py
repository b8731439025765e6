"""A first guess at the ground, from the points alone."""

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints
from engine.scan.thinning import cells_of

CELL_M = 0.6
AROUND = 36  # cells, which reach across a crown that hides the ground
TOLERANCES_M = (0.6, 0.3, 0.15, 0.1)
PLAN = np.array([1, 1, 0], np.float32)


def least_of_each(cell: Ints, value: Floats) -> Ints:
    least, rows = np.full(cell.max() + 1, np.inf, value.dtype), np.empty(cell.max() + 1, np.intp)
    np.minimum.at(least, cell, value)
    at_least = np.flatnonzero(value == least[cell])
    rows[cell[at_least]] = at_least
    return rows


def heights_above_floor_m(xyz_m: Floats) -> Floats:
    """Each cell of the plan fits a plane to the lowest points round it, less and less swayed by those off it."""
    cell = cells_of(xyz_m * PLAN, CELL_M)[0]
    low_m = xyz_m[least_of_each(cell, xyz_m[:, 2])]
    near_m = low_m[KDTree(low_m[:, :2]).query(low_m[:, :2], range(1, min(AROUND, len(low_m)) + 1))[1]] - low_m[:, None]
    terms, z_m = np.insert(near_m[..., :2], 2, 1, axis=2), near_m[..., 2:]
    above_m = z_m - np.quantile(z_m, 0.25, axis=1, keepdims=True, method="lower")
    for tolerance_m in TOLERANCES_M:
        weighted = (terms / (1 + (above_m / tolerance_m) ** 2) ** 2).transpose(0, 2, 1)
        plane = np.linalg.solve(weighted @ terms + np.diag([0.3, 0.3, 1e-9]), weighted @ z_m)
        above_m = z_m - terms @ plane
    from_low_m, plane = xyz_m - low_m[cell], plane[..., 0].astype(np.float32)[cell]
    return from_low_m[:, 2] - from_low_m[:, 0] * plane[:, 0] - from_low_m[:, 1] * plane[:, 1] - plane[:, 2]
