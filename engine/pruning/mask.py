"""The pruning mask: each point's limb, and whether a cut takes it."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints, members
from engine.names import Part
from engine.pruning.building import ON_WOOD_M, bearing_nodes
from engine.pruning.plan import Plan
from engine.pruning.survey import Survey
from engine.scan.cloud import Labels
from engine.scan.labelled import XYZ

# Outside the bark. The network calls some wood a pole or nothing, so those count if they lie right on a limb.
REACH_M = {Part.TRUNK: 0.06, Part.BRANCH: 0.06, Part.POLE: 0.005, Part.OTHER: 0.005}
CANDIDATES = 6  # nodes tried for each point, since the nearest node need not have the nearest bark
CHUNK_POINTS = 200_000


def pruning_mask(xyz_m: Floats, survey: Survey, plans: list[Plan]) -> tuple[Labels, dict[str, Ints]]:
    """The labels, with traced wood given to the tree that it grows from, and each point's `limb_id` and `cut`."""
    labels = survey.labels
    mask: dict[str, Ints] = {"limb_id": np.zeros(len(xyz_m), np.uint32), "cut": np.zeros(len(xyz_m), np.uint8)}
    if not plans:
        return labels, mask
    tree_id = labels.tree_id.copy()
    columns = [np.concatenate(column) for column in zip(*map(_steps, plans), strict=True)]
    start_m, end_m, radius_m, trees, limbs, cut_from = columns
    steps, wood = KDTree((start_m + end_m) / 2), np.flatnonzero(np.isin(labels.part, list(REACH_M)))
    reach_m = np.zeros(256)
    reach_m[list(REACH_M)] = list(REACH_M.values())
    if len(plans) == 1 and np.isnan(plans[0].tree.soil_m):  # A specimen's tufts of old leaves count as wood.
        reach_m[Part.BRANCH] = ON_WOOD_M
    for rows in np.array_split(wood, len(wood) // CHUNK_POINTS + 1):
        near = steps.query(xyz_m[rows], range(1, min(CANDIDATES, steps.n) + 1))[1]
        step_m, offset_m = (end_m - start_m)[near], xyz_m[rows, None] - start_m[near]
        along = np.clip((offset_m * step_m).sum(axis=2) / (np.square(step_m).sum(axis=2) + 1e-12), 0, 1)
        outside_m = np.linalg.norm(offset_m - along[..., None] * step_m, axis=2) - radius_m[near]
        best = np.arange(len(rows)), outside_m.argmin(axis=1)
        on = outside_m[best] < reach_m[labels.part[rows]]
        rows, step = rows[on], near[best][on]
        tree_id[rows], mask["limb_id"][rows], mask["cut"][rows] = (
            trees[step],
            limbs[step],
            along[best][on] >= cut_from[step],
        )

    borne = np.isin(labels.part, (Part.LEAF, Part.FRUIT))
    of_tree = members(np.where(borne, labels.tree_id, 0), max(plan.tree.tree_id for plan in plans) + 1)
    centres_m = survey.fruit.set_index("fruit_id")[XYZ]
    for plan in plans:
        tree, own = plan.tree, of_tree[plan.tree.tree_id]
        centre_m = centres_m.reindex(labels.fruit_id[own]).to_numpy(float)  # A fruit goes whole, or stays whole.
        node = bearing_nodes(tree.node_m, tree.node_limb, np.where(np.isnan(centre_m), xyz_m[own], centre_m))
        own, node = own[node >= 0], node[node >= 0]
        mask["limb_id"][own], mask["cut"][own] = tree.limb_ids[tree.node_limb[node]], plan.taken[node]
    return replace(labels, tree_id=tree_id), mask


def _steps(plan: Plan) -> tuple[Floats, Floats, Floats, Ints, Ints, Floats]:
    """The straight steps of a tree: start, end, radius, tree, limb, and from what share of each it is cut off."""
    tree = plan.tree
    cut_from = np.where(plan.taken[: len(tree.node_m)], 0, np.inf)
    for limb, along_m in zip(plan.cuts.limb_id - tree.first_limb_id, plan.cuts.along_m, strict=True):
        own = slice(*tree.first_node[limb : limb + 2])
        cut_from[own] = 1 + (along_m - tree.along_m[own]) / np.maximum(tree.step_m[own], 1e-9)
    ends = np.setdiff1d(np.arange(len(tree.node_m)), tree.first_node)
    ids = np.full(len(ends), tree.tree_id), tree.limb_ids[tree.node_limb[ends]]
    return tree.node_m[ends - 1], tree.node_m[ends], tree.node_diameter_mm[ends] / 2000, *ids, cut_from[ends]
