"""Find the limbs that break each rule, and those that may never be cut."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Bools, Floats, unit
from engine.names import System
from engine.pruning.rules import Rules
from engine.pruning.tree import Tree

# Within these of a limit, a scan cannot tell which side of it a limb is on.
DOUBT_MM, DOUBT_DEG, DOUBT_M, DOUBT_RATIO = 7, 8, 0.05, 0.15
TIER_M = 0.6  # from the lowest limb to the top of the bottom tier
SPUR_M = 0.12  # a shoot that bears nothing longer is unbranched
SAME_SIDE_DEG = 45
FORK_M = 0.2  # limbs are always close this near their bases
LEAST_SHORTENING_M = 0.1


@dataclass(frozen=True)
class Fault:
    limb: int  # a row
    rule: str
    figure: float = np.nan  # in the rule's unit
    doubtful: bool = False
    rival: int = -1  # the limb whose removal would end the fault too
    from_node: int = -1  # where a limb is only shortened, the first node to go
    limit: float = np.nan  # where it was learned, and is not among the rules


def heights_m(tree: Tree, xyz_m: Floats) -> Floats:
    """Above the soil or, where that is not seen, above the foot."""
    return xyz_m[..., 2] - (tree.node_m[0, 2] if np.isnan(tree.soil_m) else tree.soil_m)


def protected_limbs(tree: Tree, rules: Rules) -> Bools:
    protected, on_trunk = tree.order == 0, np.flatnonzero(tree.order == 1)
    count, height_m = int(rules.values["protected_limbs"] or 0), tree.base_m[:, 2] - tree.soil_m
    if rules.system is not System.OPEN_VASE:
        on_trunk = on_trunk[~(height_m[on_trunk] < rules["too_low"])]
        on_trunk = on_trunk[tree.base_m[on_trunk, 2] < tree.base_m[on_trunk, 2].min(initial=np.inf) + TIER_M]
    protected[on_trunk[np.argsort(-tree.diameter_mm[on_trunk])[:count]]] = True
    # With no row in view, any level limb may be on a wire.
    flat = tree.direction[:, :2]
    on_wire = np.linalg.norm(flat, axis=1) if np.isnan(tree.along_row).any() else np.abs(flat @ tree.along_row)
    return protected | ((tree.order == 1) & (on_wire > np.cos(np.radians(rules["tied"]))))


def size_fault(tree: Tree, rules: Rules, limb: int, standing: Bools) -> Fault | None:
    """The first size rule that a limb on the trunk breaks, while the `standing` limbs are still on the tree."""
    diameter_mm, parent_mm = tree.diameter_mm[limb], tree.node_diameter_mm[tree.node_parent[tree.first_node[limb]]]
    if diameter_mm > (limit_mm := parent_mm * rules["thick_for_parent"] / 100):
        return Fault(limb, "thick_for_parent", 100 * diameter_mm / parent_mm, diameter_mm < limit_mm + DOUBT_MM)
    if diameter_mm > rules["too_thick"]:
        return Fault(limb, "too_thick", diameter_mm, diameter_mm < rules["too_thick"] + DOUBT_MM)
    if (ratio := limb_to_trunk_ratio(tree, standing)) > rules["limb_to_trunk"]:
        return Fault(limb, "limb_to_trunk", ratio, ratio < rules["limb_to_trunk"] + DOUBT_RATIO)
    return None


def limb_to_trunk_ratio(tree: Tree, standing: Bools) -> float:
    """Σ d² of the limbs on the trunk, over the trunk's d²."""
    return float(np.square(tree.diameter_mm[standing & (tree.order == 1)]).sum() / tree.diameter_mm[0] ** 2)


def shape_faults(tree: Tree, rules: Rules) -> Iterator[Fault]:
    """Faults of angle and place, in order of priority. In leaf, only water sprouts."""
    angle_deg, on_trunk = tree.angle_deg, tree.order == 1
    long, bare = shoots(tree, rules), unbranched(tree)

    def past(rule: str, figure: Floats, side: int, among: Bools, doubt: float) -> list[Fault]:
        excess = side * (figure - rules[rule])
        return [Fault(i, rule, figure[i], excess[i] < doubt) for i in np.flatnonzero(among & (excess > 0)).tolist()]

    yield from past("water_sprout", angle_deg, -1, long & bare & (tree.length_m > rules["sprout_length"]), DOUBT_DEG)
    if tree.in_leaf:
        return
    yield from past("too_steep", angle_deg, -1, long & on_trunk, DOUBT_DEG)
    yield from past("hanging", angle_deg, 1, long, DOUBT_DEG)
    yield from past("too_low", tree.base_m[:, 2] - tree.soil_m, -1, on_trunk, DOUBT_M)
    yield from _in_alley(tree, rules)
    yield from crossings(tree, rules, long)
    yield from crowdings(tree, rules, long & on_trunk)
    yield from past("inward", off_middle_deg(tree), -1, long & ~on_trunk, DOUBT_DEG)
    yield from past("side_shoot", tree.length_m, 1, tree.order == 2, DOUBT_M)


