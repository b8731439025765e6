"""From a segmented scan to its trees' skeletons."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.arrays import Floats, members
from engine.names import Flag, Part, System
from engine.pruning import building
from engine.pruning.light import RAYS
from engine.pruning.limbs import Limb
from engine.pruning.neighbours import row_directions
from engine.pruning.skeleton import Wood, find_skeletons
from engine.pruning.specimens import find_foot, unsmearing
from engine.pruning.tree import Tree
from engine.pruning.wood import LEAST_POINTS, is_wood, plots
from engine.scan.cloud import Labels
from engine.sparse.keys import first_in_each_cell

XYZ = ["x", "y", "z"]
AROUND_CELL_M = 0.025
LEAFY_M2 = 1.0  # a specimen with less, such as the last tufts of autumn, is dormant
WIDEST_SPECIMEN_M = 12.0


@dataclass(frozen=True, eq=False)
class Survey:
    """The trees of a scan, in its local metres."""

    trees: list[Tree]  # those whose trunks could be traced; no neighbour shades them yet
    table: pd.DataFrame  # the segmentation's trees, or the one specimen that the scan proved to be
    fruit: pd.DataFrame
    labels: Labels  # to match


def survey_scan(
    xyz_m: Floats,
    labels: Labels,
    table: pd.DataFrame,
    fruit: pd.DataFrame,
    system: System,
    report: Callable[[float], None] = lambda share: None,
) -> Survey:
    """Trace every tree, from a segmentation's points, labels, trees and fruit."""
    squeeze, widest_m, called, up = np.eye(3), 0.25, labels.part, np.array([0.0, 0, 1])
    if _is_specimen(xyz_m, labels, table):
        labels, table, fruit, squeeze = _as_one_tree(xyz_m, labels, fruit)
        widest_m, up = 0.12, np.median(xyz_m[labels.tree_id > 0], axis=0) - table[XYZ].to_numpy()[0]
    traced = table[~table["flags"].str.contains(Flag.TOO_SPARSE)].reset_index(drop=True)
    feet_m, trees = traced[XYZ].to_numpy(), []
    soil_m = np.where(traced["flags"].str.contains(Flag.NO_GROUND), np.nan, feet_m[:, 2])
    along_row = row_directions(feet_m)
    of_tree = members(labels.tree_id, int(table.tree_id.max()) + 1 if len(table) else 0)
    for own, near, rows in plots(xyz_m, labels.part, feet_m, soil_m):
        woody = is_wood(xyz_m[rows], labels.part[rows], along_row[own[0]], uprights=system is System.UFO)
        points_m = xyz_m[rows].astype(float)
        wood = Wood(points_m, called[rows], woody, feet_m[near], soil_m[near], widest_m, up, squeeze)
        around_m = points_m[woody][first_in_each_cell(points_m[woody], AROUND_CELL_M)]
        for index, found in zip(near, find_skeletons(wood, system), strict=True):
            if found and index in own:
                tree_id, first_id = int(traced.tree_id[index]), int(trees[-1].limb_ids[-1]) + 1 if trees else 1
                tree = _bare_tree(tree_id, first_id, *found, around_m, along_row[index], soil_m[index], system)
                if Flag.DORMANT not in traced["flags"][index]:
                    leaves = of_tree[tree_id][labels.part[of_tree[tree_id]] == Part.LEAF]
                    tree = _in_leaf(tree, xyz_m[leaves], fruit.loc[fruit.tree_id == tree_id, XYZ].to_numpy(float))
                trees.append(tree)
        report(len(trees) / len(traced))
    return Survey(sorted(trees, key=lambda tree: tree.tree_id), table, fruit, labels)


