"""Hold skeletons, plans and audits against what the simulator planted."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from engine.arrays import Floats
from engine.names import Part
from engine.pruning.audit import audit_tree
from engine.pruning.choosing import Mark
from engine.pruning.cuts import Tally, make_cut
from engine.pruning.faults import Fault
from engine.pruning.light import WEIGHTS, let_by
from engine.pruning.lines import distances_m, from_vertical_deg, points_at, resampled
from engine.pruning.neighbours import REPEATS
from engine.pruning.plan import Plan
from engine.pruning.tree import CHORD_M, Tree
from engine.scan.labelled import XYZ
from engine.simulate.row import Row
from engine.simulate.truth import Simulation

SAME_M = 0.05  # between two limbs, on average, at 10 and 20 cm from their bases
PROBES_M = np.array([0.1, 0.2])


def paired(trees: list[Tree], truth: Simulation) -> dict[int, Tree]:
    """The tree found at each true tree's place."""
    feet = KDTree(np.array([tree.node_m[0, :2] for tree in trees]))
    distance_m, nearest = feet.query(truth.truth.trees[["x", "y"]].to_numpy())
    return {
        tree_id: trees[row]
        for tree_id, (far_m, row) in enumerate(zip(distance_m, nearest, strict=True), 1)
        if far_m < 0.25
    }


def limb_errors(trees: list[Tree], truth: Simulation) -> pd.DataFrame:
    """A row for each trunk, and each limb on a trunk, true or found. A limb on a false tree is invented too."""
    rows, pairs = [], paired(trees, truth)
    for true_tree in truth.truth.trees.itertuples():
        own = truth.skeleton[(truth.skeleton.tree_id == true_tree.tree_id) & (truth.skeleton.order == 1)]
        true = [(limb[XYZ].to_numpy(), limb.diameter_mm.iloc[0]) for _, limb in own.groupby("limb_id")]
        rows.append({"true": len(true)})
        if (tree := pairs.get(true_tree.tree_id)) is None:
            continue
        limbs, lines_m = np.flatnonzero(tree.order == 1), tree.polylines()
        true_m = np.array([points_at(line_m, PROBES_M) for line_m, _ in true])
        found_m = np.array([points_at(lines_m[limb], PROBES_M) for limb in limbs]).reshape(-1, 2, 3)
        apart_m = np.linalg.norm(true_m[:, None] - found_m, axis=3).mean(axis=2)
        rows.append({"trunk_mm": abs(tree.diameter_mm[0] - true_tree.trunk_diameter_mm)})
        for a, b in zip(*linear_sum_assignment(np.minimum(apart_m, SAME_M)), strict=True):
            if apart_m[a, b] < SAME_M:
                (line_m, diameter_mm), limb = true[a], limbs[b]
                angle_deg = from_vertical_deg(points_at(line_m, np.array([CHORD_M]))[0] - line_m[0])
                errors = abs(tree.diameter_mm[limb] - diameter_mm), abs(tree.angle_deg[limb] - angle_deg)
                rows.append({"matched": 1, "limb_mm": errors[0], "angle_deg": errors[1]})
    return pd.DataFrame([*rows, {"listed": sum(int((tree.order == 1).sum()) for tree in trees)}])


def audit_counts(
    before: list[Tree], after: list[Tree], truths: list[Simulation], limb_ids: list[int]
) -> dict[str, int]:
    """A cut is found if the audit lists one on its tree that starts within 15 cm of it, and takes the same wood."""
    skeleton, found, listed = truths[0].skeleton, 0, 0
    later = paired(after, truths[1])
    for tree_id, tree in paired(before, truths[0]).items():
        if tree_id not in later:
            continue
        cuts = audit_tree(tree, later[tree_id]).cuts
        listed += len(cuts)
        lines_m = [resampled(tree.polylines()[limb], 0.02) for limb in cuts.limb_id - tree.first_limb_id]
        true = skeleton[(skeleton.tree_id == tree_id) & skeleton.limb_id.isin(limb_ids)].groupby("limb_id")
        same = np.zeros((len(true), len(cuts)), bool)
        for row, (_, limb) in enumerate(true):
            true_m = limb[XYZ].to_numpy()
            base_m, out_m = points_at(true_m, np.array([0, min(0.2, 0.6 * distances_m(true_m)[-1])]))
            on_line = np.array([np.linalg.norm(line_m - out_m, axis=1).min() < SAME_M for line_m in lines_m], bool)
            same[row] = on_line & (np.linalg.norm(cuts[XYZ].to_numpy() - base_m, axis=1) < 0.15)
        found += int(same[linear_sum_assignment(same, maximize=True)].sum())
    return {"cuts": len(limb_ids), "cuts_found": found, "cuts_listed": listed}


def largest_first(plan: Plan) -> Plan:
    """The plan that spends the same share of wood on the thickest limbs that fit, protected ones apart."""
    tree = plan.tree
    tally = Tally(tree, plan.protected[tree.node_limb], 0.0)
    for limb in np.argsort(-tree.diameter_mm).tolist():
        if (
            tally.may_take(cut := make_cut(tree, Fault(limb, Mark.CUT)))
            and tree.length_m[limb] >= plan.rules["shortest"]
        ):
            tally.add(cut, plan.removed_share)
    return replace(plan, taken=tally.taken, removed_share=tally.share())


def true_light_gains(plans: list[Plan], row: Row) -> Floats:
    """For each tree of a row in leaf, the rise in mean light on its leaves that stay, with all the plans carried out.

    Each true leaf goes with the nearest traced wood. The row is repeated to each side, and end trees are left out.
    """
    leaves = row.shapes.part == Part.LEAF
    leaves_m, tree_id = row.shapes.centre_m[leaves], row.shapes.tree_id[leaves]
    area_m2 = np.pi * np.linalg.norm(row.shapes.axes_m[leaves, :2], axis=2).prod(axis=1)
    nodes = KDTree(np.vstack([plan.tree.node_m for plan in plans]))
    stays = ~np.concatenate([plan.taken for plan in plans])[nodes.query(leaves_m)[1]]
    shifts_m = np.outer(np.arange(-REPEATS, REPEATS + 1), [0, row.row_gap_m, 0])
    all_m = (leaves_m + shifts_m[:, None]).reshape(-1, 3)
    before, after = (
        np.bincount(
            tree_id[stays], area_m2[stays] * (let_by(leaves_m[stays], all_m, np.tile(a, len(shifts_m))) @ WEIGHTS)
        )
        for a in (area_m2, area_m2 * stays)
    )
    return after[2:-1] / before[2:-1] - 1
