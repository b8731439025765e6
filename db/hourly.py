"""What scoring reads of the sensors: where they hang, what has changed, and the cache of their hourly means."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from db.frames import among, read, records
from db.models.orchard import TreeRow
from db.models.prunings import HourlyRow
from db.models.sensors import ArrivalRow, ChannelRow, PlacementRow, ReadingRow, SensorRow


def placed_channels(conn: Connection, block_ids: Iterable[int]) -> pd.DataFrame:
    """A row for each placement and channel. A sensor that has never reported has one, with no channel or quantity.

    Columns: block_id, tree_id, role, first_day, last_day, sensor, channel_id, quantity.
    """
    row, block_id = PlacementRow, func.coalesce(TreeRow.block_id, PlacementRow.block_id)
    query = (
        select(block_id.label("block_id"), row.tree_id, row.role, row.first_day, row.last_day)
        .add_columns(SensorRow.name.label("sensor"), ChannelRow.id.label("channel_id"), ChannelRow.quantity)
        .select_from(row)
        .join(SensorRow, SensorRow.id == row.sensor_id)
        .outerjoin(TreeRow, TreeRow.id == row.tree_id)
        .outerjoin(ChannelRow, ChannelRow.sensor_id == row.sensor_id)
    )
    return read(conn, query.where(among(block_id, block_ids)).order_by(row.id, ChannelRow.quantity))


def pulse(conn: Connection) -> tuple[int | None, ...]:
    """Cheap, and different after any change to placements, whose rows are replaced and never altered."""
    return tuple(conn.execute(select(func.max(PlacementRow.id), func.count(PlacementRow.id))).one())


def newest_arrival(conn: Connection, before_s: float) -> int | None:
    """Among those that reach back to before a moment."""
    return conn.scalar(select(func.max(ArrivalRow.id)).where(ArrivalRow.first_s < int(before_s)))


def arrivals(conn: Connection) -> pd.DataFrame:
    """Indexed by id. Columns: channel_id, first_s, last_s."""
    return read(conn, select(ArrivalRow)).set_index("id")


def take_arrivals(conn: Connection, arrival_ids: Iterable[int], changed: pd.DataFrame, span_s: int) -> None:
    """Cut the cache back to before what `changed` (channel_id, first_s, last_s). A cached row spans `span_s`."""
    if len(changed):
        touched = (
            HourlyRow.channel_id == bindparam("channel"),
            HourlyRow.start_s.between(bindparam("earliest"), bindparam("last_s")),
            HourlyRow.good_until_s > bindparam("first_s"),
        )
        rows = changed.rename(columns={"channel_id": "channel"}).assign(earliest=changed.first_s - span_s)
        conn.execute(update(HourlyRow).where(*touched).values(good_until_s=bindparam("first_s")), records(rows))
    conn.execute(delete(ArrivalRow).where(among(ArrivalRow.id, arrival_ids)))  # By id: more may have come since.


def cached(conn: Connection, channel_ids: Iterable[int], start_s: int) -> dict[int, tuple[int, bytes]]:
    """Each channel's `good_until_s` and `means`."""
    query = select(HourlyRow.channel_id, HourlyRow.good_until_s, HourlyRow.means)
    found = conn.execute(query.where(among(HourlyRow.channel_id, channel_ids), HourlyRow.start_s == start_s))
    return {key: (until_s, means) for key, until_s, means in found.all()}


def store(conn: Connection, rows: list[dict[str, Any]]) -> None:
    if rows:
        same = HourlyRow.channel_id == bindparam("channel"), HourlyRow.start_s == bindparam("start")
        conn.execute(
            delete(HourlyRow).where(*same), [{"channel": x["channel_id"], "start": x["start_s"]} for x in rows]
        )
        conn.execute(insert(HourlyRow), rows)


def readings_between(conn: Connection, channel_ids: Iterable[int], first_s: int, end_s: int) -> NDArray[np.float64]:
    """(3, readings): channel, time and value, sorted in that order. A frame would take twice as long."""
    row = ReadingRow
    query = select(row).where(among(row.channel_id, channel_ids), row.time_s >= first_s, row.time_s < end_s)
    with conn.execute(query.order_by(row.channel_id, row.time_s, row.value)) as result:
        return np.fromiter(chain.from_iterable(result.cursor.fetchall()), np.float64).reshape(-1, 3).T.copy()
