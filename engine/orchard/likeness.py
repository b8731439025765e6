"""How strongly two views agree that they show the same trees. Scores are natural logarithms of odds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from engine.arrays import Bools, Floats, Ints
from engine.orchard.poses import apply
from engine.orchard.rows import Rows, find_rows

LEANS = ["low_lean_east_m", "low_lean_north_m", "high_lean_east_m", "high_lean_north_m"]
TRAITS = ["height_m", "trunk_diameter_mm", *LEANS]
# For a trunk's place along and across the row, and each trait. Trees more alike than this cannot be told apart by it.
LEAST_SPREAD = np.array([0.008, 0.008, 0.03, 1.5, 0.008, 0.008, 0.008, 0.008])
SHARPNESS = np.array([0.12, 0.25, 0.5, 1.0])  # a measure's error, as a share of the difference between neighbours
QUARTILE = 0.741  # of Student's t with four degrees of freedom, which errors are taken to follow
MISMEASURED = 0.1  # share of the trees
ALL_CHANGED = 0.05  # the chance that nothing is recognisable, as after years or with a poor scanner
GAP_ON_GAP, STRAY = 3.0, -2.0
POSTS_IN_STEP = 3.5  # for all of them together: they recur along a row and line up across rows, so they cannot add up
SAME_POST_M = 0.15


@dataclass(frozen=True, eq=False)
class Layout:
    """N trees seen from above, and the posts among them."""

    xy_m: Floats  # (N, 2)
    traits: Floats  # (N, 6), the TRAITS; NaN where unknown
    posts_m: Floats  # (P, 2)

    @cached_property
    def rows(self) -> Rows:
        return find_rows(self.xy_m)

    @cached_property
    def differences(self) -> Floats:
        """Between neighbours, which is what a match that is off by one would leave."""
        rows = self.rows
        uneven_m = rows.steps_m - np.round(rows.steps_m / rows.spacing_m) * [rows.spacing_m, 0]
        return np.hstack([uneven_m, self.traits[rows.neighbours[1]] - self.traits[rows.neighbours[0]]])


def turned_traits(traits: Floats, pose: Floats) -> Floats:
    return np.hstack([traits[:, :2], traits[:, 2:4] @ pose[:2, :2], traits[:, 4:] @ pose[:2, :2]])


class Judge:
    def __init__(self, found: Layout, known: Layout, is_bare: Callable[[Floats], Bools]) -> None:
        """`is_bare` says of places in the found trees' frame whether the scan shows ground with no tree on it."""
        self.found, self.known, self._is_bare = found, known, is_bare
        spreads = pd.DataFrame([_medians(np.abs(view.differences)) / QUARTILE for view in (found, known)])
        spread = np.sqrt(np.square(spreads).mean().to_numpy())
        self.spread = np.where(spread > LEAST_SPREAD, spread, np.nan)

    def round(self, anchor: int, trees: int) -> "Judge":
        """For only so many of the found trees, those nearest to one."""
        near = self.found.rows.finder.query(self.found.xy_m[anchor], k=trees)[1]
        return Judge(
            Layout(self.found.xy_m[near], self.found.traits[near], self.found.posts_m), self.known, self._is_bare
        )

    def score(self, pose: Floats, same: Ints, miss_m: Floats, *, by_gps: bool) -> float:
        """For found trees moved by `pose` and paired with the known rows `same` (-1 for none), `miss_m` from them.

        Where GPS vouches for the place, trees that look different may still be the same ones.
        """
        paired = same >= 0
        traits = self.known.traits[same[paired]] - turned_traits(self.found.traits[paired], pose)
        shapes = self._shapes(np.hstack([miss_m[paired] @ self.known.rows.axes, traits]))
        return float(np.logaddexp(shapes, np.log(ALL_CHANGED)) if by_gps else shapes) + self._pattern(pose, same)

    def _shapes(self, differences: Floats) -> float:
        """Uneven planting, heights, trunks and leaning leaders, each weighed by how well it turns out to repeat."""
        pairs = len(differences)
        if pairs >= 4:  # All may have grown, or been measured by another scanner.
            differences = differences - _medians(differences)
        squared = np.square(differences / self.spread)[..., None]
        odds = ((4 + squared) / (4 + squared / SHARPNESS**2)) ** 2.5 / SHARPNESS  # Student's t, same against other
        evidence = np.nansum(np.log(MISMEASURED + (1 - MISMEASURED) * odds), axis=0)
        # The fit has used up some of the places' freedom, and traits are not independent.
        trust = np.array([max(pairs - 2, 0) / pairs] * 2 + [0.7] * len(TRAITS))
        return float((np.logaddexp.reduce(trust[:, None] * evidence, axis=1) - np.log(len(SHARPNESS))).sum())

    def _pattern(self, pose: Floats, same: Ints) -> float:
        """Gaps, posts and row ends."""
        found, known, back = self.found.rows, self.known.rows, np.linalg.inv(pose)
        extra_m = apply(pose, found.xy_m[same < 0])
        strays = (known.crowd(extra_m) | (known.sides(extra_m) == 2)).sum()
        near = np.unique(known.finder.query(apply(pose, found.xy_m), k=min(len(known.xy_m), 6))[1])
        unseen_m = apply(back, known.xy_m[np.setdiff1d(near, same)])
        strays += (self._is_bare(unseen_m) & (found.sides(unseen_m) == 1)).sum()
        gaps = _coinciding(apply(pose, found.gaps_m), known.gaps_m, 0.4 * known.spacing_m)
        posts: float = _coinciding(apply(pose, self.found.posts_m), self.known.posts_m, SAME_POST_M)
        posts = min(posts / max(len(self.found.posts_m) / 2, 1), 1)
        return float((same >= 0).mean() + GAP_ON_GAP * gaps + POSTS_IN_STEP * posts + STRAY * strays)


def _medians(values: Floats) -> Floats:
    """Of what is known in each column; NaN for a column with nothing."""
    ordered, known = (
        np.sort(np.vstack([values, np.full(values.shape[1], np.nan)]), axis=0),
        (~np.isnan(values)).sum(axis=0),
    )
    return np.take_along_axis(ordered, np.array([np.maximum(known - 1, 0) // 2, known // 2]), axis=0).mean(axis=0)


def _coinciding(places_m: Floats, others_m: Floats, reach_m: float) -> int:
    return int((KDTree(others_m).query(places_m)[0] < reach_m).sum())
