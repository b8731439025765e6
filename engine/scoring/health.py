"""Is a sensor silent, stuck or out of range?"""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Floats
from engine.scoring.cleaning import POSSIBLE, possible
from engine.scoring.names import Quantity

HOUR_S = 3600
RECENT_S = 7 * 24 * HOUR_S  # Older readings change nothing but the time of the last one.
SILENT_S = 24 * HOUR_S
MISSED_REPORTS = 3
IMPOSSIBLE_SHARE = 0.1
DARKEST_PAR = -10  # Many sound sensors read just under 0 in the dark.
STUCK_READINGS = 12
STUCK_HOURS = 24
FOG_HOURS = 120  # Air can stay saturated, and a sensor under snow at freezing point, for days.
FOG_HUMIDITY = 97


class State(StrEnum):
    WORKING = "working"
    SILENT = "silent"
    STUCK = "stuck"
    OUT_OF_RANGE = "out of range"


@dataclass(frozen=True)
class Health:
    state: State
    why: str = ""


def sensor_health(time_s: ArrayLike, value: ArrayLike, quantity: str, now_s: float) -> Health:
    """Judge one quantity from its raw readings of the last RECENT_S, or from its last reading if it has none."""
    times, first = np.unique(np.asarray(time_s, np.float64), return_index=True)
    past = times <= now_s + HOUR_S  # A clock set years ahead must not hide a silence.
    times, values = times[past], np.asarray(value, np.float64)[first][past]
    if not len(times):
        return Health(State.SILENT, "No readings have come.")
    usual_s = np.median(np.diff(times)) if len(times) > 1 else 0
    if now_s - times[-1] > max(SILENT_S, MISSED_REPORTS * usual_s):
        return Health(State.SILENT, f"Nothing for {_span(now_s - times[-1])}.")
    if quantity not in POSSIBLE:
        return Health(State.WORKING)
    last_day = values[times >= times[-1] - 24 * HOUR_S]
    impossible = ~possible(last_day, quantity)
    if quantity == Quantity.PAR:
        impossible &= ~((last_day < 0) & (last_day > DARKEST_PAR))
    if impossible.mean() > IMPOSSIBLE_SHARE:
        share = f"{impossible.sum()} of its last {len(last_day)} readings"
        return Health(State.OUT_OF_RANGE, f"{share} are impossible, such as {last_day[impossible][-1]:g}.")
    return _stuck(times, values, quantity) or Health(State.WORKING)


def _stuck(times: Floats, values: Floats, quantity: str) -> Health | None:
    if quantity == Quantity.BRANCH_ANGLE:
        return None  # A limb that holds still is what the grower wants.
    same = times[np.flatnonzero(values != values[-1]).max(initial=-1) + 1 :]
    natural = {
        Quantity.RELATIVE_HUMIDITY.value: values[-1] >= FOG_HUMIDITY,
        Quantity.AIR_TEMPERATURE.value: abs(values[-1]) <= 0.5,
    }
    hours = FOG_HOURS if natural.get(quantity) else STUCK_HOURS
    # A day of light readings that all fall at night, or all at one hour, says nothing.
    spread = len(np.unique(same // HOUR_S % 24 // 4)) == 6
    if len(same) >= STUCK_READINGS and spread and same[-1] - same[0] >= hours * HOUR_S:
        return Health(State.STUCK, f"It has read {values[-1]:g} for {_span(same[-1] - same[0])}.")
    return None


def _span(seconds: float) -> str:
    hours = seconds / HOUR_S
    return f"{hours:.0f} hours" if hours < 48 else f"{hours / 24:.0f} days"
