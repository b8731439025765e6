"""How far apart a scan's points are."""

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Floats
from engine.sparse.keys import VOXEL_M, first_in_each_cell

SAMPLE_POINTS = 100_000
PATCH_M = 0.5


def patches(xyz_m: Floats, points: int = SAMPLE_POINTS) -> Floats:
    """Whole columns of the scan, scattered over it, with about so many points in all."""
    if len(xyz_m) < 2 * points:
        return xyz_m
    x, y = (np.floor(xyz_m[:, axis] * np.float32(1 / PATCH_M)).astype(np.int32) for axis in (0, 1))
    lot = x * np.int32(40_503) + y * np.int32(27_145) & 0xFFFF
    return xyz_m.compress(lot <= np.quantile(lot[::101], points / len(xyz_m), method="higher"), axis=0)


def rough_voxels(xyz_m: Floats) -> float:
    some_m = patches(xyz_m)
    return len(xyz_m) * len(first_in_each_cell(some_m, VOXEL_M)) / len(some_m)


def point_spacing_m(xyz_m: Floats, share: float = 0.5) -> float:
    """The distance within which a share of the points have a neighbour. Those in one 1 cm voxel count as one."""
    sample_m = patches(xyz_m)
    sample_m = sample_m[first_in_each_cell(sample_m, VOXEL_M)]
    distance_m = KDTree(sample_m).query(sample_m[:: len(sample_m) // 5000 + 1], [2])[0]
    return float(np.quantile(distance_m, share, method="lower"))
