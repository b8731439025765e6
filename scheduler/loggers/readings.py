"""What every source of readings comes to."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.arrays import Floats, Ints
from scheduler.loggers.channels import IGNORE
from scheduler.loggers.quantities import HUMIDITY, LIGHT_UNITS, PAR, SCORED
from scheduler.loggers.values import LUX_PER_UMOL, OUR_UNITS, Recorded, in_our_units, possible_range
from scheduler.words import some_of

CHANNEL_COLUMNS = ["column", "key", "index", "sensor", "quantity", "unit", "count", "mean", "missing", "impossible"]


@dataclass(frozen=True, eq=False)
class Readings:
    rows: pd.DataFrame  # sensor, quantity (both categorical), time [UTC seconds], value
    channels: pd.DataFrame  # CHANNEL_COLUMNS, a row for each column and sensor; `unit` is the file's, `mean` in ours
    notes: list[str]
    format: str
    zone: str | None = None  # the one that had to be supplied, since the file states none
    zone_shown: bool = False  # The rows showed that a logger which usually keeps standard time does not.


def sensor_name(logger: str, suffix: str) -> str:
    return f"{logger} {suffix}".strip()


def gather(found: list[Recorded], notes: list[str], source: str) -> Readings:
    found = [each for each in found if each.channel.quantity != IGNORE]
    rows, channels = rows_of(found), [row for each in found for row in _figures(each)]
    table = pd.DataFrame(channels, columns=CHANNEL_COLUMNS).astype({"index": "Int64"})
    return Readings(rows, table, list(dict.fromkeys([*notes, *_notes(found, rows, table)])), source)


def rows_of(found: list[Recorded]) -> pd.DataFrame:
    sensors: dict[str, int] = {}
    quantities = sorted({each.channel.quantity for each in found})
    columns: list[tuple[Ints, Ints, Ints, Floats]]
    columns = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.int64), np.empty(0))]
    for each in found:
        kept = np.isfinite(value := in_our_units(each))
        own = np.array([sensors.setdefault(name, len(sensors)) for name in _sensors(each)], np.int32)
        quantity = np.full(kept.sum(), quantities.index(each.channel.quantity), np.int32)
        columns.append((own[each.logger.codes[kept]], quantity, each.time[kept], value[kept]))
    sensor, quantity, time, value = map(np.concatenate, zip(*columns, strict=True))
    owners = pd.Categorical.from_codes(sensor, list(sensors)).remove_unused_categories()
    return pd.DataFrame(
        {"sensor": owners, "quantity": pd.Categorical.from_codes(quantity, quantities), "time": time, "value": value}
    )


def _sensors(each: Recorded) -> list[str]:
    return [sensor_name(name, each.channel.suffix) for name in each.logger.categories.tolist()]


def _figures(each: Recorded) -> Iterator[tuple[object, ...]]:
    """A row of CHANNEL_COLUMNS for each sensor. Impossible values are in its count, but not in its mean."""
    channel, value, names = each.channel, in_our_units(each), _sensors(each)
    low, high = possible_range(channel.quantity)
    owner, sound = each.logger.codes, (value >= low) & (value <= high)
    counted = (np.bincount(own, minlength=len(names)) for own in (owner, owner[np.isfinite(value)], owner[sound]))
    sums = np.bincount(owner[sound], value[sound], len(names))
    unit = channel.unit.replace("other", "") or OUR_UNITS.get(channel.quantity, "")
    for sensor, cells, count, possible, total in zip(names, *counted, sums, strict=True):
        figures = count, total / possible if possible else np.nan, cells - count, count - possible
        yield channel.column, channel.key, channel.index, sensor, channel.quantity, unit, *figures


def _notes(found: list[Recorded], rows: pd.DataFrame, channels: pd.DataFrame) -> list[str]:
    notes = [each.channel.note.strip() for each in found if each.channel.note]
    notes += [
        f'"{each.channel.key}" is turned into PAR at {LUX_PER_UMOL} lux to 1 µmol/m²/s, as for daylight.'
        for each in found
        if each.channel.quantity == PAR and each.channel.unit in LIGHT_UNITS
    ]
    if marked := sum(each.marked for each in found):
        notes.append(f"Values marked as missing, and left out: {marked:,}.")
    if (wild := channels[channels.impossible > 0]).size:
        under = some_of([f'"{key}"' for key in wild.key.unique()])
        notes.append(f"Impossible values, kept out of every average: {wild.impossible.sum():,}, under {under}.")
    if wet := (rows.value.between(100, 105, "right") & (rows.quantity == HUMIDITY)).sum():
        notes.append(f"Humidity readings a little over 100%, from a wet sensor, which count as saturation: {wet:,}.")
    if rows.empty:
        notes.append("It holds no readings.")
    elif not rows.quantity.isin(SCORED).any():
        notes.append("It holds no light, air temperature, humidity or branch angle, so nothing in it is scored.")
    return notes
