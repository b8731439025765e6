"""From the fruit that a scan sees to the fruit that hangs, by the ratio on some trees that were counted by hand."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from engine.arrays import Ints
from engine.crop.estimate import Estimate, student_t

LEAST_HAND_COUNTS = 5
SHARED_IN_A_ROW = 0.5  # of the variance of a tree's error: its row had one light, one pass and one pruning crew


@dataclass(frozen=True)
class Calibration:
    """The ratio estimator, for x fruit detected and y counted by hand on each of n trees."""

    ratio: float  # R = Σy / Σx
    scatter: float  # s, where s² = Σ(y − R·x)² / (n − 1)
    trees: int  # n
    mean_detected: float  # x̄

    def margin(self, detected: Any) -> Any:
        """For one tree: t · s · √(u · (1 + u/n)), with u = max(x, 1) / x̄."""
        return self.row_margin(detected, 1)

    def row_margin(self, detected: Any, trees: Any) -> Any:
        """For the sum of m trees in a row. Their errors are alike, so its first term grows by 1 + (m − 1) · ρ."""
        size, alike = np.maximum(detected, 1) / self.mean_detected, 1 + (trees - 1) * SHARED_IN_A_ROW
        return student_t(self.trees) * self.scatter * np.sqrt(size * (alike + size / self.trees))

    def ends_margin(self, at_ends: ArrayLike, inside: ArrayLike) -> float:
        """For the trees at a scan's ends, which no hand count speaks for.

        Where they show less fruit than the rest, they may bear less, or have been seen from fewer angles. The whole
        difference counts as one standard error.
        """
        ends, rest = np.asarray(at_ends, float), np.asarray(inside, float)
        return student_t(self.trees) * self.ratio * abs(ends.sum() - len(ends) * rest.mean()) if len(rest) else 0.0

    def total(self, detected: float, trees: int) -> Estimate:
        """For X fruit detected on N trees, the n among them: R·X ± t · (X / x̄) · s · √((1 − n/N) / n)."""
        error = self.scatter * np.sqrt(max(1 - self.trees / trees, 0) / self.trees)
        return Estimate(self.ratio * detected, float(student_t(self.trees) * detected / self.mean_detected * error))


def calibrate(detected: ArrayLike, by_hand: ArrayLike) -> Calibration | None:
    """None from too few trees, or if nothing was detected on them."""
    x, y = np.asarray(detected, float), np.asarray(by_hand, float)
    if len(x) < LEAST_HAND_COUNTS or not x.any():
        return None
    ratio = y.sum() / x.sum()
    return Calibration(float(ratio), float(np.std(y - ratio * x, ddof=1)), len(x), float(x.mean()))


def one_from_each(items: int, groups: int, seed: int) -> Ints:
    """Split 0, 1, 2, ... into equal groups and draw one from each. All of them, if there are no more than groups."""
    edges = np.linspace(0, items, min(groups, items) + 1).round().astype(int)
    return np.random.default_rng(seed).integers(edges[:-1], edges[1:])


def choose_trees(trees: pd.DataFrame, wanted: int, seed: int) -> pd.Index:
    """Trees to count by hand, from the lightest to the heaviest.

    Args:
        trees: With count, at_end, doubtful, corrected and polliniser.
    """
    usable = trees["count"].notna() & ~(trees.doubtful | trees.corrected | trees.polliniser)
    inner = usable & ~trees.at_end
    ranked = trees["count"][inner if inner.sum() >= LEAST_HAND_COUNTS else usable].sort_values(kind="stable")
    return ranked.index[one_from_each(len(ranked), wanted, seed)]
