"""A few thousand evenly spread points that stand for a scan, whatever its size and units."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints

SAMPLE_POINTS = 120_000
DRAWN_POINTS, PATCH_POINTS, LEAST_POINTS = 12_000, 4000, 1500
MOST_SLENDER = 4.5  # length to thickness; over a longer stretch the land may roll by as much as a tree's height
CELLS_ACROSS = 50
NEIGHBOURS = 16


@dataclass(frozen=True, eq=False)
class Patch:
    xyz: Floats  # (n, 3), a point in each filled cell, in the file's units, less their middle
    middle: Floats  # (3,)
    spreads: Floats  # (n, 3), the variances of each point's neighbourhood, least first
    directions: Floats  # (n, 3, 3), theirs, as columns
    sides: Floats  # (3,), of the box round most of the points, least first

    @property
    def woodiness(self) -> Floats:
        """(n,), from 0 to 1 where a point's neighbours lie along a line."""
        return 1 - self.spreads[:, 1] / self.spreads[:, 2]

    def standing(self, up: Floats) -> Floats:
        """(n,), over 0 where that line runs along `up`, and under 0 where it runs across."""
        return self.woodiness * ((self.directions[:, :, 2] @ up) ** 2 - 1 / 3)


def sample_rows(points: int) -> Ints:
    """In no order, since a stride would pick out stripes of a camera's image."""
    rng = np.random.default_rng(0)
    return rng.permutation(points) if points <= SAMPLE_POINTS else rng.integers(points, size=SAMPLE_POINTS)


def take_patch(sample: Floats) -> Patch | None:
    """From (N, 3) points in no order. None if they have too little shape to judge."""
    if len(sample) < 4 * NEIGHBOURS:
        return None
    middle = np.median(sample[:DRAWN_POINTS], axis=0)
    xyz = sample[:DRAWN_POINTS] - middle
    sides = _sides(xyz)
    if not (cell := float(np.sqrt(sides[1] * sides[2])) / CELLS_ACROSS):
        return None
    cells = np.floor(np.clip(xyz / cell, -1e5, 1e5)).astype(np.int64)
    xyz = xyz[np.sort(np.unique(cells @ [1 << 40, 1 << 20, 1], return_index=True)[1])][:PATCH_POINTS]
    if len(xyz) < 4 * NEIGHBOURS:
        return None
    away, near = KDTree(xyz).query(xyz, NEIGHBOURS)
    kept = away[:, 4] < 4 * np.median(away[:, 4])  # The rest are strays.
    around = xyz[near[kept]] - xyz[near[kept]].mean(axis=1, keepdims=True)
    spreads, directions = np.linalg.eigh(around.transpose(0, 2, 1) @ around / NEIGHBOURS)
    return Patch(xyz[kept], middle, np.maximum(spreads, 1e-6 * cell**2), directions, sides)


def take_stretch(sample: Floats, whole: Patch) -> Patch | None:
    """Of the middle of a long row or a wide block. None for a scan that is neither."""
    some, sides, near = sample[:DRAWN_POINTS], whole.sides, sample[:0]
    if sides[2] <= MOST_SLENDER * sides[0]:
        return None
    middle = some[np.linalg.norm(some - whole.middle, axis=1).argmin()]
    away, reach = np.linalg.norm(sample - middle, axis=1), sides[2] / 2
    while sides[2] > MOST_SLENDER * sides[0] and (away < (reach := 0.75 * reach)).sum() >= LEAST_POINTS:
        sides = _sides(near := sample[away < reach])
    return take_patch(near)


def _sides(xyz: Floats) -> Floats:
    some = xyz[:LEAST_POINTS]
    reach = np.linalg.norm(some - np.median(some, axis=0), axis=1)
    axes = np.linalg.eigh(np.cov(some[reach <= np.quantile(reach, 0.97)].T))[1]
    return np.sort(np.ptp(np.quantile(some @ axes, [0.015, 0.985], axis=0), axis=0))
