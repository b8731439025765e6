"""Light under an overcast sky, through 10 cm voxels of leaves (Beer's law along 40 rays)."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from scipy.sparse import csc_array, csr_array

from engine.arrays import Bools, Floats, Ints
from engine.pruning.tree import Tree

VOXEL_M = 0.1
DEPTH_PER_M3 = 0.5 / VOXEL_M**3  # optical depth of 1 m of path through a voxel with 1 m² of leaves, at any angle
WELL_LIT, FRUIT_LIT = 0.3, 0.5  # of full sun, for wood to flower and for fruit to size
REACH = 130  # voxels that a ray is followed sideways; the lowest rays have then risen 2 m
_ELEVATION, _AZIMUTH = np.radians(np.meshgrid(np.arange(9, 90, 18), np.arange(22.5, 360, 45))).reshape(2, -1)
RAYS = np.column_stack(
    [np.cos(_ELEVATION) * np.cos(_AZIMUTH), np.cos(_ELEVATION) * np.sin(_AZIMUTH), np.sin(_ELEVATION)]
)
WEIGHTS = (1 + 2 * np.sin(_ELEVATION)) * np.sin(_ELEVATION) * np.cos(_ELEVATION)
WEIGHTS /= WEIGHTS.sum()


@cache
def _paths() -> list[tuple[Ints, Floats]]:
    """For each ray from the middle of a voxel: the steps to the voxels that it crosses, and its metres in each."""
    paths = []
    for ray in RAYS:
        walls = np.append(0, np.sort(((np.arange(REACH) + 0.5) / np.abs(ray)[:, None]).ravel()))
        walls = walls[walls * np.abs(ray).max() < REACH - 1]
        paths.append((np.rint((walls[1:] + walls[:-1])[:, None] / 2 * ray).astype(int), VOXEL_M * np.diff(walls)))
    return paths


def _voxels(xyz_m: Floats) -> Ints:
    return np.floor(xyz_m / VOXEL_M).astype(int)


def let_by(at_m: Floats, leaves_m: Floats, area_m2: Floats) -> Floats:
    """(K, 40): the share of each ray that reaches each of K places through the given leaves."""
    voxels, of_place = np.unique(_voxels(at_m), axis=0, return_inverse=True)
    corner = voxels.min(axis=0) - [REACH, REACH, 0]
    size = voxels.max(axis=0) + REACH + 1 - corner
    leaves = _voxels(leaves_m) - corner
    inside = ((leaves >= 0) & (leaves < size)).all(axis=1)
    strides, top = np.array([1, size[0], size[0] * size[1]]), leaves[inside, 2].max(initial=-1)
    # With z slowest, all that is above the grid is clipped to its last cell, which is empty.
    grid = np.zeros((top + 1) * strides[2] + 1, np.float32)
    np.add.at(grid, leaves[inside] @ strides, area_m2[inside].astype(np.float32))
    starts, depth = (voxels - corner) @ strides, []
    for steps, path_m in _paths():
        low = steps[:, 2] <= top
        depth.append(grid.take(starts[:, None] + steps[low] @ strides, mode="clip") @ path_m[low].astype(np.float32))
    return np.exp(-DEPTH_PER_M3 * np.column_stack(depth))[of_place]


@dataclass(frozen=True, eq=False)
class Crown:
    """A tree's V voxels, and how they shade each other. Any set of cuts then costs one sparse product."""

    of_spot: Ints  # (K,)
    depth: csr_array  # (40 V, V), along each ray from each voxel, for 1 m² of leaves in another

    def rays(self, area_m2: Floats, sky: Floats) -> Floats:
        """(K, 40) shares of full sun, given each spot's leaves and what the neighbours let by."""
        depth = self.depth @ np.bincount(self.of_spot, area_m2, self.depth.shape[1])
        return np.exp(-depth).reshape(len(RAYS), -1).T[self.of_spot] * sky * WEIGHTS

    def light(self, area_m2: Floats, sky: Floats) -> Floats:
        return self.rays(area_m2, sky).sum(axis=1)

    def brightening(self, area_m2: Floats, taken: Bools, *, staying: bool = False) -> csc_array:
        """(40 V, C): by what share each ray grows if one of C cuts takes its (C, K) spots.

        With `staying`, a ray counts only for the part of its voxel's leaves that the cut leaves on the tree.
        """
        cut, spot = np.nonzero(taken)
        lost_m2 = csr_array((area_m2[spot], (self.of_spot[spot], cut)), shape=(self.depth.shape[1], len(taken)))
        growth = (self.depth @ lost_m2).expm1().tocsc()
        if staying:
            kept = 1 - lost_m2.toarray() / np.maximum(np.bincount(self.of_spot, area_m2), 1e-12)[:, None]
            growth.data *= kept[growth.indices % len(kept), np.repeat(np.arange(len(taken)), np.diff(growth.indptr))]
        return growth

    def gains_percent(self, brightening: csc_array, area_m2: Floats, sky: Floats) -> Floats:
        """(C,) the rise in the light that the leaves catch, for each cut of a `brightening`."""
        rays = self.rays(area_m2, sky) * area_m2[:, None]
        caught = np.concatenate([np.bincount(self.of_spot, ray, self.depth.shape[1]) for ray in rays.T])
        return 100 * (brightening.T @ caught) / max(caught.sum(), 1e-12)


@lru_cache(maxsize=8)
def crown_of(tree: Tree) -> Crown:
    voxels, of_spot = np.unique(_voxels(tree.spot_m), axis=0, return_inverse=True)
    span = np.ptp(voxels, axis=0) + 1
    strides = np.array([1, 2 * span[0], 4 * span[0] * span[1]])  # A ray that leaves by a side meets empty cells.
    starts = (voxels - voxels.min(axis=0)) @ strides
    grid = np.full(starts.max() + 2, -1, np.int32)
    grid[starts] = np.arange(len(voxels))
    counts, columns, depths = [], [], []
    for steps, path_m in _paths():
        near = (np.abs(steps) < span).all(axis=1)
        places = starts[:, None] + steps[near] @ strides
        met = grid.take(np.where(places < 0, len(grid), places), mode="clip")
        counts.append((met >= 0).sum(axis=1))
        columns.append(met[met >= 0])
        depths.append(DEPTH_PER_M3 * path_m[near][np.nonzero(met >= 0)[1]])
    rows = np.append(0, np.cumsum(counts))
    shape = (len(RAYS) * len(voxels), len(voxels))
    return Crown(of_spot, csr_array((np.concatenate(depths), np.concatenate(columns), rows), shape=shape))
