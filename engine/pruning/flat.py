"""A tree from its branches in a picture: flat in the picture's plane, and often with no true scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats, Ints
from engine.errors import PomariumError
from engine.names import System
from engine.pruning.building import bare_tree
from engine.pruning.limbs import Limb
from engine.pruning.lines import distances_m, resampled
from engine.pruning.skeleton import Skeleton
from engine.pruning.tree import Tree
from engine.simulate.systems import BUILDS

STEP_M = 0.04
GAUGED = 0.3  # of a branch, from its base: the stretch whose median width is its diameter
GUESSED_SPAN_M, MOST_SPAN_M = (1.0, 6.0), 20.0
UPRIGHT = np.array([[1.0, 0, 0], [0, 0, -1]])  # from (column, row) to (x, y, z)


@dataclass(frozen=True, eq=False)
class Branch:
    line_px: Floats  # (S, 2) columns and rows, from its base to its tip
    width_px: Floats  # (S,)
    parent: int  # the place of its bearer in the list, before its own; -1 for the trunk, which comes first


@dataclass(frozen=True, eq=False)
class Picture:
    tree: Tree
    branch: Ints  # (L,) the place of each limb in the list that was given
    m_per_px: float

    def in_pixels(self, xyz_m: Floats) -> Floats:
        """(..., 2) columns and rows, as of the tree's nodes or a plan's cuts."""
        return xyz_m @ UPRIGHT.T / self.m_per_px


def flat_tree(
    branches: Sequence[Branch], system: System, trunk_diameter_mm: float | None = None, *, in_leaf: bool = False
) -> Picture:
    """With no trunk diameter, the tree is drawn at its system's usual size. That only tells spurs from shoots."""
    if not branches or branches[0].parent >= 0 or any(not 0 <= x.parent < at for at, x in enumerate(branches) if at):
        raise ValueError("The trunk comes first, and each other branch after its bearer.")
    m_per_px = _scale(branches, system, trunk_diameter_mm)
    limbs: list[Limb] = []
    for at, branch in enumerate(branches):
        line_m, width_m = m_per_px * branch.line_px @ UPRIGHT, m_per_px * branch.width_px
        if at:  # A limb starts on its bearer's centre line.
            bearer_m = limbs[branch.parent].line_m
            line_m = np.vstack([bearer_m[np.linalg.norm(bearer_m - line_m[0], axis=1).argmin()], line_m])
            width_m = np.append(width_m[0], width_m)
        even_m = resampled(line_m, STEP_M)
        radius_m = np.interp(distances_m(even_m), distances_m(line_m), width_m / 2)
        limbs.append(Limb(even_m, np.maximum(radius_m, m_per_px / 4), [at], m_per_px * _diameter_px(branch)))
        if at:
            limbs[branch.parent].children.append(limbs[-1])
    tree = bare_tree(1, 1, Skeleton(limbs[0], 0.0, 0.0), np.zeros((0, 3)), np.array([1.0, 0]), np.nan, system)
    tree = replace(tree, in_leaf=in_leaf, flat=True, scaled=trunk_diameter_mm is not None)
    return Picture(tree, np.array([limb.pieces[0] for limb in limbs[0].family()]), m_per_px)


def _diameter_px(branch: Branch) -> float:
    along_px = distances_m(branch.line_px)
    return max(float(np.median(branch.width_px[along_px <= GAUGED * along_px[-1]])), 0.5)


def _scale(branches: Sequence[Branch], system: System, trunk_diameter_mm: float | None) -> float:
    span_px = max(float(np.ptp(np.vstack([branch.line_px for branch in branches]), axis=0).max()), 1)
    trunk_px, build = _diameter_px(branches[0]), BUILDS[system]
    if trunk_diameter_mm is not None:
        if not 0 < (span_m := span_px * trunk_diameter_mm / trunk_px / 1000) <= MOST_SPAN_M:
            raise PomariumError(
                f"A trunk of {trunk_diameter_mm:g} mm would make this tree {span_m:.0f} m across. "
                "Check the diameter, or leave it out."
            )
        return span_m / span_px
    guesses_mm = [np.mean(build.trunk_diameter_mm) / trunk_px]
    if limbs_px := [_diameter_px(branch) for branch in branches if branch.parent == 0]:
        guesses_mm.append(np.mean(build.limb_diameter_mm) / np.median(limbs_px))
    return float(np.clip(span_px * np.mean(guesses_mm) / 1000, *GUESSED_SPAN_M)) / span_px
