"""Readings for use outside pomarium."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from db import blocks, readings, sensors
from engine.arrays import Bools, Ints
from engine.scoring.cleaning import hour_start_s, midnight_hour
from scheduler.exports import csv_parts
from scheduler.farm import Farm
from scheduler.loggers.values import OUR_UNITS
from scheduler.orchard.blocks import named_block

COLUMNS = ["time", "sensor", "quantity", "value", "unit"]
ALL_TIME_S = -(1 << 62), 1 << 62


def readings_csv(farm: Farm, block: str | None = None, sensor_id: int | None = None) -> Iterator[bytes]:
    return csv_parts(reading_tables(farm, block, sensor_id))


def reading_tables(
    farm: Farm, block: str | None = None, sensor_id: int | None = None, span: np.datetime64 | None = None
) -> Iterator[pd.DataFrame]:
    """A row for each value, a channel at a time. A block has what sensors read while they hung there.

    Args:
        span: One year or one day, in UTC.
    """
    first_s, end_s = ALL_TIME_S if span is None else (span + np.arange(2)).astype("datetime64[s]").astype(np.int64)
    with farm.database.connect() as conn:
        channels = sensors.channels(conn, None if sensor_id is None else [sensor_id])
        if block is not None:
            block_id, placed = named_block(conn, block), sensors.placements(conn)
            placed, lon = placed[placed.block_id == block_id], np.nan_to_num(blocks.all_blocks(conn).lon[block_id])
            channels = channels[channels.sensor_id.isin(placed.sensor_id)]
        yield pd.DataFrame(columns=COLUMNS)
        for channel in channels.itertuples():
            _, time_s, value = readings.between(conn, channel.Index, first_s, end_s - 1)
            kept = slice(None) if block is None else _during(time_s, placed[placed.sensor_id == channel.sensor_id], lon)
            times = np.datetime_as_string(time_s[kept].astype("datetime64[s]"), timezone="UTC")
            cells = times, channel.sensor, channel.quantity, value[kept], OUR_UNITS.get(channel.quantity, "")
            yield pd.DataFrame(dict(zip(COLUMNS, cells, strict=True)))


def _during(time_s: Ints, stays: pd.DataFrame, lon: float) -> Bools:
    there = np.zeros(len(time_s), bool)
    for first, last in zip(stays.first_day, stays.last_day, strict=True):
        start_s = hour_start_s(midnight_hour(first), lon) if first else -np.inf
        end_s = hour_start_s(midnight_hour(last) + 24, lon) if last else np.inf
        there |= (time_s >= start_s) & (time_s < end_s)
    return there