def shoots(tree: Tree, rules: Rules) -> Bools:
    """(L,) the limbs that are long enough for the rules of shape."""
    return (tree.order > 0) & (tree.length_m >= rules["shortest"])


def unbranched(tree: Tree) -> Bools:
    return ~np.isin(np.arange(len(tree.parent)), tree.parent[tree.length_m > SPUR_M])


def off_middle_deg(tree: Tree) -> Floats:
    """(L,) by how much each limb misses the middle of the tree."""
    inward = unit((tree.node_m[tree.first_node[1] - 1] - tree.base_m) * [1, 1, 0])
    return np.degrees(np.arccos(np.clip((tree.direction * inward).sum(axis=1), -1, 1)))


def thick_percent(tree: Tree) -> Floats:
    """(L,) each limb's diameter against its parent's at the join."""
    return 100 * tree.diameter_mm / tree.node_diameter_mm[tree.node_parent[tree.first_node[:-1]]]


def alley_reach_m(tree: Tree, system: System) -> Floats:
    """(N,) from the leader at the same height, since the arms of a V lean; on a UFO, from the upright."""
    out_m = tree.node_m[:, :2] @ [-tree.along_row[1], tree.along_row[0]]
    trunk = slice(tree.first_node[1])
    if system is System.UFO:
        return np.abs(out_m - out_m[tree.first_node[tree.node_limb]]) * (tree.order[tree.node_limb] > 1)
    return np.abs(out_m - np.interp(tree.node_m[:, 2], np.maximum.accumulate(tree.node_m[trunk, 2]), out_m[trunk]))


def _in_alley(tree: Tree, rules: Rules) -> Iterator[Fault]:
    out_m = alley_reach_m(tree, rules.system)
    over = np.flatnonzero(out_m > rules["in_alley"])
    for node in over[np.unique(tree.node_limb[over], return_index=True)[1]].tolist():
        limb = int(tree.node_limb[node])
        if node > tree.first_node[limb] and tree.length_m[limb] - tree.along_m[node] >= LEAST_SHORTENING_M:
            reach_m = out_m[tree.beyond(node)].max()
            yield Fault(limb, "in_alley", reach_m, reach_m < rules["in_alley"] + DOUBT_M, from_node=node)


def crossings(tree: Tree, rules: Rules, among: Bools) -> Iterator[Fault]:
    if np.isnan(limit_mm := rules["crossing"]):
        return
    nodes = np.flatnonzero(among[tree.node_limb] & (tree.along_m > FORK_M) & (tree.step_m > 0))
    reach_m = (limit_mm + tree.node_diameter_mm[nodes].max(initial=0)) / 1000
    a, b = nodes[KDTree(tree.node_m[nodes]).query_pairs(reach_m, output_type="ndarray")].T
    between_m = tree.node_m[a] - tree.node_m[b]
    for ends in (a, b):  # The nearest places are up to half a step from the nodes.
        step_m = tree.node_m[ends] - tree.node_m[ends - 1]
        between_m -= step_m * np.clip((between_m * step_m).sum(axis=1) / tree.step_m[ends] ** 2, -0.5, 0.5)[:, None]
    gap_mm = 1000 * np.linalg.norm(between_m, axis=1)
    gap_mm = np.maximum(gap_mm - (tree.node_diameter_mm[a] + tree.node_diameter_mm[b]) / 2, 0)
    a, b = tree.node_limb[a], tree.node_limb[b]
    close = np.flatnonzero((gap_mm < limit_mm) & (a != b) & (tree.parent[a] != b) & (tree.parent[b] != a))
    close = close[np.argsort(gap_mm[close])]
    for pair in close[np.sort(np.unique(a[close] * len(among) + b[close], return_index=True)[1])]:
        thin, thick = sorted((int(a[pair]), int(b[pair])), key=lambda limb: tree.diameter_mm[limb])
        yield Fault(thin, "crossing", gap_mm[pair], gap_mm[pair] > limit_mm - DOUBT_MM, thick)


def crowdings(tree: Tree, rules: Rules, among: Bools) -> Iterator[Fault]:
    limbs = np.flatnonzero(among)
    limbs = limbs[np.argsort(-tree.diameter_mm[limbs], kind="stable")]
    apart_mm = 1000 * np.linalg.norm(tree.base_m[limbs, None] - tree.base_m[limbs], axis=2)
    # Uprights have no bearing to speak of, so their whole directions are compared.
    bearing = tree.direction[limbs] if rules.system is System.UFO else unit(tree.direction[limbs, :2])
    crowded = (apart_mm < rules["crowded"]) & (bearing @ bearing.T > np.cos(np.radians(SAME_SIDE_DEG)))
    protected = protected_limbs(tree, rules)
    for a, b in zip(*np.nonzero(np.triu(crowded, 1)), strict=True):
        cut, kept = (b, a) if protected[limbs[a]] else (a, b)
        yield Fault(
            int(limbs[cut]),
            "crowded",
            apart_mm[a, b],
            apart_mm[a, b] > rules["crowded"] - 3 * DOUBT_MM,
            int(limbs[kept]),
        )
