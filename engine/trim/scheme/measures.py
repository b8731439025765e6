"""The limbs that may be cut, each as a row of measures, and how they stand to each other."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.pruning import faults
from engine.pruning.choosing import LEAST_COST, shading_fruit
from engine.pruning.cuts import removed_share
from engine.pruning.light import crown_of
from engine.pruning.lines import summed_from_root
from engine.pruning.rules import Rules
from engine.pruning.tree import Tree
from engine.pruning.wording import MEASURES

MOST_LIMBS = 256  # The shortest of any more are left to the rules.
SHOOT_M = 0.25
SOUGHT = {"crossing": 100.0, "crowded": 500.0}  # in mm; a limb with no rival so near counts as twice as far
FLAGS = ("on_trunk", "on_limb", "unbranched")


@dataclass(frozen=True, eq=False)
class Limbs:
    """C limbs of a tree."""

    rows: Ints  # (C,) in the tree
    measures: Floats  # (C, MEASURES), NaN where the tree does not show one
    flags: Bools  # (C, FLAGS)
    path_m: Floats  # (C, C) along the wood, from base to base
    borne: Bools  # (C, C): the first grows from the second
    rival: Bools  # (C, C): the first crosses or crowds the second

    def __getitem__(self, name: str) -> Floats:
        return self.measures[:, list(MEASURES).index(name)]

    @property
    def worth(self) -> Floats:
        """The light that a cut gains for its wood."""
        return self["light"] / (self["wood"] + 100 * LEAST_COST)


def measure_limbs(tree: Tree, rules: Rules) -> Limbs:
    rules, free, count = rules.for_tree(tree), ~faults.protected_limbs(tree, rules), len(tree.parent)
    to_tip_m, long = tree.length_m[tree.node_limb] - tree.along_m, faults.shoots(tree, rules)
    reach_m = faults.alley_reach_m(tree, rules.system) * (to_tip_m >= faults.LEAST_SHORTENING_M) * (tree.along_m > 0)
    reach_m = np.maximum.reduceat(reach_m, tree.first_node[:-1])
    wanted = (tree.order == 1) | long | (tree.length_m > np.fmin(rules["side_shoot"], SHOOT_M))
    rows = np.flatnonzero(free & (wanted | (reach_m > rules["in_alley"])))
    rows = np.sort(rows[np.argsort(-tree.length_m[rows], kind="stable")[:MOST_LIMBS]])

    sought = {name: np.nan if tree.flat else np.fmax(rules[name], far) for name, far in SOUGHT.items()}
    wide, rival = replace(rules, values={**rules.values, **sought, "shades_fruit": 0.0}), np.zeros((count, count), bool)

    def nearest(found: Iterable[faults.Fault], name: str) -> Floats:
        figure = np.full(count, 2 * sought[name])
        for fault in found:
            figure[fault.limb] = min(figure[fault.limb], fault.figure)
            rival[fault.limb, fault.rival] |= fault.figure < rules[name]
        return figure

    fruit_light = np.full(count, 0.0 if tree.in_leaf and not tree.flat else np.nan)
    for fault in shading_fruit(tree, wide, tree.leaf_area_m2) if tree.in_leaf and not tree.flat else []:
        fruit_light[fault.limb] = fault.figure
    thicker = (tree.diameter_mm > tree.diameter_mm[:, None]) & (tree.order == 1) & free
    lost_ratio = thicker @ np.square(tree.diameter_mm / tree.diameter_mm[0])
    bears, height_m = _bearers(tree), faults.heights_m(tree, tree.base_m)
    columns = {
        "diameter": tree.diameter_mm,
        "gap": nearest(faults.crossings(tree, wide, long), "crossing"),
        "spacing": nearest(faults.crowdings(tree, wide, long & (tree.order == 1)), "crowded"),
        "length": tree.length_m,
        "height": tree.base_m[:, 2] - tree.soil_m,
        "reach": reach_m + (np.nan if tree.flat else 0),
        "angle": tree.angle_deg,
        "off_middle": faults.off_middle_deg(tree) + (np.nan if tree.flat else 0),
        "thick": faults.thick_percent(tree),
        "fruit_light": fruit_light,
        "ratio": faults.limb_to_trunk_ratio(tree, np.ones(count, bool)) - lost_ratio,
        "rank": thicker.sum(axis=1) + 0.5,
        "up": 100 * height_m / max(faults.heights_m(tree, tree.node_m).max(), 0.1),
    }
    columns = {name: values[rows] for name, values in columns.items()}
    columns["light"] = _light_percent(tree, tuple(rows.tolist()))
    columns["wood"] = 100 * np.array([removed_share(tree, [tree.first_node[x]], tree.diameter_mm[[x]]) for x in rows])
    flags = np.column_stack([tree.order == 1, tree.order == 2, faults.unbranched(tree)])[rows]
    among = np.ix_(rows, rows)
    borne = bears[among] & ~np.eye(len(rows), dtype=bool)
    measures = np.column_stack([columns[name] for name in MEASURES]).astype(np.float32)
    return Limbs(rows, measures, flags, _paths_m(tree, rows, bears).astype(np.float16), borne, rival[among])


@lru_cache(maxsize=8)
def _bearers(tree: Tree) -> Bools:
    """(L, L): the first is the second, or grows from it."""
    bears = np.eye(len(tree.parent), dtype=bool)
    for limb, parent in enumerate(tree.parent.tolist()[1:], 1):
        bears[limb] |= bears[parent]
    return bears


@lru_cache(maxsize=8)
def _light_percent(tree: Tree, rows: tuple[int, ...]) -> Floats:
    """What the other leaves gain if one limb goes."""
    crown, area_m2 = crown_of(tree), tree.leaf_area_m2
    taken = np.pad(_bearers(tree)[:, list(rows)].T[:, tree.node_limb], ((0, 0), (0, len(tree.loose_m))))
    return crown.gains_percent(crown.brightening(area_m2, taken, staying=True), area_m2, tree.sky[0])


def _paths_m(tree: Tree, rows: Ints, bears: Bools) -> Floats:
    """Two ways from the foot share each limb as far as the nearer of the places where they leave it."""
    joins_m = np.append(0, tree.along_m[tree.node_parent[tree.first_node[1:-1]]])
    limb, via = np.nonzero(bears[rows, 1:])
    left_m = np.zeros((len(rows), len(joins_m)))
    left_m[limb, tree.parent[via + 1]] = joins_m[via + 1]
    left_m, from_foot_m = left_m[:, left_m.any(axis=0)], summed_from_root(joins_m, tree.parent)[rows]
    return from_foot_m[:, None] + from_foot_m - 2 * np.minimum(left_m[:, None], left_m).sum(axis=2)
