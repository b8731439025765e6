"""Farthest-point sampling and nearest neighbours on the CPU. They give indices, so no gradient passes through them."""

import numpy as np
from numba import njit

from engine.arrays import Floats, Ints

LEAF = 32  # points in a bucket of the tree


@njit(cache=True, nogil=True)
def build_tree(xyz: Floats) -> tuple[Ints, Floats, Floats, Ints]:
    """A balanced k-d tree laid out as a heap, with node 1 as its root.

    Returns the points' order, their (3, N) coordinates in that order, each node's (2, 3) box and its span of points.
    """
    leaves = 1
    while leaves * LEAF < len(xyz):
        leaves *= 2
    order, points = np.arange(len(xyz)), xyz.T.copy()
    box, span = np.empty((2 * leaves, 2, 3), np.float32), np.empty((2 * leaves, 2), np.int64)
    span[1, 0], span[1, 1] = 0, len(xyz)
    for node in range(1, 2 * leaves):
        start, stop = span[node]
        widest = 0
        for axis in range(3):
            low = high = points[axis, start]
            for i in range(start, stop):
                low, high = min(low, points[axis, i]), max(high, points[axis, i])
            box[node, 0, axis], box[node, 1, axis] = low, high
            if high - low > box[node, 1, widest] - box[node, 0, widest]:
                widest = axis
        if node < leaves:
            middle = (start + stop) // 2
            _partition(points, order, widest, start, stop - 1, middle)
            span[2 * node, 0], span[2 * node, 1] = start, middle
            span[2 * node + 1, 0], span[2 * node + 1, 1] = middle, stop
    return order, points, box, span


@njit(nogil=True)
def _partition(points: Floats, order: Ints, axis: int, low: int, high: int, middle: int) -> None:
    while low < high:
        pivot, i, j = points[axis, middle], low, high
        while i <= j:
            while points[axis, i] < pivot:
                i += 1
            while points[axis, j] > pivot:
                j -= 1
            if i <= j:
                order[i], order[j] = order[j], order[i]
                for other in range(3):
                    points[other, i], points[other, j] = points[other, j], points[other, i]
                i, j = i + 1, j - 1
        low, high = i if j < middle else low, j if middle < i else high


@njit(inline="always")
def _to_box(box: Floats, node: int, x: float, y: float, z: float) -> float:
    dx = max(box[node, 0, 0] - x, x - box[node, 1, 0], np.float32(0))
    dy = max(box[node, 0, 1] - y, y - box[node, 1, 1], np.float32(0))
    dz = max(box[node, 0, 2] - z, z - box[node, 1, 2], np.float32(0))
    return float(dx * dx + dy * dy + dz * dz)


@njit(inline="always")
def _to_point(points: Floats, i: int, x: float, y: float, z: float) -> float:
    dx, dy, dz = points[0, i] - x, points[1, i] - y, points[2, i] - z
    return float(dx * dx + dy * dy + dz * dz)


@njit(cache=True, nogil=True)
def farthest(order: Ints, points: Floats, box: Floats, span: Ints, count: int) -> Ints:
    """Exact farthest-point sampling from point 0. A new sample visits only the nodes that it can bring nearer."""
    gap, node_gap = np.full(len(order), np.inf, np.float32), np.full(len(box), np.inf, np.float32)
    node_best, stack, chosen = span[:, 0].copy(), np.empty(64, np.int64), np.empty(count, np.int64)
    leaves, newest = len(box) // 2, int(np.argmin(order))
    for sample in range(count):
        chosen[sample] = order[newest]
        x, y, z = points[0, newest], points[1, newest], points[2, newest]
        stack[0], depth = 1, 1
        while depth:
            depth -= 1
            node = stack[depth]
            if node < 0:  # Its children are done.
                child = -2 * node + (node_gap[1 - 2 * node] > node_gap[-2 * node])
                node_gap[-node], node_best[-node] = node_gap[child], node_best[child]
            elif _to_box(box, node, x, y, z) >= node_gap[node]:
                continue
            elif node < leaves:
                stack[depth], stack[depth + 1], stack[depth + 2] = -node, 2 * node, 2 * node + 1
                depth += 3
            else:
                best, widest = 0, np.float32(-1)
                for i in range(span[node, 0], span[node, 1]):
                    gap[i] = min(gap[i], _to_point(points, i, x, y, z))
                    if gap[i] > widest:
                        best, widest = i, gap[i]
                node_gap[node], node_best[node] = widest, best
        newest = node_best[1]
    return chosen


@njit(cache=True, nogil=True)
def nearest(order: Ints, points: Floats, box: Floats, span: Ints, queries: Floats, k: int) -> Ints:
    """(M, k) exact nearest points, nearest first. Where there are fewer than k, the nearest fills the rest."""
    found, gaps = np.empty((len(queries), k), np.int64), np.empty(k)
    stack, stack_gap, leaves = np.empty(64, np.int64), np.empty(64), len(box) // 2
    for query in range(len(queries)):
        x, y, z = queries[query, 0], queries[query, 1], queries[query, 2]
        gaps[:] = np.inf
        stack[0], stack_gap[0], depth = 1, 0.0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            if stack_gap[depth] >= gaps[k - 1]:
                continue
            if node < leaves:
                left, right = _to_box(box, 2 * node, x, y, z), _to_box(box, 2 * node + 1, x, y, z)
                stack[depth], stack_gap[depth] = 2 * node + (left <= right), max(left, right)
                stack[depth + 1], stack_gap[depth + 1] = 2 * node + (left > right), min(left, right)
                depth += 2
                continue
            for i in range(span[node, 0], span[node, 1]):
                gap, place = _to_point(points, i, x, y, z), k - 1
                if gap < gaps[place]:
                    while place and gaps[place - 1] > gap:
                        gaps[place], found[query, place] = gaps[place - 1], found[query, place - 1]
                        place -= 1
                    gaps[place], found[query, place] = gap, order[i]
        for place in range(len(order), k):
            found[query, place] = found[query, 0]
    return found
