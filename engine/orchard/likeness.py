"""How strongly two views agree that they show the same trees. Scores are natural logarithms of odds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import logsumexp

from engine.arrays import Bools, Floats, Ints
from engine.orchard.poses import apply
from engine.orchard.rows import Rows, find_rows

TRAITS = 6  # height, trunk diameter, and the leader's sideways step over its first and its second metre
# For a trunk's place along and across the row, and each trait. Trees more alike than this cannot be told apart by it.
LEAST_SPREAD = np.array([0.008, 0.008, 0.03, 1.5, 0.008, 0.008, 0.008, 0.008])
SHARPNESS = np.array([0.12, 0.25, 0.5, 1.0])  # a measure's error, as a share of the difference between neighbours
MISMEASURED = 0.1  # share of the trees
ALL_CHANGED = 0.05  # the chance that nothing is recognisable, as after years or with a poor scanner
GAP_ON_GAP, POST_ON_POST, TREE_ON_TREE, STRAY = 3.0, 2.5, 0.1, -2.0
SAME_POST_M = 0.15


@dataclass(frozen=True, eq=False)
class Layout:
    """N trees seen from above, and the posts among them."""

    xy_m: Floats  # (N, 2)
    traits: Floats  # (N, TRAITS), NaN where unknown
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
        # 1.25 times the mean is the standard deviation of normal errors, and is less moved by a wild one.
        spreads = pd.DataFrame([1.25 * pd.DataFrame(view.differences).abs().mean() for view in (found, known)])
        spread = np.sqrt(np.square(spreads).mean().to_numpy())
        self.spread = np.where(spread > LEAST_SPREAD, spread, np.nan)

    def score(self, pose: Floats, same: Ints, miss_m: Floats) -> float:
        """For found trees moved by `pose` and paired with the known rows `same` (-1 for none), `miss_m` from them."""
        paired = same >= 0
        traits = self.known.traits[same[paired]] - turned_traits(self.found.traits[paired], pose)
        return self._shapes(np.hstack([miss_m[paired] @ self.known.rows.axes, traits])) + self._pattern(pose, same)

    def _shapes(self, differences: Floats) -> float:
        """Uneven planting, heights, trunks and leaning leaders, each weighed by how well it turns out to repeat."""
        pairs = len(differences)
        if pairs >= 4:  # All may have grown, or been measured by another scanner.
            differences = differences - pd.DataFrame(differences).median().to_numpy()
        squared = np.square(differences / self.spread)[..., None]
        odds = ((4 + squared) / (4 + squared / SHARPNESS**2)) ** 2.5 / SHARPNESS  # Student's t, same against other
        evidence = np.nansum(np.log(MISMEASURED + (1 - MISMEASURED) * odds), axis=0)
        # The fit has used up some of the places' freedom, and traits are not independent.
        trust = np.array([max(pairs - 2, 0) / pairs] * 2 + [0.7] * TRAITS)
        total = logsumexp(trust[:, None] * evidence, axis=1, b=1 / len(SHARPNESS)).sum()
        return float(np.logaddexp(np.log(ALL_CHANGED), total))

    def _pattern(self, pose: Floats, same: Ints) -> float:
        """Gaps, posts and row ends."""
        found, known, back = self.found.rows, self.known.rows, np.linalg.inv(pose)
        extra_m = apply(pose, found.xy_m[same < 0])
        strays = (known.crowd(extra_m) | (known.sides(extra_m) == 2)).sum()
        near = np.unique(known.finder.query(apply(pose, found.xy_m), k=min(len(known.xy_m), 6))[1])
        unseen_m = apply(back, known.xy_m[np.setdiff1d(near, same)])
        strays += (self._is_bare(unseen_m) & (found.sides(unseen_m) == 1)).sum()
        gaps = _coinciding(apply(pose, found.gaps_m), known.gaps_m, 0.4 * known.spacing_m)
        posts = _coinciding(apply(pose, self.found.posts_m), self.known.posts_m, SAME_POST_M)
        return float(TREE_ON_TREE * (same >= 0).sum() + GAP_ON_GAP * gaps + POST_ON_POST * posts + STRAY * strays)


def _coinciding(places_m: Floats, others_m: Floats, reach_m: float) -> int:
    return int((KDTree(others_m).query(places_m)[0] < reach_m).sum())
