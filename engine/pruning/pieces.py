"""Slice the wood outside the trunks into short pieces, and join those into a forest."""

import heapq
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Bools, Floats, Ints, group_means, unit
from engine.pruning.web import Web

STEP_M = 0.04
LEAST_CELLS = 3  # in an island of wood; fewer are stray points
LONGEST_GAP_M = 0.45
NEIGHBOURS = 8
# The costs of a join. A right-angled turn costs 1.
GAP_M = 0.15  # a gap this long costs 1 too
LEAP, ASKEW, SWELL = 0.12, 0.5, 0.4  # any gap; meeting the next piece side-on; doubling in girth
DEAREST = 4.0


@dataclass(frozen=True, eq=False)
class Pieces:
    """P pieces, and the J joins that could be made from each, in order of their first piece."""

    xyz_m: Floats  # (P, 3)
    tangent: Floats  # (P, 3)
    cells: Ints  # (P,)
    of_cell: Ints  # (C,); -1 on a trunk, and for stray points
    first_join: Ints  # (P + 1,)
    joins: list[tuple[int, float, float, float, float]]  # the other piece, the cost less the turn, and the direction


def slice_wood(web: Web, on_trunk: Bools) -> Pieces:
    """A piece is wood that hangs together, and is about equally far from a trunk by way of the wood."""
    level_m = web.reach(np.flatnonzero(on_trunk))[0]
    island = web.islands(web.touching)
    kept = ~on_trunk & np.isfinite(level_m) & (np.bincount(island)[island] >= LEAST_CELLS)
    level_m = np.where(kept, level_m, 0)
    band = level_m // max(STEP_M, 1.5 * web.touch_m)
    linked = web.touching & kept[web.start] & kept[web.end]
    of_cell = np.full(len(kept), -1)
    of_cell[kept] = np.unique(web.islands(linked & (band[web.start] == band[web.end]))[kept], return_inverse=True)[1]
    piece, cells = of_cell[kept], np.bincount(of_cell[kept])
    xyz_m = group_means(web.xyz_m[kept], piece)
    rise_m = level_m[kept, None] - group_means(level_m[kept, None], piece)[piece]
    tangent = unit(group_means((web.xyz_m[kept] - xyz_m[piece]) * rise_m, piece))

    start, end, touch = _joins(xyz_m, of_cell[web.start[linked]], of_cell[web.end[linked]])
    step_m = xyz_m[end] - xyz_m[start]
    direction, gap_m = unit(step_m), np.maximum(np.linalg.norm(step_m, axis=1) - STEP_M, 0)
    cost = np.where(touch, 0.2 * gap_m / GAP_M, LEAP + gap_m / GAP_M)
    cost += ASKEW * (1 - np.abs((direction * tangent[end]).sum(axis=1))) * (cells[end] > 2)
    joins = list(zip(end.tolist(), cost.tolist(), *direction.T.tolist(), strict=True))
    return Pieces(xyz_m, tangent, cells, of_cell, np.searchsorted(start, np.arange(len(cells) + 1)), joins)


def _joins(xyz_m: Floats, start: Ints, end: Ints) -> tuple[Ints, Ints, Bools]:
    """Both ways between pieces that touch or are near, and whether they touch."""
    count = max(len(xyz_m), 1)
    distance_m, other = KDTree(xyz_m).query(xyz_m, range(2, NEIGHBOURS + 2), distance_upper_bound=LONGEST_GAP_M)
    one, other = np.nonzero(np.isfinite(distance_m))[0], other[np.isfinite(distance_m)]
    start, end = start[start != end], end[start != end]
    touching = np.append(start * count + end, end * count + start)
    keys = np.unique(np.concatenate([touching, one * count + other, other * count + one]))
    return keys // count, keys % count, np.isin(keys, touching)


def join_pieces(pieces: Pieces, start_cost: Floats, outward: Floats) -> tuple[Ints, Ints]:
    """Grow out from the trunks, always by the cheapest join, so that a limb runs straight on through a crossing.

    Args:
        start_cost: (P,) of joining each piece to a trunk.
        outward: (P, 3) its heading if it is so joined.

    Returns:
        The pieces reached, parents first, and each piece's parent (-1 for a trunk).
    """
    first, cells, joins = pieces.first_join.tolist(), pieces.cells.tolist(), pieces.joins
    queue: list[tuple[float, int, int, float, float, float, float]] = [
        (float(start_cost[piece]), piece, -1, x, y, z, cells[piece])
        for piece, (x, y, z) in enumerate(outward.tolist())
        if start_cost[piece] < DEAREST
    ]
    heapq.heapify(queue)
    parent, best, order = [-2] * len(cells), [DEAREST] * len(cells), []
    while queue:
        _, piece, before, x, y, z, girth = heapq.heappop(queue)
        if parent[piece] != -2:
            continue
        parent[piece], size = before, (x * x + y * y + z * z) ** 0.5 + 1e-9
        order.append(piece)
        x, y, z = x / size, y / size, z / size
        for after, cost, dx, dy, dz in joins[first[piece] : first[piece + 1]]:
            if parent[after] == -2 and (price := cost + 1 - (x * dx + y * dy + z * dz)) < best[after]:
                price += SWELL * min(max(cells[after] / girth - 1.3, 0), 2)
                if price < best[after]:
                    best[after] = price
                    heapq.heappush(queue, (price, after, piece, x + dx, y + dy, z + dz, (girth + cells[after]) / 2))
    return np.array(order, int), np.array(parent, int)
