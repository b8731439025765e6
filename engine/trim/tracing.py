"""Follow the segmenter's maps from every twig to the trunk."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from skimage.morphology import skeletonize

from engine.arrays import Bools, Floats, Ints, unit
from engine.pruning.flat import Branch
from engine.pruning.lines import distances_m, smoothed, summed_from_root
from engine.trim.branching import split_into_branches
from engine.trim.predict import Maps

LEAST_CHANCE = 0.45
TRUNK_CHANCE = 0.45
STEP_PX = 4  # between nodes
PROBES_PX = (10, 16, 24, 36, 54, 80)  # how far ahead a node looks for wood, across a gap or a crossing


def trace(maps: Maps) -> list[Branch]:
    """The trunk, then each branch after its bearer. Empty if there is no trunk."""
    wood = maps.wood > LEAST_CHANCE
    stem = cv2.medianBlur((wood & (maps.trunk > TRUNK_CHANCE)).astype(np.uint8), 3) > 0
    if len(trunk_px := _trunk(maps, stem)) < 2:
        return []
    # Where the trunk is lost in shade or clutter, it is as thick as above and below.
    seen = np.flatnonzero(values_at(stem, trunk_px))
    if not len(seen):
        return []
    radius_px = np.interp(np.arange(len(trunk_px)), seen, values_at(maps.radius_px, trunk_px[seen]))
    radius_px = median_filter(radius_px, 21, mode="nearest")
    twigs_px = _nodes(wood)
    apart_px, nearest = KDTree(trunk_px).query(twigs_px)
    bark_px = radius_px[nearest] * np.where(values_at(stem, twigs_px), 2.5, 1) + 1.5
    place_px = np.vstack([trunk_px, twigs_px[apart_px > bark_px]])
    parent, gap_px = _parents(maps, place_px, len(trunk_px))
    radius_px = np.append(radius_px, values_at(maps.radius_px, place_px[len(trunk_px) :]))
    return split_into_branches(place_px, radius_px, parent, gap_px, len(trunk_px))


def values_at(values: NDArray[Any], place_px: Floats) -> NDArray[Any]:
    column, row = np.moveaxis(np.rint(place_px).astype(int), -1, 0)
    return values[row, column]


def _nodes(mask: Bools) -> Floats:
    """(N, 2) columns and rows on the mask's centre lines, about STEP_PX apart."""
    line_px = np.argwhere(skeletonize(mask))[:, ::-1]
    return line_px[np.unique(line_px // STEP_PX @ [1, mask.shape[1]], return_index=True)[1]].astype(float)


def _trunk(maps: Maps, stem: Bools) -> Floats:
    """The line that takes in most trunk for the least gap, from its foot."""
    place_px = _nodes(stem)
    if len(place_px) < 3:
        return place_px[:0]
    near = KDTree(place_px)
    pairs = near.query_pairs(len(stem) / 2.5, output_type="ndarray").T
    across_px, down_px = np.abs(place_px[pairs[0]] - place_px[pairs[1]]).T
    pairs = pairs[:, (across_px < down_px / 4) | (np.hypot(across_px, down_px) < len(stem) / 8)]  # not to a neighbour
    length_px = np.linalg.norm(place_px[pairs[0]] - place_px[pairs[1]], axis=1)
    graph = csr_array((length_px**1.5, tuple(pairs)), shape=(len(place_px),) * 2)
    start, parent = int(near.query_ball_point(place_px, len(stem) / 5, return_length=True).argmax()), np.zeros(0, int)
    for _ in range(2):  # The far end from anywhere is one end of the trunk, and the far end from there is the other.
        parent = np.maximum(dijkstra(graph, directed=False, indices=start, return_predecessors=True)[1], -1)
        step_px = np.linalg.norm(place_px - place_px[parent], axis=1) * (parent >= 0)
        hidden = values_at(maps.leaf, (place_px + place_px[parent]) / 2) > 0.3
        start = int(
            summed_from_root(np.where(step_px < 3 * STEP_PX, step_px, -0.4 * step_px * ~hidden), parent).argmax()
        )
    path = [start]
    while parent[path[-1]] >= 0:
        path.append(parent[path[-1]])
    line_px = place_px[path]
    if (np.diff(line_px, axis=0) * (values_at(maps.way, line_px[1:]) + np.array([0, 0.5]))).sum() > 0:
        line_px = line_px[::-1]
    along_px = distances_m(line_px)
    even_px = np.arange(0, along_px[-1] + 1e-6, STEP_PX)
    return smoothed(np.column_stack([np.interp(even_px, along_px, axis) for axis in line_px.T]), 3)


def _parents(maps: Maps, place_px: Floats, on_trunk: int) -> tuple[Ints, Floats]:
    """Each node's next on its cheapest way to the trunk (-1 for none), and how much of that step shows no wood.

    Length costs little. Leaving the wood, turning, and going against the predicted way cost much, so that a branch
    keeps its own course through a crossing.
    """
    way, near = values_at(maps.way, place_px), KDTree(place_px)
    heading, twigs = unit(way), np.arange(on_trunk, len(place_px))
    ahead_px = place_px[twigs, None] + heading[twigs, None] * np.array(PROBES_PX)[:, None]
    others = np.hstack([near.query(place_px[twigs], 9)[1], near.query(ahead_px, 2)[1].reshape(-1, 2 * len(PROBES_PX))])
    a, b = np.divmod(np.unique(twigs[:, None] * (len(place_px) + 1) + others), len(place_px) + 1)
    a, b = (ends[(a != b) & (b < len(place_px))] for ends in (a, b))
    step_px = place_px[b] - place_px[a]
    length_px = np.linalg.norm(step_px, axis=1) + 1e-6
    between_px = place_px[a, None] + step_px[:, None] * np.linspace(0.05, 0.95, 8)[:, None]
    covered = values_at(maps.wood, between_px) / LEAST_CHANCE + 0.8 * values_at(maps.leaf, between_px)
    gap_px = length_px * np.maximum(1 - covered, 0).mean(axis=1)
    astray = np.linalg.norm(way[a], axis=1) - (way[a] * step_px).sum(axis=1) / length_px
    turn = np.where(b < on_trunk, 0, 1 - (heading[a] * heading[b]).sum(axis=1))
    cost = length_px * (0.1 + 0.012 * length_px + 1.5 * astray) + 1.2 * gap_px + 6 * turn
    graph = csr_array((cost, (b, a)), shape=(len(place_px),) * 2)
    parent = np.maximum(dijkstra(graph, indices=np.arange(on_trunk), min_only=True, return_predecessors=True)[1], -1)
    gaps_px = np.zeros(len(place_px))
    gaps_px[a[parent[a] == b]] = gap_px[parent[a] == b]
    return parent, gaps_px
