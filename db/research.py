"""Whole tables, for a researcher."""

from collections.abc import Iterable

import pandas as pd
from sqlalchemy import Connection, select

from db.captures import OF_TREE
from db.frames import among, read
from db.models.captures import FruitRow, SightingRow
from db.models.sensors import ChannelRow, PlacementRow, ReadingRow, SensorRow


def fruit_in(conn: Connection, capture_ids: Iterable[int]) -> pd.DataFrame:
    """The table's columns, and the lasting `tree_id` of a fruit that has an owner."""
    query = select(FruitRow, SightingRow.tree_id).outerjoin(SightingRow, OF_TREE)
    query = query.where(among(FruitRow.capture_id, capture_ids))
    return read(conn, query.order_by(FruitRow.capture_id, FruitRow.number))


def sensors_in(conn: Connection, block_ids: Iterable[int] | None) -> dict[int, str]:
    """The names of those that have ever hung in some blocks, or of all."""
    query = select(SensorRow.id, SensorRow.name).order_by(SensorRow.folded_name)
    if block_ids is not None:
        query = query.where(
            SensorRow.id.in_(select(PlacementRow.sensor_id).where(among(PlacementRow.block_id, block_ids)))
        )
    return {key: name for key, name in conn.execute(query)}  # noqa: C416


def readings_of(conn: Connection, sensor_id: int, first_s: int, end_s: int) -> pd.DataFrame:
    """Columns: time_s, quantity, value."""
    query = select(ReadingRow.time_s, ChannelRow.quantity, ReadingRow.value).join_from(ReadingRow, ChannelRow)
    return read(conn, query.where(ChannelRow.sensor_id == sensor_id, ReadingRow.time_s.between(first_s, end_s - 1)))
