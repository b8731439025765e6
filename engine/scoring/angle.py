"""Criterion 2: do the limbs hold a good angle?"""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.scoring import gaps
from engine.scoring.grid import Grid
from engine.scoring.inputs import Pruning, Thresholds

LEAST_LIMBS = 2
LEAST_DAYS = 2
UPRIGHT_DEG = 30  # A steeper limb's swing is measured against this, or any tremor would fail it.


@dataclass(frozen=True, eq=False)
class Angle:
    """A value for each window."""

    q: Floats  # the share of good limbs; NaN where unknown
    limbs: Ints
    from_scan: Bools

    def passes(self, limits: Thresholds) -> Bools:
        return self.q >= limits.good_limb_share


def judge_angle(grid: Grid, pruning: Pruning, limits: Thresholds) -> Angle:
    """From tilt sensors, or where they fall short from a scan, which tests the range alone."""
    good_deg = limits.good_angles_deg(pruning.system)
    medians_deg = gaps.median(grid.angle_deg)[:, grid.windows]  # (limbs, windows, days)
    mean_deg = gaps.mean(medians_deg, LEAST_DAYS)
    swing = (gaps.highest(medians_deg) - gaps.lowest(medians_deg)) / np.maximum(mean_deg, UPRIGHT_DEG)
    good = (in_range(mean_deg, good_deg) & (gaps.rounded(swing) < limits.angle_swing)).sum(0)
    limbs = gaps.count(mean_deg.T)
    from_scan = np.zeros(len(limbs), bool)
    before_deg = () if pruning.dormant else pruning.scan_angles_before_deg  # Only light shows a dormant change.
    for windows, angles in (slice(1), before_deg), (slice(1, None), pruning.scan_angles_deg):
        scanned_deg = np.array(angles, float)
        if (scanned := gaps.count(scanned_deg)) >= LEAST_LIMBS:
            from_scan[windows] = short = limbs[windows] < LEAST_LIMBS
            good[windows][short], limbs[windows][short] = in_range(scanned_deg, good_deg).sum(), scanned
    return Angle(gaps.rounded(good / gaps.only(limbs >= LEAST_LIMBS, limbs * 1.0)), limbs, from_scan)


def in_range(angle_deg: Floats, good_deg: tuple[float, float]) -> Bools:
    angle_deg = gaps.rounded(angle_deg)
    return (angle_deg >= good_deg[0]) & (angle_deg <= good_deg[1])
