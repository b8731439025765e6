"""Prune a simulated row, and scan it afresh."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from engine.arrays import Bools
from engine.simulate.row import Row, plant_row
from engine.simulate.shapes import Shapes
from engine.simulate.truth import Simulation, Visit, simulate

STUB_M = 0.02  # left outside the parent's bark, to the nearest step of the limb


def simulate_pruned(before: Visit, limb_ids: Collection[int], after: Visit) -> Simulation:
    """The row that `before` planted, without some limbs and all that they bear.

    Args:
        limb_ids: From the skeleton of `simulate(before)`.
        after: Gives the second scan's seed, sensor, heading and place. Its plan is not used.
    """
    row = plant_row(np.random.default_rng(before.seed).spawn(2)[0], before.plan)
    steps = _steps(row)
    gone = steps.limb_id.isin(limb_ids)
    while (borne := steps.parent_id.isin(steps.limb_id[gone]) & ~gone).any():
        gone |= borne
    stub = gone & ~steps.parent_id.isin(steps.limb_id[gone]) & (steps.out_m < STUB_M)
    shapes = row.shapes.only(_kept_shapes(row.shapes, steps, (gone & ~stub).to_numpy()))
    seen = simulate(replace(after, plan=before.plan), replace(row, shapes=shapes))
    return replace(seen, skeleton=seen.skeleton[~seen.skeleton.limb_id.isin(steps.limb_id[gone])])


def _steps(row: Row) -> pd.DataFrame:
    """Each straight piece of wood: its ids, its middle, and how far that is outside the parent's bark."""
    tables, first_id = [], 1
    for tree_id, tiers in enumerate(row.skeletons, 1):
        for order, tier in enumerate(tiers):
            axes, nodes = tier.radius_m.shape
            bearer = tiers[max(order - 1, 0)]
            middle_m = (tier.nodes_m[:, 1:] + tier.nodes_m[:, :-1]) / 2
            out_m = np.linalg.norm(middle_m - tier.nodes_m[:, :1], axis=2) - bearer.radius_m[tier.parent, :1]
            columns = {
                "tree_id": tree_id,
                "limb_id": np.repeat(first_id + np.arange(axes), nodes - 1),
                "parent_id": np.repeat((first_id - len(bearer.parent) + tier.parent) * (order > 0), nodes - 1),
                "out_m": out_m.ravel(),
            }
            tables.append(pd.DataFrame(columns | dict(zip("xyz", middle_m.reshape(-1, 3).T, strict=True))))
            first_id += axes
    return pd.concat(tables, ignore_index=True)


def _kept_shapes(shapes: Shapes, steps: pd.DataFrame, gone: Bools) -> Bools:
    """Bark, leaves and fruit go with the nearest wood of their own tree."""
    kept = np.ones(len(shapes.part), bool)
    for tree_id, own in steps.groupby("tree_id"):
        on_tree = shapes.tree_id == tree_id
        kept[on_tree] = ~gone[own.index][KDTree(own[["x", "y", "z"]]).query(shapes.centre_m[on_tree])[1]]
    return kept
