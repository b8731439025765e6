"""Plan a scan's trees together, each in the shade of the others."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Floats
from engine.pruning.light import REACH, VOXEL_M, let_by
from engine.pruning.plan import Plan, plan_tree
from engine.pruning.rules import Rules
from engine.pruning.tree import Tree
from engine.simulate.systems import BUILDS

SAME_ROW_M = 1.2  # to either side
REPEATS = 3  # rows to each side


def row_directions(feet_m: Floats) -> Floats:
    """(T, 2) the way that each tree's row runs, from the nearest neighbours of the trees round it."""
    if len(feet_m) < 2:
        return np.full((len(feet_m), 2), np.nan)
    near = KDTree(feet_m[:, :2]).query(feet_m[:, :2], min(len(feet_m), 12))[1]
    step = (feet_m[near[:, 1], :2] - feet_m[:, :2]) @ [1, 1j]
    angle = np.angle(np.exp(2j * np.angle(step))[near].sum(axis=1)) / 2  # Doubled, since a row runs both ways.
    angle[angle < -np.pi / 4] += np.pi  # the way that trees are numbered
    return np.column_stack([np.cos(angle), np.sin(angle)])


def plan_trees(
    trees: list[Tree],
    rules: Rules,
    report: Callable[[float], None] = lambda share: None,
    plan_one: Callable[[Tree, Rules], Plan] = plan_tree,
) -> list[Plan]:
    """Each plan's tree carries its neighbours' shade, before and after their cuts, so it can be planned again alone."""
    gap_m = float(np.mean(BUILDS[rules.system].row_gap_m))
    before = skies(trees, [tree.leaf_area_m2 for tree in trees], gap_m)
    plans = []
    for tree, sky in zip(trees, before, strict=True):
        plans.append(plan_one(replace(tree, sky=np.stack([sky, sky])), rules))
        report(len(plans) / len(trees))
    after = skies(trees, [plan.leaf_area_m2 * ~plan.taken for plan in plans], gap_m)
    for plan, sky in zip(plans, after, strict=True):
        plan.tree.sky[1] = sky  # Cuts are chosen by the shade before, so this changes only the forecast.
    return plans


def skies(trees: list[Tree], areas_m2: list[Floats], row_gap_m: float) -> Iterator[Floats]:
    """What its neighbours let by to each tree. On a side where the scan shows no row, the tree's own is repeated."""
    feet_m, spots_m = np.array([tree.node_m[0] for tree in trees]).reshape(-1, 3), [tree.spot_m for tree in trees]
    for own, near in enumerate(KDTree(feet_m).query_ball_point(feet_m, REACH * VOXEL_M)):
        sideways = np.array([-trees[own].along_row[1], trees[own].along_row[0], 0])
        aside_m = (feet_m[near] - feet_m[own]) @ sideways
        in_row = np.array(near)[np.abs(aside_m) < SAME_ROW_M]
        casting = [(other, np.zeros(3)) for other in near if other != own]
        for side in (side for side in (-1, 1) if not (side * aside_m > SAME_ROW_M).any()):
            casting += [
                (other, side * rows * row_gap_m * sideways) for rows in range(1, REPEATS + 1) for other in in_row
            ]
        leaves_m = np.vstack([np.zeros((0, 3)), *(spots_m[other] + shift_m for other, shift_m in casting)])
        area_m2 = np.concatenate([np.zeros(0), *(areas_m2[other] for other, _ in casting)])
        yield let_by(spots_m[own], leaves_m, area_m2).astype(np.float16)
