"""Simulated trees as planning sees them, straight from their true skeletons: in a row, or flat as in a picture."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from engine.arrays import Floats
from engine.names import System
from engine.pruning.building import bare_tree
from engine.pruning.flat import Branch, Picture, flat_tree
from engine.pruning.limbs import Limb
from engine.pruning.neighbours import skies
from engine.pruning.skeleton import Skeleton
from engine.pruning.tree import Tree
from engine.simulate.skeleton import Habit, Tier, grow_tree
from engine.simulate.systems import BUILDS

STEP_M = 0.05
SPUR_M = 0.08  # A scan or a picture seldom shows less.
PX_PER_M = 500


def true_row(rng: Generator, system: System, trees: int, size: float = 1.0) -> list[Tree]:
    """Bare trees, each in the shade of its neighbours."""
    build = BUILDS[system]
    habit = Habit(system, rng.uniform(*build.tree_gap_m), size, 0)
    row = [_tree(grow_tree(rng, habit, np.array([at * habit.tree_gap_m, 0, 0]), 1), system) for at in range(trees)]
    shade = skies(row, [tree.leaf_area_m2 for tree in row], rng.uniform(*build.row_gap_m))
    return [replace(tree, sky=np.stack([sky, sky])) for tree, sky in zip(row, shade, strict=True)]


def in_leaf(rng: Generator, tree: Tree) -> Tree:
    """With fruit on some of its leafy wood."""
    return replace(tree, in_leaf=True, fruit=1.0 * (rng.random(len(tree.node_m)) < 12 * tree.leaf_area_m2))


def pictured(rng: Generator, tree: Tree, system: System, *, scaled: bool = False) -> Picture:
    """From the alley, up to 30° off square."""
    turn = np.radians(rng.uniform(-30, 30))
    onto_px = PX_PER_M * np.array([[np.cos(turn), 0], [np.sin(turn), 0], [0, -1]])
    widths_px = np.split(tree.node_diameter_mm * PX_PER_M / 1000, tree.first_node[1:-1])
    branches = [
        Branch(line_m @ onto_px, width_px, parent)
        for line_m, width_px, parent in zip(tree.polylines(), widths_px, tree.parent.tolist(), strict=True)
    ]
    return flat_tree(branches, system, tree.diameter_mm[0] if scaled else None, in_leaf=tree.in_leaf)


def _tree(tiers: list[Tier], system: System) -> Tree:
    limbs: list[list[Limb]] = []
    for tier in tiers:
        lengths_m = tier.length_m
        limbs.append([_limb(*each) for each in zip(tier.nodes_m, tier.radius_m, lengths_m, strict=True)])
        for limb, parent, length_m in zip(limbs[-1], tier.parent, lengths_m, strict=True):
            if parent >= 0 and length_m >= SPUR_M:
                limbs[-2][parent].children.append(limb)
    (trunk,) = limbs[0]
    trunk.diameter_m = 2 * trunk.radius_m[min(round(0.4 / STEP_M), len(trunk.radius_m) - 1)]
    return bare_tree(1, 1, Skeleton(trunk, 0.001, 1.0), np.zeros((0, 3)), np.array([1.0, 0]), 0.0, system)


def _limb(line_m: Floats, radius_m: Floats, length_m: float) -> Limb:
    """The simulator's nodes are evenly spaced already."""
    at, known = np.linspace(0, len(line_m) - 1, max(round(length_m / STEP_M), 1) + 1), np.arange(len(line_m))
    finer = np.column_stack([np.interp(at, known, column) for column in (*line_m.T, radius_m)])
    return Limb(finer[:, :3], finer[:, 3], [], 2 * radius_m[0])
