"""Criterion 1: has light become more even through the canopy?"""

from dataclasses import dataclass, fields

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.scoring import gaps
from engine.scoring.grid import ZERO, Grid
from engine.scoring.inputs import Thresholds
from engine.scoring.transmittance import LEAST_SENSORS, same_layout, transmittance

LEAST_DAYS = 3
LEAST_CV0 = 0.05


@dataclass(frozen=True, eq=False)
class Light:
    """A value for each window; NaN where light is unknown."""

    g: Floats  # the median gain
    cv: Floats
    cv0: Floats
    tau: Floats  # NaN without a real reference
    tau0: Floats
    sensors: Ints
    own_gain: Bools  # The window's last day has a gain.
    clear: Bools  # Each of its days is more even than every baseline day.
    from_controls: Bools

    def passes(self, limits: Thresholds) -> Bools:
        return (self.g > limits.light_gain) & self.clear

    def too_open(self, limits: Thresholds) -> Bools:
        return (self.tau > limits.open_transmittance) & (gaps.rounded(self.tau - self.tau0) >= limits.open_rise)


def judge_light(grid: Grid) -> Light:
    tau, real = transmittance(grid.par, grid.reference_par)
    own = _against_baseline(tau, real, grid.windows)
    if not (grid.dormant and len(grid.control_par)):
        return own
    controlled = _against_controls(tau, real, *transmittance(grid.control_par, grid.reference_par), grid.windows)
    known = ~np.isnan(controlled.g)
    return Light(*(np.where(known, getattr(controlled, f.name), getattr(own, f.name)) for f in fields(Light)))


def variation(tau: Floats) -> Floats:
    """CV: the sample standard deviation over the mean, across the sensors of the last axis."""
    level = gaps.mean(tau)
    return gaps.deviation(tau, LEAST_SENSORS) / gaps.only(level > 0, level)


def _against_baseline(tau: Floats, real: Bools, windows: Ints) -> Light:
    """Each day is compared with the baseline over the same sensors, S, so that losing one changes nothing."""
    before = tau[:ZERO]
    in_s = ~np.isnan(tau) & (gaps.count(before.T) >= LEAST_DAYS)  # (days, sensors)
    in_s[:ZERO] = False
    has_all = (in_s[:, None] & np.isnan(before)).sum(-1) == 0  # (days, baseline days)
    before = gaps.only(in_s[:, None] & has_all[..., None], before)  # (days, baseline days, sensors)
    cv_before = variation(before)
    tau0 = gaps.median(gaps.only(real[:ZERO], gaps.mean(before)))
    cv0, floor = gaps.median(cv_before, LEAST_DAYS), gaps.lowest(cv_before)
    return _over_windows(gaps.only(in_s, tau), real, cv0, tau0, floor[windows], windows, from_controls=False)


def _against_controls(tau: Floats, real: Bools, control_tau: Floats, control_real: Bools, windows: Ints) -> Light:
    cv0 = gaps.only(same_layout(tau, control_tau), variation(control_tau))
    tau0 = gaps.only(control_real, gaps.mean(control_tau))
    return _over_windows(tau, real, cv0, tau0, gaps.lowest(cv0[windows])[:, None], windows, from_controls=True)


def _over_windows(
    tau: Floats, real: Bools, cv0: Floats, tau0: Floats, floor: Floats, windows: Ints, *, from_controls: bool
) -> Light:
    """`floor` is the lowest baseline CV, for each day of each window."""
    cv = variation(tau)
    gain = 1 - cv / gaps.only(gaps.rounded(cv0) >= LEAST_CV0, cv0)
    counted = ~np.isnan(gain)[windows]
    daily = np.stack([gain, cv, cv0, gaps.only(real, gaps.mean(tau)), gaps.only(real, tau0)])[:, windows]
    medians = gaps.only(counted.sum(-1) >= LEAST_DAYS, gaps.median(gaps.only(counted, daily)))
    g, window_cv, window_cv0, window_tau, window_tau0 = gaps.rounded(medians)
    sensors = (gaps.count(tau)[windows] * counted).max(-1)
    clear = ((gaps.rounded(cv)[windows] >= gaps.rounded(floor)) & counted).sum(-1) == 0
    source = np.full(len(g), from_controls)
    return Light(g, window_cv, window_cv0, window_tau, window_tau0, sensors, counted[:, -1], clear, source)
