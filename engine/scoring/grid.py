"""A pruning's series, laid out by sensor, day and hour."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.scoring import gaps
from engine.scoring.cleaning import midnight_hour
from engine.scoring.inputs import BASELINE_DAYS, VERDICT_DAY, WINDOW_DAYS, YEAR, Pruning, Series
from engine.scoring.names import Quantity, Role
from engine.scoring.transmittance import LEAST_SENSORS, transmittance

ZERO = BASELINE_DAYS  # the column of day 0


@dataclass(frozen=True, eq=False)
class Grid:
    """Days run from −7. Day 0 is blank, and so is a bare tree; a dormant pruning's baseline is last season's light."""

    dormant: bool
    light_sensors: list[str]
    par: Floats  # (sensors, days, 24)
    control_par: Floats  # (controls, days, 24)
    reference_par: Floats  # (days, 24)
    limbs: list[str]
    angle_deg: Floats  # (limbs, days, 24)
    air_sensors: list[str]
    air_excess: Floats  # (2, sensors, days, 24): canopy − reference, in °C and in points of humidity
    reference_air: Floats  # (2, days, 24)

    @property
    def windows(self) -> Ints:
        """(1 + days after, 4) columns: row 0 is days −4 to −1, and row d is W(d), days d − 3 to d from day 1 only."""
        columns = np.maximum(np.arange(ZERO, self.par.shape[1])[:, None] + np.arange(1 - WINDOW_DAYS, 1), ZERO)
        columns[0] = np.arange(ZERO - WINDOW_DAYS, ZERO)
        return columns


def lay_out(pruning: Pruning, sensors: Sequence[Series]) -> Grid:
    days = np.arange(-BASELINE_DAYS, pruning.sensed_days + 1)
    first = midnight_hour(pruning.day_zero) - BASELINE_DAYS * 24
    leafy_from = ((pruning.leaves_from or date.min) - pruning.day_zero).days
    blank = (days == 0) | (days < (1 if pruning.dormant else leafy_from))
    blank |= days >= (pruning.today - pruning.day_zero).days

    kinds: dict[tuple[str, str], list[Series]] = defaultdict(list)
    for series in sensors:
        kinds[series.role, series.quantity].append(series)

    def cut(role: Role, quantity: Quantity, names: list[str] | None = None) -> Floats:
        return _cut(kinds[role, quantity], first, blank, names)

    air = Quantity.AIR_TEMPERATURE, Quantity.RELATIVE_HUMIDITY
    air_sensors = _names([series for quantity in air for series in kinds[Role.CANOPY, quantity]])
    par, reference_par = cut(Role.CANOPY, Quantity.PAR), _merged(cut(Role.REFERENCE, Quantity.PAR))
    reference_air = np.stack([_merged(cut(Role.REFERENCE, quantity)) for quantity in air])
    excess = np.stack([cut(Role.CANOPY, quantity, air_sensors) for quantity in air]) - reference_air[:, None]
    if pruning.dormant and pruning.sensed_days:
        old_par, old_reference = _last_leafy_days(
            pruning, kinds[Role.CANOPY, Quantity.PAR], kinds[Role.REFERENCE, Quantity.PAR]
        )
        par[:, : len(old_reference)], reference_par[: len(old_reference)] = old_par, old_reference
    return Grid(
        dormant=pruning.dormant,
        light_sensors=_names(kinds[Role.CANOPY, Quantity.PAR]),
        par=par,
        control_par=cut(Role.CONTROL, Quantity.PAR),
        reference_par=reference_par,
        limbs=_names(kinds[Role.LIMB, Quantity.BRANCH_ANGLE]),
        angle_deg=cut(Role.LIMB, Quantity.BRANCH_ANGLE),
        air_sensors=air_sensors,
        air_excess=gaps.only(~np.isnan(excess[0] + excess[1]), excess),
        reference_air=reference_air,
    )


def _last_leafy_days(pruning: Pruning, canopy: list[Series], sky: list[Series]) -> tuple[Floats, Floats]:
    """Canopy and reference light on last season's 7 measured days nearest in calendar date to the verdict's window."""
    hours = pruning.last_leafy_hours
    blank = np.zeros(len(hours) // 24, bool)
    par = _cut(canopy, hours.start, blank)
    reference = _merged(_cut(sky, hours.start, blank))
    measured = np.flatnonzero(gaps.count(transmittance(par, reference)[0]) >= LEAST_SENSORS)
    middle = (midnight_hour(pruning.day_zero - YEAR) - hours.start) / 24 + VERDICT_DAY - (WINDOW_DAYS - 1) / 2
    nearest = np.sort(measured[np.argsort(abs(measured - middle), kind="stable")[:BASELINE_DAYS]])
    return par[:, nearest], reference[nearest]


def _names(sensors: list[Series]) -> list[str]:
    return sorted({series.sensor for series in sensors})


def _cut(sensors: list[Series], first: int, blank: Bools, names: list[str] | None = None) -> Floats:
    """(sensors, days, 24) from the solar hour `first`."""
    rows = {name: row for row, name in enumerate(names or _names(sensors))}
    hourly = np.full((len(rows), len(blank) * 24), np.nan)
    for series in sensors:
        shift = series.first_hour - first
        piece = series.means[max(-shift, 0) : max(hourly.shape[1] - shift, 0)]
        place = hourly[rows[series.sensor], max(shift, 0) :][: len(piece)]
        np.fmax(place, piece, out=place)  # One piece's gap must not wipe another's reading.
    daily = hourly.reshape(len(rows), len(blank), 24)
    daily[:, blank] = np.nan
    return daily


def _merged(stations: Floats) -> Floats:
    return stations[0] if len(stations) == 1 else gaps.mean(np.moveaxis(stations, 0, -1))
