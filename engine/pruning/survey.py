"""From a segmented scan to its trees' skeletons."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.arrays import Floats, members
from engine.names import OUT_OF_SEASON, Flag, Part, System
from engine.pruning.building import bare_tree, with_leaves
from engine.pruning.neighbours import row_directions
from engine.pruning.skeleton import Wood, find_skeletons
from engine.pruning.specimens import as_one_tree, is_specimen
from engine.pruning.tree import Tree
from engine.pruning.wood import is_wood, plots
from engine.scan.cloud import Labels
from engine.scan.labelled import XYZ
from engine.sparse.keys import first_in_each_cell

AROUND_CELL_M = 0.025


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
    squeeze: Floats = np.eye(3)
    trees: list[Tree] = []
    widest_m, called, up = 0.25, labels.part, np.array([0.0, 0, 1])
    if len(fruit) < 3 and is_specimen(xyz_m, labels, table):  # With a crop, `segment` knows best whose it is.
        labels, table, fruit, squeeze = as_one_tree(xyz_m, labels, fruit)
        widest_m, up = 0.12, np.median(xyz_m[labels.tree_id > 0], axis=0) - table[XYZ].to_numpy()[0]
    traced = table[~table["flags"].str.contains(Flag.TOO_SPARSE)].reset_index(drop=True)
    feet_m = traced[XYZ].to_numpy()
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
                tree = bare_tree(tree_id, first_id, found, around_m, along_row[index], soil_m[index], system)
                if Flag.DORMANT not in traced["flags"][index]:
                    leaves = of_tree[tree_id][labels.part[of_tree[tree_id]] == Part.LEAF]
                    tree = with_leaves(tree, xyz_m[leaves], fruit.loc[fruit.tree_id == tree_id, XYZ].to_numpy(float))
                if any(flag in traced["flags"][index] for flag in OUT_OF_SEASON):
                    tree = replace(tree, fruit=np.full(len(tree.fruit), np.nan))
                trees.append(tree)
        report(len(trees) / len(traced))
    return Survey(sorted(trees, key=lambda tree: tree.tree_id), table, fruit, labels)
