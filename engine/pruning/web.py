"""Wood points, thinned and linked to their neighbours."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from engine.arrays import Bools, Floats, Ints, group_means
from engine.sparse.keys import cell_keys, first_in_each_cell

CELL_M = 0.01
LINKS = 8  # from each cell
LEAST_TOUCH_M = 0.022  # cells this close are on one piece of wood; further in a sparse scan
BRIDGE_CELLS_M = (0.03, 0.09, 0.25)  # ever coarser links, so that no gap of under a metre parts the web
GAP_M = 0.02  # a link this long costs twice its length


@dataclass(frozen=True, eq=False)
class Web:
    """C cells and E links."""

    xyz_m: Floats  # (C, 3)
    of_point: Ints  # (N,)
    start: Ints  # (E,)
    end: Ints  # (E,)
    length_m: Floats  # (E,)
    touch_m: float

    @property
    def touching(self) -> Bools:
        return self.length_m <= self.touch_m

    def reach(self, sources: Ints, toll: Floats | float = 1.0) -> tuple[Floats, Ints, Ints]:
        """Each cell's cost from the nearest source, the cell before it on the way, and that source. A toll is (E,)."""
        cost = toll * self.length_m * np.where(self.touching, 1, 1 + self.length_m / GAP_M) + 1e-9
        links = coo_array((cost, (self.start, self.end)), shape=(len(self.xyz_m),) * 2)
        return dijkstra(links, directed=False, indices=sources, return_predecessors=True, min_only=True)

    def islands(self, kept: Bools) -> Ints:
        """A number for each group of cells that the kept links join."""
        links = coo_array((kept[kept], (self.start[kept], self.end[kept])), shape=(len(self.xyz_m),) * 2)
        return connected_components(links, directed=False)[1]


def weave(points_m: Floats, cell_m: float = CELL_M) -> Web:
    of_point = np.unique(cell_keys(points_m, cell_m), return_inverse=True)[1]
    xyz_m = group_means(points_m, of_point)
    start, end, length_m = _links(xyz_m, np.arange(len(xyz_m)), 6 * cell_m)
    nearest_m = length_m[np.diff(start, prepend=-1) > 0]
    touch_m = max(LEAST_TOUCH_M, 2.8 * float(np.median(nearest_m))) if len(nearest_m) else LEAST_TOUCH_M
    links = [(start, end, length_m)]
    for coarse_m in (coarse_m for coarse_m in BRIDGE_CELLS_M if coarse_m > 2 * cell_m):
        start, end, length_m = _links(xyz_m, first_in_each_cell(xyz_m, coarse_m), 4 * coarse_m)
        far = length_m > max(touch_m, coarse_m)
        links.append((start[far], end[far], length_m[far]))
    start, end, length_m = map(np.concatenate, zip(*links, strict=True))
    return Web(xyz_m, of_point, start, end, length_m, touch_m)


def _links(xyz_m: Floats, rows: Ints, reach_m: float) -> tuple[Ints, Ints, Floats]:
    length_m, other = KDTree(xyz_m[rows], 16, balanced_tree=False).query(
        xyz_m[rows], range(2, LINKS + 2), distance_upper_bound=reach_m
    )
    linked = np.isfinite(length_m)
    return rows[np.nonzero(linked)[0]], rows[other[linked]], length_m[linked]
