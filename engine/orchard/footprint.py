"""What a scan shows over each 10 cm of ground. It tells a felled tree from one that was not scanned."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Bools, Floats, Ints
from engine.orchard.rows import Rows

CELL_M = SLICE_M = 0.1
CELL = np.dtype([("xy_m", "f8", 2), ("ground", "?"), ("tree", "u4"), ("pole", "u4")])  # The last two: a bit a slice.
COLUMN_M, AROUND_M = 0.17, 0.35
FOOT, LEAST_FOOT = 0b11110, 3  # the slices from 10 to 50 cm, under most limbs; and how many of them a trunk fills
POST_SLICES = 12  # Wires fill about six.


@dataclass(frozen=True, eq=False)
class Footprint:
    cells: np.ndarray  # of CELL

    @cached_property
    def _finder(self) -> KDTree:
        return KDTree(self.cells["xy_m"])

    def _slices(self, name: str, xy_m: Floats) -> Ints:
        near = self._finder.query(xy_m, k=12, distance_upper_bound=COLUMN_M)[1]
        return np.bitwise_or.reduce(np.append(self.cells[name], np.uint32(0))[near], axis=1)

    def shows_ground(self, xy_m: Floats) -> Bools:
        """All round each place, so not at the scan's edge."""
        near = self._finder.query(xy_m, k=50, distance_upper_bound=AROUND_M)[1]
        return np.append(self.cells["ground"], False)[near].sum(axis=1) > 0.65 * np.pi * (AROUND_M / CELL_M) ** 2

    def lacks_tree(self, xy_m: Floats, trees_m: Floats) -> Bools:
        """Against the trees that were found. In a hedge the neighbours close a gap, and only the missing foot tells."""
        column, usual = self._slices("tree", xy_m), self._slices("tree", trees_m)
        feet_show = np.quantile(np.bitwise_count(usual & FOOT), 0.2) >= LEAST_FOOT
        # A thin trunk that was missed has often been taken for a stake.
        no_foot = feet_show & (np.bitwise_count((column | self._slices("pole", xy_m)) & FOOT) < LEAST_FOOT)
        return no_foot | (np.bitwise_count(column) < 0.35 * np.median(np.bitwise_count(usual)))

    def verdicts(self, xy_m: Floats, seen: Rows) -> tuple[Bools, Bools]:
        """Of known trees that the scan did not find: which are gone, and which still stand among those well seen."""
        if not len(seen.xy_m) or not self.cells["tree"].any():
            return np.zeros(len(xy_m), bool), np.zeros(len(xy_m), bool)
        between, lacking = seen.sides(xy_m) == 2, self.lacks_tree(xy_m, seen.xy_m)
        in_view = between | ((seen.sides(xy_m, spacings=12) > 0) & self.shows_ground(xy_m))
        return in_view & lacking, between & ~lacking

    def posts_m(self, trunks_m: Floats) -> Floats:
        """(P, 2) places of the trellis's posts. A stake stands at a trunk, and says nothing new."""
        poles_m = self.cells["xy_m"][np.bitwise_count(self.cells["pole"]) >= POST_SLICES // 3]
        tall_m = poles_m[np.bitwise_count(self._slices("pole", poles_m)) >= POST_SLICES]
        groups = {tuple(near) for near in KDTree(tall_m).query_ball_point(tall_m, 0.4, return_sorted=True)}
        posts_m = np.array([tall_m[list(near)].mean(axis=0) for near in sorted(groups)]).reshape(-1, 2)
        return posts_m[KDTree(trunks_m).query(posts_m)[0] > 0.2]
