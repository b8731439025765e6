"""From some stretches of row to the whole block. Neighbouring trees are alike, so the stretch is the unit."""

from dataclasses import dataclass
from itertools import pairwise
from math import ceil, hypot, nan

import numpy as np
import pandas as pd

from engine.arrays import Bools
from engine.crop.calibration import one_from_each
from engine.crop.estimate import Estimate, student_t
from engine.names import Standing

LONGEST_GAP = 4  # empty places in a run; a longer hole in the numbers is a part that was not scanned
LEAST_STRETCHES = 3  # for an interval
FEWEST_SUGGESTED = 8
NEARLY_ALL = 0.9


@dataclass(frozen=True, eq=False)
class Sample:
    stretches: pd.DataFrame  # fruit, and the places that bore it
    rest: float  # the block's other places

    @property
    def share(self) -> float:
        return float(self.stretches.places.sum() / (self.stretches.places.sum() + self.rest))


def sample_of(trees: pd.DataFrame, planted: int, *, holes_are_gaps: bool) -> Sample:
    """Group a block's counted trees into stretches.

    Args:
        trees: All that are known, in walking order, with row, position, status, and `fruit` where counted.
        planted: Planting places, empty ones included.
        holes_are_gaps: A scan skips a number only at an empty place. A clipboard may skip any tree.
    """
    row, position = pd.factorize(trees.row)[0], trees.position.to_numpy(float, na_value=np.nan)
    fruit, missing = trees.fruit.to_numpy(float, na_value=np.nan), (trees.status == Standing.MISSING).to_numpy()
    counted, holes = np.flatnonzero(~np.isnan(fruit)), _holes(row, position)
    empty = np.cumsum(missing + np.where(holes <= LONGEST_GAP, holes, 0) * holes_are_gaps)
    unknown = max(planted - (~missing).sum() - empty[-1], 0)
    rest = unknown + (~missing).sum() - len(counted)

    goes_on = _holes(row[counted], position[counted]) <= LONGEST_GAP
    # Where no tree is known, places are as often empty as in the stretches. A known tree is no empty place.
    places = 1 + np.diff(empty[counted], prepend=0) * goes_on * unknown / max(rest, 1)
    stretch = np.cumsum(np.where(goes_on, 0, 1))
    if rest < min((1 - NEARLY_ALL) * (places.sum() + rest), places.sum() / stretch[-1]):
        stretch = counted  # What is left is an odd tree here and there, not another stretch.
    return Sample(pd.DataFrame({"fruit": fruit[counted], "places": places}).groupby(stretch).sum(), float(rest))


def at_ends(trees: pd.DataFrame) -> Bools:
    """Which trees, in walking order, are the first or the last of a run of counted ones."""
    counted, ends = trees["count"].notna().to_numpy(), np.zeros(len(trees), bool)
    runs = trees[counted]
    starts = ~(_holes(pd.factorize(runs.row)[0], runs.position.to_numpy(float, na_value=np.nan)) <= LONGEST_GAP)
    ends[counted] = starts | np.roll(starts, -1)
    return ends


def _holes(row: np.ndarray, position: np.ndarray) -> np.ndarray:
    """The numbers that are skipped before each tree; NaN at the start of a row, and for a tree with no number."""
    return np.where(np.diff(row, prepend=-2) == 0, np.maximum(np.diff(position, prepend=np.nan) - 1, 0), np.nan)


def expand(scanned: Estimate, sample: Sample) -> Estimate:
    """The block's fruit, from that of its k stretches, each with y fruit on m of its M places.

    With p = Σy / Σm it is p·M, and the sampling's margin is t · (M / m̄) · s · √((1 − Σm/M) / k), where
    s² = Σ(y − p·m)² / (k − 1). The calibration's margin is added in quadrature.
    """
    if not sample.rest:
        return scanned
    fruit, places, k = sample.stretches.fruit, sample.stretches.places, len(sample.stretches)
    whole = scanned.times(1 / sample.share)
    if k < LEAST_STRETCHES:
        return Estimate(whole.value, nan)
    scatter = np.std(fruit - places * fruit.sum() / places.sum(), ddof=1)
    margin = student_t(k) * scatter * np.sqrt(k * (1 - sample.share)) / sample.share
    return Estimate(whole.value, hypot(whole.margin, margin))


def suggest_stretches(rows: pd.DataFrame, share: float, length: int, seed: int) -> pd.DataFrame:
    """Stretches spread evenly over a block, by lot. Both frames have row, and the `first` and `last` position."""
    pieces = []
    for row, first, last in rows[["row", "first", "last"]].to_numpy():
        edges = np.linspace(first, last + 1, max(round((last + 1 - first) / length), 1) + 1).round().astype(int)
        pieces += [(row, start, end - 1) for start, end in pairwise(edges)]
    chosen = one_from_each(len(pieces), max(ceil(round(share * len(pieces), 6)), FEWEST_SUGGESTED), seed)
    return pd.DataFrame(pieces, columns=["row", "first", "last"]).iloc[chosen].reset_index(drop=True)
