"""Find the rows that trees stand in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from engine.arrays import Bools, Floats, Ints, group_means, members

USUAL_SPACING_M = 1.5  # for a lone tree
IN_ROW_M = 0.6  # off a row's line
IN_LINE_M = 1.6  # between two stretches of one row, which two scans' GPS errors may set apart
CLOSEST_ROWS_M = 1.8


@dataclass(frozen=True, eq=False)
class Rows:
    """N trees in rows. `along` runs east or north; rows count up from the right of it."""

    xy_m: Floats  # (N, 2)
    axes: Floats  # (2, 2): xy @ axes gives along and across
    row: Ints  # (N,)

    @cached_property
    def plan_m(self) -> Floats:
        return self.xy_m @ self.axes

    @cached_property
    def lines(self) -> list[Ints]:
        """Each row's trees, in order along it."""
        return [line[np.argsort(self.plan_m[line, 0])] for line in members(self.row, self.row.max(initial=-1) + 1)]

    @cached_property
    def neighbours(self) -> Ints:
        """(2, P): each tree but a row's last, and the next one."""
        order = np.lexsort((self.plan_m[:, 0], self.row))
        return np.array([order[:-1], order[1:]])[:, np.diff(self.row[order]) == 0]

    @cached_property
    def steps_m(self) -> Floats:
        """(P, 2) along and across, from each tree to the next."""
        return self.plan_m[self.neighbours[1]] - self.plan_m[self.neighbours[0]]

    @cached_property
    def spacing_m(self) -> float:
        """The planting distance, which gaps do not stretch."""
        if not len(gaps_m := np.linalg.norm(self.steps_m, axis=1)):
            return USUAL_SPACING_M
        usual_m = max(np.quantile(gaps_m, 0.5, method="lower"), 0.2)
        single = np.abs(gaps_m / usual_m - 1) < 0.35
        return float(gaps_m[single].mean() if single.any() else usual_m)

    @cached_property
    def gaps_m(self) -> Floats:
        """(G, 2) places where a single tree is left out."""
        single = np.round(self.steps_m[:, 0] / self.spacing_m) == 2
        return self.xy_m[self.neighbours[:, single]].mean(axis=0)

    @cached_property
    def finder(self) -> KDTree:
        return KDTree(self.xy_m)

    def offsets_m(self, xy_m: Floats) -> tuple[Floats, Floats]:
        """Along and across from each of (M, 2) places to its K nearest trees, both (M, K)."""
        near = self.finder.query(xy_m, k=range(1, min(len(self.xy_m), 10) + 1))[1]
        offsets_m = self.plan_m[near] - (xy_m @ self.axes)[:, None]
        return offsets_m[..., 0], offsets_m[..., 1]

    def sides(self, xy_m: Floats, spacings: float = 3.5) -> Ints:
        """On how many sides (0, 1 or 2) a tree of the same row stands near each place."""
        along_m, across_m = self.offsets_m(xy_m)
        near = (np.abs(across_m) < IN_ROW_M) & (np.abs(along_m) < spacings * self.spacing_m)
        return (near & (along_m > 0)).any(axis=1).astype(int) + (near & (along_m < 0)).any(axis=1)

    def crowd(self, xy_m: Floats) -> Bools:
        """Whether each place is too near these trees for another to have been planted there."""
        along_m, across_m = self.offsets_m(xy_m)
        return (
            np.count_nonzero((np.abs(along_m) < 0.7 * self.spacing_m) & (np.abs(across_m) < CLOSEST_ROWS_M), axis=1) > 0
        )


def find_rows(xy_m: Floats) -> Rows:
    """Rows run the way that nearest neighbours mostly lie. They are followed tree by tree, so they may bend."""
    if len(xy_m) < 2:
        return Rows(xy_m, np.eye(2), np.zeros(len(xy_m), int))
    near = KDTree(xy_m).query(xy_m, k=range(2, min(len(xy_m), 9) + 1))[1]
    steps_m = xy_m[near] - xy_m[:, None]
    doubled = np.exp(2j * np.arctan2(steps_m[:, 0, 1], steps_m[:, 0, 0]))  # A step and its reverse then agree.
    agreeing = np.abs(doubled[:: len(doubled) // 100 + 1, None] - doubled) < 0.5
    axes = _axes(np.angle(doubled[agreeing[agreeing.sum(axis=1).argmax()]].sum()) / 2)

    along_m, across_m = np.abs(steps_m @ axes).transpose(2, 0, 1)
    start, rank = np.nonzero(across_m < np.minimum(IN_ROW_M + 0.15 * along_m, 1.1))
    links = coo_array((np.ones(len(start)), (start, near[start, rank])), shape=(len(xy_m),) * 2)
    stretch = connected_components(links, directed=False)[1]
    within_m = xy_m - group_means(xy_m, stretch)[stretch]
    axes = _axes(np.angle(np.square(within_m[:, 0] + 1j * within_m[:, 1]).sum()) / 2)
    return Rows(xy_m, axes, _join_stretches(xy_m @ axes, stretch))


def _axes(angle_rad: float) -> Floats:
    angle_rad = (angle_rad + np.pi / 4) % np.pi - np.pi / 4
    return np.array([[np.cos(angle_rad), -np.sin(angle_rad)], [np.sin(angle_rad), np.cos(angle_rad)]])


def _join_stretches(plan_m: Floats, stretch: Ints) -> Ints:
    """Stretches on one line are one row, however long the gap between them."""
    across_m = group_means(plan_m, stretch)[:, 1]
    order = np.argsort(across_m)
    row = np.empty_like(order)
    row[order] = np.cumsum(np.diff(across_m[order], prepend=across_m.min()) > IN_LINE_M)
    return row[stretch]
