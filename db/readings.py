"""Queries on readings. Whatever changes a channel's readings also notes an arrival, for re-scoring."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, func, insert, select, update

from db.bulk import insert_cells
from db.connect import is_sqlite
from db.frames import among, read
from db.models.sensors import ArrivalRow, ChannelRow, ReadingRow

# These go straight to the driver, which is three times as quick. PostgreSQL takes a whole run in one statement.
COLUMNS, UNLESS_KNOWN = ["channel_id", "time_s", "value"], "ON CONFLICT DO NOTHING"
UNNESTED = "* FROM unnest(%s::bigint[], %s::float8[])"
ADD_RUN = f"INSERT INTO readings (channel_id, time_s, value) SELECT %s, {UNNESTED} {UNLESS_KNOWN}"
REMOVE_RUN = f"DELETE FROM readings WHERE channel_id = %s AND (time_s, value) IN (SELECT {UNNESTED})"
REMOVE_ONE = "DELETE FROM readings WHERE channel_id = ? AND time_s = ? AND value = ?"


class Run(NamedTuple):
    """Some of one channel's readings, oldest first."""

    channel_id: int
    time_s: NDArray[np.int64]
    value: NDArray[np.float64]


class Change(NamedTuple):
    channel_id: int
    first_s: int
    last_s: int
    gained: int  # below 0 if readings were removed


def add(conn: Connection, run: Run) -> int:
    """Returns how many were new. Follow it with `note_changes`."""
    if is_sqlite(conn):
        return insert_cells(conn, "readings", COLUMNS, _as_rows(run).ravel().tolist(), UNLESS_KNOWN)
    return _at_once(conn, ADD_RUN, run)


def remove(conn: Connection, run: Run) -> int:
    """Returns how many there were. Follow it with `note_changes`."""
    if is_sqlite(conn):
        return len(run.time_s) and conn.exec_driver_sql(REMOVE_ONE, list(map(tuple, _as_rows(run).tolist()))).rowcount
    return _at_once(conn, REMOVE_RUN, run)


def _as_rows(run: Run) -> NDArray[np.object_]:
    """(readings, COLUMNS), in Python's own numbers."""
    rows = np.empty((len(run.time_s), len(COLUMNS)), object)
    rows[:, 0], rows[:, 1], rows[:, 2] = int(run.channel_id), run.time_s, run.value + 0.0  # -0 is 0
    return rows


def _at_once(conn: Connection, statement: str, run: Run) -> int:
    arrays = (f"{{{','.join(map(repr, each))}}}" for each in _as_rows(run).T[1:])
    return len(run.time_s) and conn.exec_driver_sql(statement, (int(run.channel_id), *arrays)).rowcount


def note_changes(conn: Connection, changes: Iterable[Change]) -> None:
    if not (real := [change for change in changes if change.gained]):
        return
    conn.execute(insert(ArrivalRow), [{"channel_id": key, "first_s": a, "last_s": b} for key, a, b, _ in real])
    first, last = (
        select(end(ReadingRow.time_s)).where(ReadingRow.channel_id == bindparam("wanted")).scalar_subquery()
        for end in (func.min, func.max)
    )
    figures = update(ChannelRow).where(ChannelRow.id == bindparam("wanted"))
    figures = figures.values(first_s=first, last_s=last, readings=ChannelRow.readings + bindparam("gained"))
    conn.execute(figures, [{"wanted": change.channel_id, "gained": change.gained} for change in real])


def between(conn: Connection, channel_id: int, first_s: int, last_s: int) -> Run:
    """Both ends included."""
    mark = "?" if is_sqlite(conn) else "%s"
    query = f"SELECT time_s, value FROM readings WHERE channel_id = {mark} AND time_s BETWEEN {mark} AND {mark}"
    with conn.exec_driver_sql(f"{query} ORDER BY 1, 2", (int(channel_id), int(first_s), int(last_s))) as result:
        cells = np.fromiter(chain.from_iterable(result.cursor.fetchall()), np.float64)
    return Run(channel_id, cells[::2].astype(np.int64), cells[1::2])


def last_until(conn: Connection, channel_id: int, moment_s: int) -> int | None:
    own = ReadingRow.channel_id == channel_id, ReadingRow.time_s <= moment_s
    return conn.scalar(select(func.max(ReadingRow.time_s)).where(*own))


def in_steps(
    conn: Connection, channel_ids: Sequence[int], first_s: int, last_s: int, step_s: int, limits: tuple[float, float]
) -> pd.DataFrame:
    """Values within the limits, summed up by step. Columns: channel_id, step (from 0), low, mean, high, readings."""
    step, value = ((ReadingRow.time_s - first_s) // step_s).label("step"), ReadingRow.value
    mean = func.avg(value, type_=value.type).label("mean")
    figures = func.min(value).label("low"), mean, func.max(value).label("high"), func.count().label("readings")
    query = select(ReadingRow.channel_id, step, *figures).where(among(ReadingRow.channel_id, channel_ids))
    query = query.where(ReadingRow.time_s.between(first_s, last_s), value.between(*limits))
    return read(conn, query.group_by(ReadingRow.channel_id, "step").order_by(ReadingRow.channel_id, "step"))


def last_ranges(conn: Connection, channel_ids: Iterable[int], span_s: int) -> pd.DataFrame:
    """Each channel's `low` and `high` in the span before its last reading."""
    own = ReadingRow.channel_id == ChannelRow.id, ReadingRow.time_s >= ChannelRow.last_s - span_s
    low, high = (select(end(ReadingRow.value)).where(*own).scalar_subquery() for end in (func.min, func.max))
    query = select(ChannelRow.id, low.label("low"), high.label("high")).where(among(ChannelRow.id, channel_ids))
    return read(conn, query).set_index("id")


def hours_by_day(conn: Connection, channel_ids: Iterable[int], first_s: int, last_s: int) -> pd.DataFrame:
    """Columns: channel_id, day (from 0), and the number of its hours that have a reading."""
    since_s = ReadingRow.time_s - first_s
    figures = (since_s // 86_400).label("day"), func.count((since_s // 3600).distinct()).label("hours")
    query = select(ReadingRow.channel_id, *figures).where(among(ReadingRow.channel_id, channel_ids))
    query = query.where(ReadingRow.time_s.between(first_s, last_s))
    return read(conn, query.group_by(ReadingRow.channel_id, "day").order_by(ReadingRow.channel_id, "day"))
