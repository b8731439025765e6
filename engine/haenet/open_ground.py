"""Ground with nothing standing on it. It is a third of a row's voxels, and needs no network."""

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from engine.arrays import Bools, Floats, Ints
from engine.scan.floor import heights_above_floor_m
from engine.sparse.keys import corner_mask
from engine.sparse.voxels import Voxels

CUBE_VOXELS, CUBE_M = 8, 0.08
TALLEST_GRASS_M, KNEE_M = 0.25, 0.45  # What lies between the grass and the knee stands on the ground, or nearly.
LEAST_VOXELS = 4  # in a cube of something that stands; fewer are stray echoes
CLEAR_M = 0.24  # from anything that stands, which the network then sees on its own patch of ground
LEAST_COVER = 0.45  # of the ground within that distance is in view; a lone limb or wire covers less
SWATCH_M, SWATCH_EVERY = 0.48, 4  # along x and y


def open_ground(voxels: Voxels) -> tuple[Tensor, Tensor]:
    """(V,) masks: the voxels to spare the network, and swatches of the same kind by which it confirms them."""
    cubes, of_voxel, filled = (voxels.keys & corner_mask(CUBE_VOXELS)).unique(return_inverse=True, return_counts=True)
    rows = torch.arange(len(of_voxel), device=cubes.device)
    a_voxel = torch.empty_like(cubes).scatter_reduce_(0, of_voxel, rows, "amax", include_self=False)
    cubes_m = voxels.xyz_m[a_voxel].cpu().numpy()
    is_open = _is_open(cubes_m, filled.cpu().numpy())
    is_swatch = (np.floor(cubes_m[:, :2] / SWATCH_M) % SWATCH_EVERY == 0).all(axis=1)
    spared, swatches = (torch.from_numpy(is_open & kind).to(cubes.device) for kind in (~is_swatch, is_swatch))
    return spared[of_voxel], swatches[of_voxel]


def _is_open(cubes_m: Floats, voxels: Ints) -> Bools:
    height_m = heights_above_floor_m(cubes_m)
    low = np.abs(height_m) < TALLEST_GRASS_M
    if not low.any():
        return low
    low &= height_m < np.quantile(height_m[low], 0.97, weights=voxels[low], method="inverted_cdf") + 0.05
    columns, column = np.unique(np.floor(cubes_m[low, :2] / CUBE_M) @ [1, 1j], return_inverse=True)
    plan_m = (np.column_stack([columns.real, columns.imag]) + 0.5) * CUBE_M
    standing_m = cubes_m[~low & (height_m < KNEE_M) & (voxels >= LEAST_VOXELS), :2]
    clear = np.isinf(KDTree(standing_m).query(plan_m, distance_upper_bound=CLEAR_M)[0])
    cover = KDTree(plan_m).query_ball_point(plan_m, CLEAR_M, return_length=True) * CUBE_M**2 / (np.pi * CLEAR_M**2)
    low[low] = (clear & (cover > LEAST_COVER))[column]
    return low
