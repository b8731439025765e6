"""One token a day: any number of sensors, pooled into figures that do not follow the weather."""

from collections.abc import Sequence
from enum import StrEnum

import numpy as np

from engine.arrays import Floats
from engine.scoring import gaps
from engine.scoring.angle import in_range
from engine.scoring.grid import ZERO, Grid, lay_out
from engine.scoring.inputs import GOOD_ANGLES_DEG, Pruning, Series
from engine.scoring.transmittance import MIDDAY, same_layout, transmittance

DAYLIGHT = slice(7, 17)  # Sunflecks average out over more hours than the rules use.
DARKEST_TAU = 0.003


class Kind(StrEnum):
    LIGHT = "light"
    ANGLE = "angle"
    MICROCLIMATE = "microclimate"


COLUMNS = {Kind.LIGHT: slice(0, 16), Kind.ANGLE: slice(16, 21), Kind.MICROCLIMATE: slice(21, 31)}
SENSED = 31
FIGURES = SENSED + 3


def daily_figures(pruning: Pruning, sensors: Sequence[Series]) -> Floats:
    """(days from −7, FIGURES), NaN in gaps. After day 0, a row rests on its own day and the baseline alone."""
    grid = lay_out(pruning, sensors)
    figures = np.empty((FIGURES, grid.par.shape[1]), np.float32)
    figures[COLUMNS[Kind.LIGHT]] = _light(grid)
    figures[COLUMNS[Kind.ANGLE]] = _angle(grid, pruning)
    figures[COLUMNS[Kind.MICROCLIMATE]] = _microclimate(grid)
    figures[SENSED] = gaps.mean(grid.reference_par[:, MIDDAY])
    figures[SENSED + 1] = pruning.dormant
    figures[SENSED + 2] = pruning.removed_share
    return figures.T


def _light(grid: Grid) -> list[Floats]:
    """The crown's light today and unpruned, and how the change falls on its darker and brighter parts."""
    tau, real = transmittance(grid.par, grid.reference_par, DAYLIGHT)
    now = np.log(np.maximum(tau, DARKEST_TAU))
    alike = real[:ZERO] == real[:ZERO].any()  # τ with and without a reference are on different scales.
    was = np.broadcast_to(gaps.mean(gaps.only(alike, now[:ZERO].T)), now.shape)
    was_real, controlled = np.full(len(real), real[:ZERO].any()), np.zeros(len(real), bool)
    baseline_days = np.full(len(real), (alike & (gaps.count(tau[:ZERO]) > 0)).sum())
    if grid.dormant and len(grid.control_par) and len(grid.par):
        control_tau, control_real = transmittance(grid.control_par, grid.reference_par, DAYLIGHT)
        controlled = same_layout(tau, control_tau)
        # Which control matches which sensor is not recorded, so they are paired by rank.
        rank = np.argsort(np.argsort(now, -1), -1)
        place = ((rank + 0.5) * (gaps.count(control_tau) / np.maximum(gaps.count(now), 1))[:, None]).astype(int)
        ranked = np.sort(np.log(np.maximum(control_tau, DARKEST_TAU)), -1)
        was = np.where(controlled[:, None], np.take_along_axis(ranked, place.clip(0, ranked.shape[1] - 1), -1), was)
        was_real = np.where(controlled, control_real, was_real)
    pair = gaps.only(~np.isnan(now + was), np.stack([now, was]))  # (2, days, sensors)
    change, sensors = pair[0] - pair[1], gaps.count(pair[0])
    centred = pair - gaps.mean(pair)[..., None]
    darkness = gaps.mean(centred[1] ** 2, 2)
    spread = np.sqrt(gaps.mean(centred**2, 2))
    tilt = gaps.mean((centred[0] - centred[1]) * centred[1]) / (darkness + 0.05)
    lit = gaps.mean(1 / (1 + (0.3 * np.exp(-pair)) ** 4))  # about the share above the 30% that wood needs to flower
    linear = np.exp(pair)
    cv = gaps.deviation(linear) / gaps.mean(linear)
    absolute = [gaps.mean(pair[1]), gaps.mean(change), *gaps.quantiles(change, 0, 0.5, 1), lit[1], lit[0] - lit[1]]
    relative = [spread[1], spread[0] - spread[1], cv[1], cv[0] - cv[1], tilt, gaps.deviation(change)]
    layout = np.stack([1 / np.maximum(sensors, 1), controlled, baseline_days])
    return [*gaps.only(real & was_real, np.stack(absolute)), *relative, *gaps.only(sensors > 0, layout)]


def _angle(grid: Grid, pruning: Pruning) -> list[Floats]:
    angle_deg, good_deg = gaps.mean(grid.angle_deg).T, GOOD_ANGLES_DEG[pruning.system]  # (days, limbs)
    good = gaps.only(~np.isnan(angle_deg), in_range(angle_deg, good_deg) * 1.0)
    share, limbs = gaps.mean(good), gaps.count(good)
    mended = gaps.mean(good - gaps.mean(good[:ZERO].T))
    moved_deg = angle_deg - gaps.mean(angle_deg[:ZERO].T)
    if pruning.scan_angles_deg:
        after, before = (
            gaps.mean(in_range(np.array(x, float), good_deg) * 1.0)
            for x in (pruning.scan_angles_deg, pruning.scan_angles_before_deg)
        )
        share[ZERO + 1 :], limbs[ZERO + 1 :] = after, len(pruning.scan_angles_deg)
        mended[ZERO + 1 :] = mended[ZERO + 1 :] if np.isnan(before) else after - before
    lift = gaps.median(gaps.only(abs(moved_deg) < 8, moved_deg / np.maximum(angle_deg, 10)))
    return [share, mended, np.log1p(gaps.mean(abs(moved_deg))), lift, 1 / gaps.only(limbs > 0, limbs * 1.0)]


def _microclimate(grid: Grid) -> list[Floats]:
    """For temperature and humidity: the canopy's excess by day over that by night, and its swing."""
    excess = grid.air_excess
    by_day, by_night = gaps.mean(excess[..., 9:15], 3), gaps.mean(excess[..., [0, 1, 2, 3, 22, 23]], 3)
    daily = np.concatenate([by_day - by_night, gaps.deviation(excess, 12)])  # (4, sensors, days)
    change = daily - gaps.mean(daily[..., :ZERO])[..., None]
    pooled = gaps.mean(np.concatenate([daily, change]).swapaxes(1, 2))
    open_air = grid.reference_air
    return [*pooled, *gaps.only(~np.isnan(pooled[2]), np.stack([gaps.deviation(open_air[0]), gaps.mean(open_air[1])]))]
