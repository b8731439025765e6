"""Share the canopy out among the trees."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints, group_means
from engine.names import Part
from engine.sparse.keys import cell_keys

CROWN_PARTS = (Part.LEAF, Part.FRUIT, Part.TRUNK, Part.BRANCH)
CELL_M = 0.08
LINKS = 10  # from each cell
LONGEST_LINK_M = 0.5
WIDEST_CROWN_M = 3.0  # from its tree's place
TRUNK_COST, BRANCH_COST = 0.05, 0.5  # against 1 for leaves


class Crowns:
    """Each cell of canopy goes to the trunk that it reaches most cheaply, by short steps and along wood.

    Limbs pass into a neighbour's space, so the nearest trunk is often the wrong one.
    """

    def __init__(self, xyz_m: Floats, part: Ints, seeds_m: Floats, seed_tree: Ints, place_m: Floats) -> None:
        """From points spread over the canopy, points whose tree is known, and the (T, 2) places of the trees."""
        self._keys, cell = np.unique(cell_keys(xyz_m, CELL_M), return_inverse=True)
        cells_m = group_means(xyz_m, cell)
        tree = np.full(len(cells_m), -1)
        if len(cells_m) and len(seeds_m):
            trunk, branch = group_means(part[:, None] == [Part.TRUNK, Part.BRANCH], cell).T
            cost = np.select([trunk > 0.3, branch > 0], [TRUNK_COST, BRANCH_COST], 1.0)
            tree = _spread(cells_m, cost, seeds_m, seed_tree)
            tree[np.linalg.norm(cells_m[:, :2] - place_m[tree], axis=1) > WIDEST_CROWN_M] = -1
        self._tree, self._owned = tree, KDTree(cells_m[tree >= 0], balanced_tree=False)

    def owners(self, xyz_m: Floats) -> Ints:
        """The tree of each (N, 3) point; -1 if no crown is near."""
        keys = cell_keys(xyz_m, CELL_M)
        cell = np.searchsorted(self._keys, keys)
        tree = np.where(np.append(self._keys, -1)[cell] == keys, np.append(self._tree, -1)[cell], -1)
        rest = tree < 0
        near = self._owned.query(xyz_m[rest], distance_upper_bound=2 * LONGEST_LINK_M, workers=-1)[1]
        tree[rest] = np.append(self._tree[self._tree >= 0], -1)[near]
        return tree


def _spread(cells_m: Floats, cost: Floats, seeds_m: Floats, seed_tree: Ints) -> Ints:
    cells = KDTree(cells_m, balanced_tree=False)
    length_m, other = cells.query(cells_m, range(2, LINKS + 2), distance_upper_bound=LONGEST_LINK_M, workers=-1)
    linked = np.isfinite(length_m)
    start, end = np.nonzero(linked)[0], other[linked]
    # Squared, so that one leap over a gap costs more than many steps along a limb.
    links = coo_array((length_m[linked] ** 2 * (cost[start] + cost[end]), (start, end)), shape=(cells.n, cells.n))
    tree = np.full(cells.n, -1)
    tree[cells.query(seeds_m, workers=-1)[1]] = seed_tree
    source = dijkstra(
        links, directed=False, indices=np.flatnonzero(tree >= 0), return_predecessors=True, min_only=True
    )[2]
    return np.where(source >= 0, tree[np.maximum(source, 0)], -1)