def _bare_tree(
    tree_id: int,
    first_id: int,
    trunk: Limb,
    noise_m: float,
    around_m: Floats,
    along_row: Floats,
    soil_m: float,
    system: System,
) -> Tree:
    arrays = building.flatten(trunk)
    node_m, nodes = arrays[0], len(arrays[0])
    around_m = around_m[((around_m > node_m.min(axis=0) - 0.3) & (around_m < node_m.max(axis=0) + 0.3)).all(axis=1)]
    tree = Tree(
        tree_id,
        first_id,
        *arrays,
        loose_m=np.zeros((0, 3)),
        leaf_area_m2=np.zeros(nodes),
        fruit=np.full(nodes, np.nan),
        sky=np.ones((2, nodes, len(RAYS)), np.float16),
        around_m=around_m.astype(np.float32),
        along_row=along_row,
        soil_m=float(soil_m),
        in_leaf=False,
        seen_share=1.0,
        noise_mm=1000 * noise_m,
    )
    bridged_m = np.maximum(tree.step_m - 0.1, 0).sum()
    area_m2 = building.expected_leaves_m2(tree.step_m, tree.node_limb, system)
    return replace(tree, leaf_area_m2=area_m2, seen_share=float(1 - bridged_m / tree.step_m.sum()))


def _in_leaf(tree: Tree, leaves_m: Floats, fruit_m: Floats) -> Tree:
    """The wood that is seen is judged against the wood that so many leaves would need."""
    loose_m, area_m2, fruit = building.seen_foliage(tree.node_m, tree.node_limb, leaves_m, fruit_m)
    seen_share = tree.seen_share * min(tree.leaf_area_m2.sum() / max(area_m2.sum(), 1e-9), 1)
    sky = np.ones((2, len(area_m2), len(RAYS)), np.float16)
    return replace(
        tree, loose_m=loose_m, leaf_area_m2=area_m2, fruit=fruit, sky=sky, in_leaf=True, seen_share=float(seen_share)
    )


def _is_specimen(xyz_m: Floats, labels: Labels, table: pd.DataFrame) -> bool:
    """Whether the scan is of one plant with no ground. The steep limbs of a long branch can pass for further trees."""
    plant = np.isin(labels.part, (Part.LEAF, Part.TRUNK, Part.BRANCH))
    if plant.sum() < max(LEAST_POINTS, 0.15 * len(plant)) or not table["flags"].str.contains(Flag.NO_GROUND).all():
        return False
    low_m, high_m = np.quantile(xyz_m[plant], [0.002, 0.998], axis=0)
    standing = (table.z < low_m[2] + 0.2 * (high_m[2] - low_m[2])).sum()
    return bool(standing < 2 and (high_m - low_m).max() < WIDEST_SPECIMEN_M)


def _as_one_tree(
    xyz_m: Floats, labels: Labels, fruit: pd.DataFrame
) -> tuple[Labels, pd.DataFrame, pd.DataFrame, Floats]:
    """On a bare specimen all that stands is wood, though the network may call noisy wood leaf, or a whip a pole."""
    part, leaves_m = labels.part.copy(), xyz_m[labels.part == Part.LEAF]
    leafy = len(first_in_each_cell(leaves_m, 0.01)) * 0.01**2 > LEAFY_M2 and len(leaves_m) > 0.3 * len(part)
    dormant = len(fruit) < 3 and not leafy
    if dormant:
        part[np.isin(part, (Part.OTHER, Part.LEAF, Part.POLE))] = Part.BRANCH
    wood = np.isin(part, (Part.TRUNK, Part.BRANCH))
    plant = wood | np.isin(part, (Part.LEAF, Part.FRUIT))
    wood_m = xyz_m[wood if wood.sum() >= LEAST_POINTS else plant].astype(float)
    squeeze = unsmearing(wood_m)
    foot_m = find_foot(wood_m @ squeeze) @ np.linalg.inv(squeeze)
    row = {"tree_id": 1, **dict(zip(XYZ, foot_m, strict=True))}
    row |= {"height_m": round(float(np.quantile(xyz_m[plant, 2], 0.999) - foot_m[2]), 2), "trunk_diameter_mm": np.nan}
    row |= {"fruit_count": None if dormant else len(fruit), "flags": Flag.NO_GROUND + f" {Flag.DORMANT}" * dormant}
    table = pd.DataFrame([row]).astype({"fruit_count": "Int64"})
    return Labels(part, plant.astype(np.uint32), labels.fruit_id), table, fruit.assign(tree_id=1), squeeze
