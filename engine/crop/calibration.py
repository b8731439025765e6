"""From the fruit that a scan sees to the fruit that hangs, by the ratio on some trees that were counted by hand."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from engine.arrays import Ints
from engine.crop.estimate import Estimate, student_t

LEAST_HAND_COUNTS = 5


@dataclass(frozen=True)
class Calibration:
    """The ratio estimator, for x fruit detected and y counted by hand on each of n trees."""

    ratio: float  # R = Σy / Σx
    scatter: float  # s, where s² = Σ(y − R·x)² / (n − 1)
    trees: int  # n
    mean_detected: float  # x̄

    def margin(self, detected: Any) -> Any:
        """For one tree, or for the sum of a few: t · s · √(u · (1 + u/n)), with u = max(x, 1) / x̄."""
        size = np.maximum(detected, 1) / self.mean_detected
        return student_t(self.trees) * self.scatter * np.sqrt(size * (1 + size / self.trees))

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
        trees: The whole block, with row, position, count, doubtful, corrected and polliniser.
    """
    places = trees.groupby("row").position
    at_end = (trees.position == places.transform("min")) | (trees.position == places.transform("max"))
    usable = trees["count"].notna() & ~(trees.doubtful | trees.corrected | trees.polliniser)
    inner = usable & ~at_end.fillna(False).astype(bool)
    ranked = trees["count"][inner if inner.sum() >= LEAST_HAND_COUNTS else usable].sort_values(kind="stable")
    return ranked.index[one_from_each(len(ranked), wanted, seed)]
