"""Plan the cuts on a tree that was found in a picture, and mark them in its pixels."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from engine.arrays import Bools, Floats, Ints
from engine.pruning import flat
from engine.pruning.choosing import Mark
from engine.pruning.plan import Plan
from engine.pruning.rules import Rules
from engine.trim.found import Found
from engine.trim.scheme.lessons import Scheme
from engine.trim.scheme.planning import plan_limbs

TRUNK_MM = (5, 1000)


@dataclass(frozen=True, eq=False)
class PhotoPlan:
    found: Found
    picture: flat.Picture
    plan: Plan

    @cached_property
    def cuts(self) -> pd.DataFrame:
        """The plan's cuts, numbered from the top down. `across` and `down` place each, from 0 to 1."""
        cuts, (height, width) = self.plan.cuts, self.found.chance.shape
        across, down = ((self.picture.in_pixels(cuts[["x", "y", "z"]].to_numpy()) + 0.5) / [width, height]).T
        cuts = cuts.drop(columns=["x", "y", "z"]).assign(across=across, down=down).sort_values("down")
        return cuts.assign(number=np.arange(1, len(cuts) + 1))

    def branch_of(self, number: int) -> int:
        """The place among the found branches of the one that a cut is on."""
        return int(self.picture.branch[self.cuts.limb_id.iloc[number - 1] - self.picture.tree.first_limb_id])

    @cached_property
    def taken(self) -> Bools:
        """(H, W): the pixels in and near the wood that the cuts remove. Each goes with the nearest bark."""
        tree, taken = self.picture.tree, np.zeros(self.found.chance.shape, bool)
        node_px, radius_px = self.picture.in_pixels(tree.node_m), tree.node_diameter_mm / 2000 / self.picture.m_per_px
        steps = np.flatnonzero(tree.step_m > 0)
        share = np.linspace(0, 1, 5)[:, None, None]
        dense_px = (node_px[steps] * share + node_px[steps - 1] * (1 - share)).reshape(-1, 2)
        at = np.nonzero(self.found.chance > 0.1)
        node = np.tile(steps, len(share))
        nearest, beyond_px = nearest_bark(dense_px, radius_px[node], np.column_stack(at[::-1]))
        taken[at] = self.plan.taken[node[nearest]] & (beyond_px < 6)
        return taken


def nearest_bark(node_px: Floats, radius_px: Floats, place_px: Floats) -> tuple[Ints, Floats]:
    """For each place, the node whose bark is nearest, and how far outside that bark it lies.

    Lifting thin nodes out of the plane makes this one search: the squared distance is then less the squared radius.
    """
    lift_px = np.sqrt(radius_px.max() ** 2 - radius_px**2)
    node = KDTree(np.column_stack([node_px, lift_px])).query(np.pad(place_px, ((0, 0), (0, 1))))[1]
    return node, np.linalg.norm(place_px - node_px[node], axis=1) - radius_px[node]


def plan_photo(
    found: Found,
    rules: Rules,
    trunk_diameter_mm: float | None = None,
    spent: float = 0.0,
    scheme: Scheme | None = None,
    kept: Collection[int] = (),
) -> PhotoPlan:
    """`spent` is the share of its wood that the tree has lost this year. `kept` are places among its branches."""
    picture = flat.flat_tree(found.branches, rules.system, trunk_diameter_mm, in_leaf=found.in_leaf)
    marks = dict.fromkeys(picture.tree.limb_ids[np.isin(picture.branch, list(kept))].tolist(), Mark.KEEP)
    return PhotoPlan(found, picture, plan_limbs(picture.tree, rules, marks, spent, scheme=scheme))
