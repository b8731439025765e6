"""Criterion 3: does the air in the canopy keep in step with the open air?"""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.scoring import gaps
from engine.scoring.grid import Grid
from engine.scoring.inputs import Thresholds

LEAST_HOURS = 18
LEAST_DAYS = 3


@dataclass(frozen=True, eq=False)
class Microclimate:
    """A value for each window; NaN where unknown."""

    r_t: Floats  # °C
    r_h: Floats  # points of relative humidity
    sensors: Ints

    def passes(self, limits: Thresholds) -> Bools:
        return (self.r_t < limits.temperature_range_c) & (self.r_h < limits.humidity_range_points)


def whole_days(grid: Grid) -> Bools:
    """(sensors, days): enough hours are paired with the reference."""
    return gaps.count(grid.air_excess[0]) >= LEAST_HOURS


def judge_microclimate(grid: Grid) -> Microclimate:
    """R: the 95th minus the 5th percentile of hourly canopy − reference over a window, median across sensors."""
    whole, windows = whole_days(grid), grid.windows
    pooled = gaps.only(whole[..., None], grid.air_excess).take(windows, 2)  # (2, sensors, windows, days, 24)
    low, high = gaps.quantiles(pooled.reshape(2, len(whole), len(windows), windows.shape[1] * 24), 0.05, 0.95)
    known = whole[:, windows].sum(-1) >= LEAST_DAYS
    r_t, r_h = gaps.rounded(gaps.median(np.swapaxes(gaps.only(known, high - low), 1, 2)))
    return Microclimate(r_t, r_h, known.sum(0))
