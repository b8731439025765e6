"""Split a tree of traced nodes into a trunk and whole branches."""

from heapq import heappop, heappush

import cv2
import numpy as np

from engine.arrays import Floats, Ints, unit
from engine.pruning.flat import Branch
from engine.pruning.lines import distances_m, smoothed, summed_from_root

SHORTEST_PX = 10  # beyond its bearer's bark; less is a spur, or a flaw of the mask
SLENDEREST = 3  # A branch is at least this many times as long as it is wide.
MOST_GAP = 0.3  # times the wood that it would join on
LEADER_DEG = 35


def split_into_branches(
    place_px: Floats, radius_px: Floats, parent: Ints, gap_px: Floats, on_trunk: int
) -> list[Branch]:
    """The first `on_trunk` nodes are the trunk's. At each fork a branch carries on into the stoutest, longest arm."""
    children, bulk = _forks(place_px, radius_px, parent, gap_px)

    def onwards(node: int) -> list[int]:
        path = [node]
        while children[path[-1]]:
            path.append(children[path[-1]][0])
        return path

    trunk = list(range(on_trunk))
    # The leader's thin top looks like any shoot, and must not be cut as a steep one.
    heading = unit(place_px[on_trunk - 1] - place_px[max(on_trunk - 8, 0)])
    for top in sorted((child for node in trunk[-3:] for child in children[node]), key=lambda child: -bulk[child]):
        if unit(place_px[onwards(top)[:8][-1]] - place_px[on_trunk - 1]) @ heading > np.cos(np.radians(LEADER_DEG)):
            trunk += onwards(top)
            break

    column, row = place_px.round().astype(int).T
    owner = np.full((row.max() + 1, column.max() + 1), -1, np.int32)
    branches: list[Branch] = []
    waiting = [(0.0, trunk, -1)]
    while waiting:  # The stoutest come first, so a second line along the same wood is dropped.
        _, path, bearer = heappop(waiting)
        along = owner[row[path], column[path]]
        shared = int(np.append(along < 0, True).argmax())
        own, bearer = path[shared:], int(along[shared - 1]) if shared else bearer
        if own and (branch := _branch(place_px, radius_px, own, parent[own[0]], bearer)):
            bearer = len(branches)
            branches.append(branch)
            drawn = cv2.polylines(
                np.zeros(owner.shape, np.uint8), [branch.line_px.round().astype(np.int32)], False, 1, 4
            )
            np.copyto(owner, bearer, where=drawn.view(bool) & (owner < 0))
        for child in {child for node in path for child in children[node]} - set(path):
            heappush(waiting, (-bulk[child], onwards(child), bearer))
    return branches


def _forks(place_px: Floats, radius_px: Floats, parent: Ints, gap_px: Floats) -> tuple[list[list[int]], Floats]:
    """Each node's children, stoutest first, and the length times radius of the wood that carries on from it."""
    borne_px = np.linalg.norm(place_px - place_px[parent], axis=1) * (parent >= 0) - gap_px
    bulk = borne_px * radius_px
    children: list[list[int]] = [[] for _ in parent]
    for node in np.argsort(-summed_from_root(np.ones(len(parent)), parent), kind="stable").tolist():
        if children[node]:
            children[node].sort(key=lambda child: -bulk[child])
            bulk[node] += bulk[children[node][0]]
            borne_px[node] += borne_px[children[node]].sum()
        if parent[node] >= 0 and gap_px[node] <= MOST_GAP * borne_px[node]:
            children[parent[node]].append(node)
    return children, bulk


def _branch(place_px: Floats, radius_px: Floats, path: list[int], base: int, bearer: int) -> Branch | None:
    if bearer < 0:
        return Branch(place_px[path], 2 * radius_px[path], -1)
    line_px, width_px = smoothed(place_px[[base, *path]]), 2 * radius_px[[path[0], *path]]
    clear_px = distances_m(line_px) - radius_px[base]
    if clear_px[-1] < max(SHORTEST_PX, SLENDEREST * np.median(width_px)):
        return None
    # Near the fork, a branch's width is blurred with its bearer's.
    widest_px = np.median(width_px[clear_px >= min(SHORTEST_PX, clear_px[-1])][:6])
    return Branch(line_px, np.minimum(width_px, 1.15 * widest_px), bearer)
