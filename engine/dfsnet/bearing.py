"""A frame that a map carries with it, so that its heading and origin change nothing: the rows run along x."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, group_means
from engine.scan.floor import PLAN
from engine.scan.thinning import cells_of

CUBE_M, STRIP_M, ALLEY_STRIPS = 0.3, 0.2, 15
STANDING_M = 0.6  # above the lowest point nearby
MOST_COLUMNS = 1500


@dataclass(frozen=True, eq=False)
class Bearing:
    origin_m: Floats  # (3,)
    axes: Floats  # (2, 2), a column each; they may mirror the map

    def into(self, xyz_m: Floats) -> Floats:
        turn = np.eye(3, dtype=np.float32)
        turn[:2, :2] = self.axes
        return (xyz_m - self.origin_m.astype(np.float32)) @ turn

    def back(self, xy_m: Floats) -> Floats:
        return (xy_m @ self.axes.T + self.origin_m[:2]).astype(np.float32)


def bearing_of(xyz_m: Floats) -> Bearing:
    """The points' middle and principal axes, each pointing to their longer tail, and then turned along the rows."""
    origin_m = np.array([line.mean(dtype=float) for line in xyz_m.T])
    plan_m = xyz_m[:, :2] - origin_m[:2]
    axes = np.linalg.eigh(plan_m.T @ plan_m)[1]
    plan_m = plan_m @ axes
    axes *= np.where(np.einsum("ij,ij,ij->j", plan_m, plan_m, plan_m) < 0, -1, 1)
    return Bearing(origin_m, axes @ _turn(_row_angle(Bearing(origin_m, axes).into(xyz_m))))


def _row_angle(xyz_m: Floats) -> float:
    """Seen along the rows, what stands above the ground falls into the sharpest stripes."""
    cubes_m = group_means(xyz_m, cells_of(xyz_m, CUBE_M)[0])
    plot = cells_of(cubes_m * PLAN, 4 * CUBE_M)[0]
    low_m = np.full(plot.max() + 1, np.inf)
    np.minimum.at(low_m, plot, cubes_m[:, 2])
    cubes_m = cubes_m[cubes_m[:, 2] > low_m[plot] + STANDING_M]
    if not len(cubes_m):
        return 0.0
    column = cells_of(cubes_m * PLAN, CUBE_M)[0]
    plan_m, cubes = group_means(cubes_m[:, :2], column), np.bincount(column)
    near = np.argsort(np.square(plan_m).sum(axis=1))[:MOST_COLUMNS]

    def sharpness(angle: float) -> float:
        strip = np.floor(plan_m[near] @ _turn(angle)[:, 1] / STRIP_M).clip(-500, 500).astype(int)
        stripes = np.convolve(np.bincount(strip - strip.min(), cubes[near]), [1, 2, 1])
        return float(stripes @ stripes - np.square(np.convolve(stripes, np.ones(ALLEY_STRIPS) / ALLEY_STRIPS)).sum())

    return float(max(np.radians(np.arange(0, 180, 1.5)), key=sharpness))


def _turn(angle: float) -> Floats:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
