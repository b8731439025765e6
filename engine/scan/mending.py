"""Bring ids into line with `part`, which is often all that a person corrects."""

from itertools import count

import numpy as np
from scipy.cluster.hierarchy import fclusterdata
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints, group_means, members
from engine.names import Part
from engine.scan.cloud import Labels

CELL_M = 0.01
FRUIT_RADIUS_M, FRUIT_WIDTH_M, FRUIT_GAP_M = 0.05, 0.11, 0.02
TRUNK_REACH_M, TRUNK_GAP_M = 0.3, 0.1
LEAST_TRUNK_M = 0.3
MOST_CELLS = 3000  # A larger lump is no bunch of fruit.


def mend(xyz_m: Floats, labels: Labels) -> Labels:
    """A point that is no longer fruit loses its fruit. New fruit and trunks join their neighbours, or get new ids."""
    fruit_id = np.where(labels.part == Part.FRUIT, labels.fruit_id, 0).astype(np.uint32)
    tree_id, fruit, trunk = labels.tree_id.copy(), labels.part == Part.FRUIT, labels.part == Part.TRUNK
    if (fruit_id[fruit] == 0).any():
        fruit_id[fruit] = _fruit_ids(xyz_m[fruit], fruit_id[fruit], int(labels.fruit_id.max()) + 1)
    if (tree_id[trunk] == 0).any():
        tree_id[trunk] = _trunk_ids(xyz_m[trunk], tree_id[trunk], int(labels.tree_id.max()) + 1)
    return Labels(labels.part, tree_id, fruit_id)


def _fruit_ids(xyz_m: Floats, ids: Ints, first_new: int) -> Ints:
    cells_m, cell, lumps = _lumps(xyz_m[ids == 0], FRUIT_GAP_M)
    piece = np.zeros(len(cells_m), int)  # from 1; touching fruit are parted by their size
    for lump in (lump for lump in lumps if 1 < len(lump) <= MOST_CELLS):
        piece[lump] = piece.max() + fclusterdata(cells_m[lump], FRUIT_WIDTH_M, "distance", method="complete")
    known, group = np.unique(ids[ids > 0], return_inverse=True)
    centres = KDTree(group_means(xyz_m[ids > 0], group))
    joined = np.append(known, 0)[centres.query(group_means(cells_m, piece), distance_upper_bound=FRUIT_RADIUS_M)[1]]
    ids[ids == 0] = (np.where(joined[piece] > 0, joined[piece], first_new - 1 + piece) * (piece > 0))[cell]
    return ids


def _trunk_ids(xyz_m: Floats, ids: Ints, first_new: int) -> Ints:
    flat_m = xyz_m * [1, 1, 0.2]  # A trunk goes on behind leaves.
    nearest = KDTree(flat_m[ids > 0]).query(flat_m[ids == 0], distance_upper_bound=TRUNK_REACH_M)[1]
    ids[ids == 0] = np.append(ids[ids > 0], 0)[nearest]
    cells_m, cell, lumps = _lumps(flat_m[ids == 0], TRUNK_GAP_M)
    new, numbers = np.zeros(len(cells_m), int), count(first_new)
    for lump in (lump for lump in lumps if np.ptp(cells_m[lump, 2]) >= 0.2 * LEAST_TRUNK_M):
        new[lump] = next(numbers)
    ids[ids == 0] = new[cell]
    return ids


def _lumps(xyz_m: Floats, gap_m: float) -> tuple[Floats, Ints, list[Ints]]:
    """The cells that the points fill, each point's cell, and the groups of cells with no wider gap in them."""
    size_m = max(CELL_M, gap_m / 4)
    cells, cell = np.unique(np.round(xyz_m / size_m), axis=0, return_inverse=True)
    pairs = KDTree(cells).query_pairs(gap_m / size_m, output_type="ndarray")
    lumps, lump = connected_components(coo_array((np.ones(len(pairs)), pairs.T), (len(cells),) * 2), directed=False)
    return cells * size_m, cell.ravel(), members(lump, lumps)
