"""Drop the codes that stand for no value, and bring the rest into °C, %, µmol/m²/s and degrees."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.arrays import Floats, Ints
from engine.scoring.cleaning import POSSIBLE
from scheduler.loggers.channels import Channel
from scheduler.loggers.quantities import ANGLE, HUMIDITY, LIGHT_UNITS, PAR, SCORED, TEMPERATURE, UMOL

NO_VALUE_CODES = (-888.88, -888.888, -888.9, -889, -999, -999.9, -6999, -7999, -9999, -9999.9, -99999, -32768)
# These are impossible for what we score, but may be true of a soil's suction or a battery's millivolts.
LIKELY_CODES = (-99, -99.9, -99.99, -200, -888, 6999, 7999, 9999, 9999.9, 99999, 32767, 65535)
AIR_CODES = (999, 999.9, 327.67, 3276.7, 655.35, 6553.5)  # The last four are a full 16-bit field, as decoded.
LUX_PER_UMOL = 54  # in daylight
CONVERSIONS = {"°F": (-32, 5 / 9), "K": (-273.15, 1)}  # add, then multiply
SCORED_CONVERSIONS = {
    (PAR, "lux"): 1 / LUX_PER_UMOL,
    (PAR, "klux"): 1000 / LUX_PER_UMOL,
    (PAR, "lum/ft²"): 10.7639 / LUX_PER_UMOL,
    (PAR, "W/m²"): 4.57,  # of PAR alone, in daylight
    (HUMIDITY, "fraction"): 100,
    (ANGLE, "rad"): 180 / np.pi,
}
OUR_UNITS = {PAR: UMOL, TEMPERATURE: "°C", HUMIDITY: "%", ANGLE: "°"}
ANY_TEMPERATURE_C = (-273.15, 600)  # Frost that was decoded as unsigned is about 655 or 6,550.


@dataclass(frozen=True, eq=False)
class Recorded:
    """One channel's N cells."""

    channel: Channel
    logger: pd.Categorical  # (N,)
    time: Ints  # (N,) UTC seconds
    value: Floats  # (N,) NaN where there is none
    marked: int = 0  # cells that said in words or codes that they have no value


def possible_range(quantity: str) -> tuple[float, float]:
    """What lies outside it is stored as given, and is in no average."""
    return POSSIBLE.get(quantity, ANY_TEMPERATURE_C if quantity.endswith("temperature") else (-np.inf, np.inf))


def without_codes(found: list[Recorded]) -> list[Recorded]:
    """A likely code counts in any column once a scored column of the same logger has used it."""
    used = [
        code
        for each in found
        if each.channel.quantity in SCORED and _own_codes(each.channel)
        for code in np.unique(each.value[np.isin(each.value, LIKELY_CODES)])
    ]
    cleaned = []
    for each in found:
        is_light = each.channel.quantity == PAR
        coded = np.isin(
            each.value, [*NO_VALUE_CODES, *_own_codes(each.channel), *(c for c in used if c < 0 or not is_light)]
        )
        cleaned.append(replace(each, value=np.where(coded, np.nan, each.value), marked=each.marked + int(coded.sum())))
    return cleaned


def _own_codes(channel: Channel) -> tuple[float, ...]:
    if channel.quantity == HUMIDITY or channel.quantity.endswith("temperature"):
        return (*LIKELY_CODES, *AIR_CODES)
    return LIKELY_CODES if channel.quantity in SCORED and channel.unit not in LIGHT_UNITS else ()


def with_units(found: list[Recorded]) -> list[Recorded]:
    """Where a file states no unit, take the one that its values allow, and say so."""
    dew = next((each for each in found if each.channel.quantity.startswith("dew")), None)
    humidity = next((each for each in found if each.channel.quantity == HUMIDITY), None)
    air = next((each for each in found if each.channel.quantity == TEMPERATURE and not each.channel.unit), None)
    scale = (_scale_by_dew_point(air, humidity, dew) or _scale_by_range(air.value)) if air else "°C"
    settled = []
    for each in found:
        channel, values = each.channel, each.value[np.isfinite(each.value)]
        unit = channel.unit
        if not unit and ("temp" in channel.quantity or each is dew):
            unit = scale
        elif not unit and channel.quantity == HUMIDITY and len(values) and 0 < np.percentile(values, 95) <= 1.05:
            unit = "fraction"
        if unit != channel.unit and channel.quantity in SCORED and (unit != "°C" or channel.key != TEMPERATURE):
            channel = replace(channel, note=f'{channel.note} "{channel.key}" states no unit, and is read as {unit}.')
        settled.append(replace(each, channel=replace(channel, unit=unit)))
    return settled


def _scale_by_range(values: Floats) -> str:
    """Air is not above 45 °C for half of the time, nor above 55 °C for a twentieth of it."""
    values = values[values < 125]
    hot = len(values) and (np.median(values) > 45 or (len(values) >= 24 and np.percentile(values, 95) > 55))
    return "°F" if hot else "°C"


def _scale_by_dew_point(air: Recorded, humidity: Recorded | None, dew: Recorded | None) -> str | None:
    """A dew point fits its temperature and humidity on one scale only (the Magnus formula), even in winter."""
    if humidity is None or dew is None or not np.array_equal(air.time, humidity.time) or len(dew.time) != len(air.time):
        return None
    usable = (humidity.value > 5) & (humidity.value < 95) & (np.abs(air.value) < 130) & np.isfinite(dew.value)
    if not usable.any():
        return None
    errors_c = {}
    for scale in ("°C", "°F"):
        air_c, dew_c = (_converted(each.value[usable], scale) for each in (air, dew))
        gamma = np.log(humidity.value[usable] / 100) + 17.62 * air_c / (243.12 + air_c)
        errors_c[scale] = np.median(np.abs(243.12 * gamma / (17.62 - gamma) - dew_c))
    return min(errors_c, key=lambda scale: errors_c[scale])


def _converted(values: Floats, unit: str) -> Floats:
    shift, factor = CONVERSIONS.get(unit, (0, 1))
    return (values + shift) * factor


def in_our_units(each: Recorded) -> Floats:
    """Rounded, so that a reading downloaded twice is the same number."""
    factor = SCORED_CONVERSIONS.get((each.channel.quantity, each.channel.unit), 1)
    return np.round(_converted(np.where(np.abs(each.value) < 1e30, each.value, np.nan), each.channel.unit) * factor, 6)
