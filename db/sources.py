"""Queries on where readings came from: files, typing and live uplinks."""

import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Connection, delete, func, insert, select, update

from db.connect import utc_now
from db.frames import among, read
from db.models.sensors import ChannelRow
from db.models.sources import PortionRow, SourceRow, UplinkRow
from db.readings import Run


def add_source(conn: Connection, **facts: Any) -> int:
    return conn.execute(insert(SourceRow).values(stored_at=utc_now(), **facts).returning(SourceRow.id)).scalar_one()


def finish_source(conn: Connection, source_id: int, added: int | None) -> None:
    conn.execute(update(SourceRow).where(SourceRow.id == source_id).values(added=added))


def delete_source(conn: Connection, source_id: int) -> str | None:
    """Returns its file's SHA-256."""
    return conn.scalar(delete(SourceRow).where(SourceRow.id == source_id).returning(SourceRow.sha256))


def find_sources(conn: Connection, most: int | None = None, /, **wanted: Any) -> pd.DataFrame:
    """Newest first, indexed by id, with the table's columns."""
    return read(conn, select(SourceRow).filter_by(**wanted).order_by(SourceRow.id.desc()).limit(most)).set_index("id")


def unfinished(conn: Connection) -> dict[int, str | None]:
    """The id and SHA-256 of each source that is being stored or taken back, or was when its process ended."""
    query = select(SourceRow.id, SourceRow.sha256).where(SourceRow.added.is_(None))
    return {key: sha256 for key, sha256 in conn.execute(query)}  # noqa: C416


def last_choices(conn: Connection, sensor_ids: Iterable[int]) -> dict[str, Any]:
    """How the newest file from any of these sensors was read."""
    own = select(PortionRow.source_id).join(ChannelRow).where(among(ChannelRow.sensor_id, sensor_ids))
    query = select(SourceRow.choices).where(SourceRow.id.in_(own), SourceRow.sha256.is_not(None))
    return conn.scalar(query.order_by(SourceRow.id.desc()).limit(1)) or {}


def add_portions(conn: Connection, source_id: int | None, runs: Sequence[Run]) -> None:
    rows = [
        {"source_id": source_id, "channel_id": run.channel_id, "packed": _packed(run)}
        | {"first_s": int(run.time_s[0]), "last_s": int(run.time_s[-1])}
        for run in runs
    ]
    conn.execute(insert(PortionRow), rows)


def take_portion(conn: Connection, source_id: int) -> Run | None:
    """Delete one of a source's portions, and return it."""
    one = select(PortionRow.id).where(PortionRow.source_id == source_id).limit(1).scalar_subquery()
    gone = delete(PortionRow).where(PortionRow.id == one).returning(PortionRow.channel_id, PortionRow.packed)
    return _unpacked(*row) if (row := conn.execute(gone).first()) else None


def overlapping(conn: Connection, run: Run) -> list[Run]:
    span = PortionRow.last_s >= int(run.time_s[0]), PortionRow.first_s <= int(run.time_s[-1])
    query = select(PortionRow.packed).where(PortionRow.channel_id == run.channel_id, *span)
    return [_unpacked(run.channel_id, packed) for packed in conn.scalars(query)]


def move_portions(conn: Connection, channel_id: int, to_id: int) -> None:
    conn.execute(update(PortionRow).where(PortionRow.channel_id == channel_id).values(channel_id=to_id))


def _packed(run: Run) -> bytes:
    return zlib.compress(np.diff(run.time_s, prepend=0).astype("<i8").tobytes() + run.value.astype("<f8").tobytes(), 1)


def _unpacked(channel_id: int, packed: bytes) -> Run:
    steps_s, value = np.frombuffer(zlib.decompress(packed), "<i8").reshape(2, -1)
    return Run(channel_id, steps_s.cumsum(), value.view("<f8"))


def add_uplinks(conn: Connection, uplinks: dict[str, dict[str, Any]], door: str) -> list[str]:
    """Each has a device, fault and raw, under its id. Returns the ids that have not come before."""
    known = set(conn.scalars(select(UplinkRow.id).where(UplinkRow.id.in_(uplinks))))
    if new := [key for key in uplinks if key not in known]:
        rows = [{"id": key, "door": door, "received_at": utc_now(), **uplinks[key]} for key in new]
        conn.execute(insert(UplinkRow), rows)
    return new


def last_uplink(conn: Connection) -> pd.DataFrame:
    """One row or none. Columns: door, device, received_at."""
    query = select(UplinkRow.door, UplinkRow.device, UplinkRow.received_at)
    return read(conn, query.order_by(UplinkRow.received_at.desc()).limit(1))


def faults(conn: Connection) -> pd.DataFrame:
    """Uplinks that gave no readings. Columns: device, fault, uplinks, last."""
    figures = func.count().label("uplinks"), func.max(UplinkRow.received_at).label("last")
    query = select(UplinkRow.device, UplinkRow.fault, *figures).where(UplinkRow.fault > "")
    return read(conn, query.group_by(UplinkRow.device, UplinkRow.fault).order_by(UplinkRow.device, UplinkRow.fault))


def last_raw(conn: Connection, device: str, fault: str) -> bytes:
    query = select(UplinkRow.raw).where(UplinkRow.device == device, UplinkRow.fault == fault)
    return conn.scalar(query.order_by(UplinkRow.received_at.desc()).limit(1)) or b""
