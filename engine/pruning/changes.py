"""Lay a tree's two scans over each other, and find the wood that has gone."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from engine.arrays import Bools, Floats, group_means
from engine.pruning.tree import Tree

NEAR_M = 0.022  # wood this near a node's bark shows that it is still there
STUB_M, STRETCH_M = 0.09, 0.35  # a cut may leave the first; the second, just beyond it, decides
GONE_SHARE = 0.7
LEAST_MM, LEAST_M = 7.0, 0.25  # smaller shoots come and go from scan to scan, so only planned cuts are judged there
LEAST_TIP_MM = 9.0  # the same, for shortening
LEAST_NODES = 3  # gone, to show a cut
SPLINTER_NODES, SPLINTER_M = 14, 0.1  # at most so large, and so near the larger cut
LEAF_M = 0.08  # leaves this near may hide wood
LEAST_MATCH = 0.3  # of the nodes; fewer, and the scans do not show the same tree


@dataclass(frozen=True, eq=False)
class Change:
    """For the N nodes of the earlier tree."""

    present: Bools
    standing: Bools  # on a limb that is still there, or a shoot of one: its gaps show what the later scan misses
    hidden: Bools  # absent, but with leaves there, or above all that the later scan shows

    @property
    def matched(self) -> bool:
        return bool(self.present.mean() >= LEAST_MATCH)


def align(before: Tree, after: Tree) -> Floats:
    """The earlier nodes in the later scan's frame: the best of a ring of turns about the trunk, then closest points."""
    seen = KDTree(after.around_m)
    node_m = before.node_m - _waist_m(before)
    some_m = node_m[:: len(node_m) // 300 + 1]
    turns = Rotation.from_rotvec(np.outer(np.radians(np.arange(0, 360, 6)), [0, 0, 1])).as_matrix()
    trials_m = some_m @ turns + _waist_m(after)
    misfit = np.minimum(seen.query(trials_m, distance_upper_bound=0.1)[0], 0.1).mean(axis=1)
    node_m = node_m @ turns[misfit.argmin()] + _waist_m(after)
    for reach_m in np.repeat([0.15, 0.08, 0.04, 0.025], 4):
        distance_m, near = seen.query(node_m, distance_upper_bound=reach_m)
        if (paired := np.isfinite(distance_m)).sum() < 10:
            break
        from_m, to_m = node_m[paired], seen.data[near[paired]]
        left, _, right = np.linalg.svd((from_m - from_m.mean(axis=0)).T @ (to_m - to_m.mean(axis=0)))
        left[:, 2] *= np.linalg.det(left @ right)  # A turn, never a mirror.
        node_m = (node_m - from_m.mean(axis=0)) @ left @ right + to_m.mean(axis=0)
    return node_m


def _waist_m(tree: Tree) -> Floats:
    """The trunk a little way up, where grass does not hide it."""
    trunk_m = tree.polylines()[0]
    height_m = np.maximum.accumulate(trunk_m[:, 2])
    return np.array([np.interp(np.nan_to_num(tree.soil_m, nan=height_m[0]) + 0.3, height_m, c) for c in trunk_m.T])


def compare(before: Tree, after: Tree) -> Change:
    node_m = align(before, after)
    near_m = NEAR_M + before.node_diameter_mm / 2000 + max(before.noise_mm, after.noise_mm) / 1000
    present = KDTree(after.around_m).query(node_m)[0] < near_m
    leaves_m = after.spot_m[(after.leaf_area_m2 > 0) & after.in_leaf]
    # A topped leader cannot be told from a scan that stops short, unless other wood shows above it.
    too_high = (before.node_limb == 0) & (node_m[:, 2] > after.around_m[:, 2].max())
    standing = (group_means(present[:, None], before.node_limb)[:, 0] > 0.35)[before.node_limb]
    standing |= standing[before.node_parent[before.first_node[before.node_limb]]] & (before.order[before.node_limb] > 1)
    return Change(present, standing, ~present & (too_high | (KDTree(leaves_m).query(node_m)[0] < LEAF_M)))


def fate(tree: Tree, change: Change, limb: int, from_m: float = 0.0) -> str:
    """Whether a limb, from so far along it, is "gone", "there", or "unseen" by the second scan."""
    nodes = np.arange(*tree.first_node[limb : limb + 2])
    start_m = max(from_m, tree.collar_m[limb]) + min(STUB_M, (tree.length_m[limb] - from_m) / 2)
    rest = nodes[tree.along_m[nodes] >= min(start_m, tree.length_m[limb])]
    stretch = rest[tree.along_m[rest] <= tree.along_m[rest[0]] + STRETCH_M]
    absent = 1 - change.present[stretch].mean()
    # Wood that still hangs beyond a gap must hang on something.
    if absent < GONE_SHARE or (absent < 0.95 and change.present[rest].mean() > 0.6):
        return "there"
    if change.present[rest].mean() > 0.75 or change.hidden[stretch].mean() > 0.4:
        return "unseen"
    # The scan must show the place of the cut, the wood round about, and most other wood that is as thin.
    others = np.flatnonzero(~tree.beyond(nodes[np.searchsorted(tree.along_m[nodes[:-1]], from_m)]))
    away_m = np.linalg.norm(tree.node_m[others] - tree.node_m[stretch].mean(axis=0), axis=1)
    peers = others[change.standing[others]]
    unlike_mm = np.abs(tree.node_diameter_mm[peers] - np.median(tree.node_diameter_mm[stretch]))
    place_m = tree.node_m[nodes[np.searchsorted(tree.along_m[nodes], from_m, "right") - 1]]
    place = others[np.linalg.norm(tree.node_m[others] - place_m, axis=1) < 0.15]
    witnesses = (place, 0.3), (others[np.argsort(away_m)[:60]], 0.25), (peers[np.argsort(unlike_mm)[:150]], 0.65)
    return "gone" if all(change.present[some].sum() >= least * len(some) for some, least in witnesses) else "unseen"


def find_cuts(tree: Tree, change: Change) -> list[int]:
    """The first node of each piece of wood that was cut off; none is beyond another."""
    cuts, taken = [], np.zeros(len(tree.node_m), bool)
    large = (tree.order == 1) | ((tree.diameter_mm >= LEAST_MM) & (tree.length_m >= LEAST_M))
    for limb in np.flatnonzero(large | (tree.order == 0)).tolist():
        first, stop = tree.first_node[limb : limb + 2].tolist()
        if taken[first]:
            continue
        if limb and fate(tree, change, limb) == "gone":
            node = first
        else:
            node = first + 1 + int(np.flatnonzero(np.append(True, change.present[first + 1 : stop]))[-1])
            if node == stop or tree.node_diameter_mm[node] < LEAST_TIP_MM:
                continue
            along_m = tree.along_m[node - 1]
            if tree.length_m[limb] - along_m < LEAST_M or fate(tree, change, limb, along_m) != "gone":
                continue
        cuts.append(node)
        taken |= tree.beyond(node)
    return _without_splinters(tree, change, cuts)


def _without_splinters(tree: Tree, change: Change, cuts: list[int]) -> list[int]:
    """Where limbs touch, a skeleton may give a part of one to the other. That part goes with it, and is no cut."""
    gone_m = {node: tree.node_m[tree.beyond(node) & ~change.present] for node in cuts}
    whole = [node for node in cuts if tree.order[tree.node_limb[node]] == 1 and not tree.along_m[node]]
    kept = [node for node in whole if len(gone_m[node]) >= LEAST_NODES]
    for node in sorted(set(cuts) - set(whole), key=lambda node: -len(gone_m[node])):
        larger_m = [gone_m[other] for other in kept if len(gone_m[other]) > 2 * len(gone_m[node])]
        apart_m = KDTree(np.vstack([np.zeros((0, 3)), *larger_m])).query(gone_m[node][:3])[0]
        if len(gone_m[node]) >= LEAST_NODES + 1 and (apart_m.min() > SPLINTER_M or len(gone_m[node]) > SPLINTER_NODES):
            kept.append(node)
    return sorted(kept)
