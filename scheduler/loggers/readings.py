"""What every source of readings comes to."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from scheduler.loggers.channels import IGNORE
from scheduler.loggers.quantities import HUMIDITY, LIGHT_UNITS, PAR, SCORED
from scheduler.loggers.values import LUX_PER_UMOL, OUR_UNITS, Recorded, in_our_units

CHANNEL_COLUMNS = ["column", "key", "index", "sensor", "quantity", "unit", "count", "mean", "missing"]


@dataclass(frozen=True, eq=False)
class Readings:
    rows: pd.DataFrame  # sensor, quantity (both categorical), time [UTC seconds], value
    channels: pd.DataFrame  # CHANNEL_COLUMNS, a row for each column and sensor; `unit` is the file's, `mean` in ours
    notes: list[str]
    format: str
    zone: str | None = None  # the one that had to be supplied, since the file states none


def sensor_name(logger: str, suffix: str) -> str:
    return f"{logger} {suffix}".strip()


def gather(found: list[Recorded], notes: list[str], source: str) -> Readings:
    found = [each for each in found if each.channel.quantity != IGNORE]
    quantities = sorted({each.channel.quantity for each in found})
    sensors, columns, channels = [], [], []
    for each in found:
        channel, value, logger = each.channel, in_our_units(each), each.logger
        names = pd.Index([sensor_name(name, channel.suffix) for name in logger.categories], dtype="str")
        kept = np.isfinite(value)
        codes, value = logger.codes[kept], value[kept]
        sensors.append(pd.Categorical.from_codes(codes, names))
        columns.append((np.full(len(value), quantities.index(channel.quantity), np.int32), each.time[kept], value))
        cells = np.bincount(logger.codes, minlength=len(names))
        counts, sums = (np.bincount(codes, weights, len(names)) for weights in (None, value))
        unit = channel.unit.replace("other", "") or OUR_UNITS.get(channel.quantity, "")
        for sensor, cell_count, count, total in zip(names, cells, counts, sums, strict=True):
            figures = count, total / count if count else np.nan, cell_count - count
            channels.append((channel.column, channel.key, channel.index, sensor, channel.quantity, unit, *figures))
    nothing = np.empty(0, np.int32), np.empty(0, np.int64), np.empty(0)
    quantity, time, value = map(np.concatenate, zip(nothing, *columns, strict=True))
    sensor = union_categoricals(sensors).remove_unused_categories() if found else pd.Categorical([])
    rows = pd.DataFrame(
        {"sensor": sensor, "quantity": pd.Categorical.from_codes(quantity, quantities), "time": time, "value": value}
    )
    table = pd.DataFrame(channels, columns=CHANNEL_COLUMNS).astype({"index": "Int64"})
    return Readings(rows, table, list(dict.fromkeys([*notes, *_notes(found, rows)])), source)


def _notes(found: list[Recorded], rows: pd.DataFrame) -> list[str]:
    notes = [each.channel.note.strip() for each in found if each.channel.note]
    notes += [
        f'"{each.channel.key}" is turned into PAR at {LUX_PER_UMOL} lux to 1 µmol/m²/s, as for daylight.'
        for each in found
        if each.channel.quantity == PAR and each.channel.unit in LIGHT_UNITS
    ]
    if marked := sum(each.marked for each in found):
        notes.append(f"Values marked as missing, and left out: {marked:,}.")
    if wet := (rows.value.between(100, 105, "right") & (rows.quantity == HUMIDITY)).sum():
        notes.append(f"Humidity readings a little over 100%, from a wet sensor, which count as saturation: {wet:,}.")
    if rows.empty:
        notes.append("It holds no readings.")
    elif not rows.quantity.isin(SCORED).any():
        notes.append("It holds no light, air temperature, humidity or branch angle, so nothing in it is scored.")
    return notes
