"""A crown as the leaves that shade each of its parts, and what a pruning truly does to it."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.random import Generator

from engine.arrays import Floats

PARTS = 48
LIMBS = 12
EXTINCTION = 0.5
FLOWERING_LIGHT = 0.30  # of full sun
WORTHWHILE = 0.12
MOST_REMOVED = 1 / 3


class Case(StrEnum):
    GOOD = "good"
    POOR = "poor"
    OVER_PRUNED = "over-pruned"
    NO_EFFECT = "no effect"


@dataclass(frozen=True)
class Work:
    """What the crew did, and to how dense a tree."""

    leaf_area_index: float  # over a middling part
    removed_share: float
    aim: float  # 1 thins what shades the darkest parts, −1 clips the lit outside, 0 cuts anywhere
    limbs_mended: float  # the chance that a badly angled limb is tied down or replaced
    bad_limbs: float = 0.3


CLEAR_CASES = {
    Case.GOOD: Work(3.4, 0.3, 1.1, 1),
    Case.POOR: Work(4.2, 0.08, -0.8, 0, bad_limbs=1),
    Case.OVER_PRUNED: Work(2.4, 0.72, 0.3, 1),
    Case.NO_EFFECT: Work(3.4, 0, 0, 0, bad_limbs=0),
}


@dataclass(frozen=True, eq=False)
class Crown:
    """Row 0 is before the pruning, and row 1 after."""

    shade: Floats  # (2, PARTS), the leaf area index above each part, from the outermost inwards
    angle_deg: Floats  # (2, LIMBS)
    benefit: float  # the gain in the well-lit share of the crown, with a little for mended limbs
    over_pruned: bool

    @property
    def effective(self) -> bool:
        return self.benefit >= WORTHWHILE and not self.over_pruned


def random_work(rng: Generator) -> Work:
    """The four cases shade into each other, so that many prunings are near the line."""
    case = list(Case)[rng.choice(4, p=[0.5, 0.22, 0.12, 0.16])]
    removed, aim, mended = {
        Case.GOOD: ((0.12, 0.33), (0.2, 1.2), (0.3, 1)),
        Case.POOR: ((0.03, 0.28), (-1, 0.3), (0, 0.6)),
        Case.OVER_PRUNED: ((0.33, 0.65), (-0.3, 1), (0, 1)),
        Case.NO_EFFECT: ((0, 0), (0, 0), (0, 0)),
    }[case]
    density = 2 * 3.3 ** rng.beta(1.3, 1.8)
    return Work(density, rng.uniform(*removed), rng.uniform(*aim), rng.uniform(*mended), rng.uniform(0, 0.6))


def prune_crown(rng: Generator, work: Work, good_deg: tuple[float, float]) -> Crown:
    depth = np.linspace(0.12, 1.88, PARTS)
    before = work.leaf_area_index * depth * rng.lognormal(0, 0.2, PARTS)
    # Cuts are lumpy, and a limb taken from high up shades more than its share.
    cut = np.exp(work.aim * 0.8 * (depth - 1)) * rng.gamma(10, 0.1, PARTS)
    after = before * (1 - work.removed_share) ** (1.6 * cut / np.average(cut, weights=before**0.5))
    shade = np.stack([before, after])

    low, high = good_deg
    good = rng.uniform(low + 0.1 * (high - low), high - 0.15 * (high - low), (2, LIMBS))
    steep = (rng.random(LIMBS) < 0.7) & (low > 0)
    astray = np.where(steep, low - rng.uniform(2, 22, LIMBS), high + rng.uniform(2, 30, LIMBS))
    bad = rng.random(LIMBS) < work.bad_limbs
    mended = bad & (rng.random(LIMBS) < work.limbs_mended)
    was_deg = np.where(bad, astray, good[0])
    lifted_deg = was_deg * (1 - work.removed_share * rng.uniform(0, 0.15, LIMBS))  # A lightened limb springs up.

    well_lit = (1 / (1 + (FLOWERING_LIGHT / np.exp(-EXTINCTION * shade)) ** 4)).mean(1)
    benefit = well_lit[1] - well_lit[0] + 0.08 * mended.mean()
    angle_deg = np.stack([was_deg, np.where(mended, good[1], lifted_deg)])
    return Crown(shade, angle_deg, float(benefit), work.removed_share > MOST_REMOVED)
