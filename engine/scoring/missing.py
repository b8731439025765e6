"""Why a criterion is unknown on the verdict's days: which sensor, and how many days."""

from collections.abc import Sequence

import numpy as np

from engine.arrays import Bools
from engine.scoring import angle, gaps, light, microclimate
from engine.scoring.grid import ZERO, Grid
from engine.scoring.inputs import VERDICT_DAY, WINDOW_DAYS
from engine.scoring.transmittance import LEAST_HOURS, LEAST_SENSORS, MIDDAY, transmittance
from engine.scoring.words import counted, listed

WINDOW = slice(ZERO + VERDICT_DAY + 1 - WINDOW_DAYS, ZERO + VERDICT_DAY + 1)
WINDOW_NAME = f"days {VERDICT_DAY + 1 - WINDOW_DAYS} to {VERDICT_DAY}"


def light_lacks(grid: Grid) -> str:
    names = grid.light_sensors
    if len(names) < LEAST_SENSORS:
        return f"it needs {LEAST_SENSORS} light sensors in the canopy, and has {len(names) or 'none'}"
    read = gaps.count(grid.par[..., MIDDAY]) >= LEAST_HOURS
    after, before = (read[:, days].sum(-1) >= light.LEAST_DAYS for days in (WINDOW, slice(ZERO)))
    if after.sum() < LEAST_SENSORS or (before.sum() >= LEAST_SENSORS > (after & before).sum()):
        return _short(names, read[:, WINDOW], light.LEAST_DAYS, WINDOW_NAME)
    if before.sum() < LEAST_SENSORS:
        if grid.dormant:
            return f"it needs {len(names)} control sensors in an unpruned tree, or light readings from last summer"
        return _short(names, read[:, :ZERO], light.LEAST_DAYS, "the week in leaf before")
    tau = transmittance(grid.par, grid.reference_par)[0]
    if gaps.median(light.variation(tau[:ZERO])) < light.LEAST_CV0:
        return "the sensors all read alike before, so hang them at mixed heights and depths"
    if (read[:, WINDOW] & np.isnan(tau[WINDOW].T)).any() or (read[:, :ZERO] & np.isnan(tau[:ZERO].T)).any():
        return "too many middays were too dark to measure"
    return f"the same sensors did not all report on {light.LEAST_DAYS} days before and after"


def angle_lacks(grid: Grid) -> str:
    if len(grid.limbs) < angle.LEAST_LIMBS:
        return f"it needs a scan, or tilt sensors on {angle.LEAST_LIMBS} limbs, and has {len(grid.limbs) or 'none'}"
    return _short(grid.limbs, gaps.count(grid.angle_deg[:, WINDOW]) > 0, angle.LEAST_DAYS, WINDOW_NAME)


def microclimate_lacks(grid: Grid) -> str:
    if not grid.air_sensors:
        return "it needs a temperature and humidity sensor in the canopy"
    reference = gaps.count(grid.reference_air[:, WINDOW].sum(0)) >= microclimate.LEAST_HOURS
    if not reference.any():
        return f"no reference station gave temperature and humidity on {WINDOW_NAME}"
    if reference.sum() < microclimate.LEAST_DAYS:
        return _short(["the reference station"], reference[None], microclimate.LEAST_DAYS, WINDOW_NAME)
    whole = microclimate.whole_days(grid)[:, WINDOW]
    return _short(
        grid.air_sensors, whole, microclimate.LEAST_DAYS, f"{WINDOW_NAME}, with both temperature and humidity"
    )


def _short(names: Sequence[str], read: Bools, least: int, when: str) -> str:
    days = read.sum(-1).tolist()
    short = [f"{name} has {counted(n, 'day')}" for name, n in zip(names, days, strict=True) if n < least]
    return f"{listed(short)} of the {least} needed in {when}"
