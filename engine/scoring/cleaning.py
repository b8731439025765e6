"""From readings as they arrive to one mean for each solar hour."""

from datetime import date

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Bools, Floats, Ints
from engine.scoring.names import Quantity

EPOCH = date(1970, 1, 1)
SECONDS_A_DEGREE = 240
SATURATED = 100.0
POSSIBLE: dict[str, tuple[float, float]] = {
    Quantity.PAR: (0, 3000),
    Quantity.AIR_TEMPERATURE: (-40, 60),
    Quantity.RELATIVE_HUMIDITY: (0, 105),  # A wet sensor reads a little over 100.
    Quantity.BRANCH_ANGLE: (0, 180),
}


def solar_hour(time_s: ArrayLike, longitude: float) -> Ints:
    """Whole hours since 1970 in solar time, UTC + longitude / 15 h. The hour of the day is the remainder by 24."""
    return (np.asarray(time_s).astype(np.int64) + round(longitude * SECONDS_A_DEGREE)) // 3600


def hour_start_s(hour: ArrayLike, longitude: float) -> Ints:
    """The UTC second at which each solar hour begins."""
    return np.asarray(hour, np.int64) * 3600 - round(longitude * SECONDS_A_DEGREE)


def midnight_hour(day: date) -> int:
    """The solar hour with which a day begins."""
    return (day - EPOCH).days * 24


def possible(value: Floats, quantity: str) -> Bools:
    low, high = POSSIBLE[quantity]
    return (value >= low) & (value <= high)


def hourly_means(time_s: ArrayLike, value: ArrayLike, quantity: str, longitude: float) -> tuple[Ints, Floats]:
    """Clean and average one sensor's readings of one quantity, whatever their order and repeats.

    Impossible values are dropped. The distinct values of a time stamp are averaged, and then each hour's stamps.

    Returns:
        The solar hours that have a reading, rising, and their means. Gaps are never filled.
    """
    values: Floats = np.asarray(value, np.float64)
    kept = possible(values, quantity)
    times, values = np.asarray(time_s)[kept], values[kept]
    if quantity == Quantity.RELATIVE_HUMIDITY:
        values = np.minimum(values, SATURATED)
    if not (times[1:] > times[:-1]).all():
        order = np.lexsort((values, times))
        times, values = times[order], values[order]
        distinct = _starts(times) | _starts(values)
        times, values = _run_means(times[distinct], values[distinct])
    return _run_means(solar_hour(times, longitude), values)


def dense(hours: Ints, means: Floats, span: range) -> Floats:
    """One value for each solar hour of the span, NaN where there is none."""
    inside = (hours >= span.start) & (hours < span.stop)
    spread = np.full(len(span), np.nan)
    spread[hours[inside] - span.start] = means[inside]
    return spread


def _starts(keys: Ints | Floats) -> Bools:
    starts = np.ones(len(keys), bool)
    starts[1:] = keys[1:] != keys[:-1]
    return starts


def _run_means(keys: Ints, values: Floats) -> tuple[Ints, Floats]:
    starts = _starts(keys)
    run = np.cumsum(starts) - 1
    return keys[starts], np.bincount(run, values) / np.bincount(run)
