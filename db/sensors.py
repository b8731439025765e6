"""Queries on sensors, their channels and their places. Frames are indexed by id."""

from collections.abc import Iterable, Sequence

import pandas as pd
from sqlalchemy import Connection, delete, func, insert, select, update

from db.frames import among, read
from db.models.orchard import BlockRow, TreeRow
from db.models.sensors import ChannelRow, PlacementRow, SensorRow
from db.models.sources import SensorAliasRow
from db.models.types import storable

NAMES_A_QUERY = 5000


def all_sensors(conn: Connection) -> pd.DataFrame:
    """Columns: name."""
    return read(conn, select(SensorRow.id, SensorRow.name).order_by(SensorRow.folded_name)).set_index("id")


def find_sensors(conn: Connection, names: Iterable[str]) -> dict[str, int]:
    """The id of each name that a sensor has or had, in whatever letter case."""
    folded = {name: storable(name.casefold()) for name in names}
    wanted, ids = list(set(folded.values())), dict[str, int]()
    for at in range(0, len(wanted), NAMES_A_QUERY):
        for name, key in (SensorAliasRow.folded_name, SensorAliasRow.sensor_id), (SensorRow.folded_name, SensorRow.id):
            found = conn.execute(select(name, key).where(name.in_(wanted[at : at + NAMES_A_QUERY])))
            ids |= {row[0]: row[1] for row in found}
    return {name: ids[key] for name, key in folded.items() if key in ids}


def ensure_sensors(conn: Connection, names: Sequence[str]) -> dict[str, int]:
    known = find_sensors(conn, names)
    if not (new := {name.casefold(): name for name in reversed(names) if name not in known}):
        return known
    conn.execute(insert(SensorRow), [{"name": name, "folded_name": key} for key, name in sorted(new.items())])
    return find_sensors(conn, names)


def rename(conn: Connection, sensor_id: int, name: str) -> None:
    """It still answers to its old name."""
    _keep_name(conn, sensor_id, sensor_id)
    conn.execute(delete(SensorAliasRow).where(SensorAliasRow.folded_name == name.casefold()))
    conn.execute(update(SensorRow).where(SensorRow.id == sensor_id).values(name=name, folded_name=name.casefold()))


def retire(conn: Connection, sensor_id: int, heir_id: int) -> None:
    """Delete a sensor that has no readings or places left, and let another answer to its names."""
    conn.execute(update(SensorAliasRow).where(SensorAliasRow.sensor_id == sensor_id).values(sensor_id=heir_id))
    _keep_name(conn, sensor_id, heir_id)
    conn.execute(delete(ChannelRow).where(ChannelRow.sensor_id == sensor_id))
    conn.execute(delete(SensorRow).where(SensorRow.id == sensor_id))


def _keep_name(conn: Connection, sensor_id: int, owner_id: int) -> None:
    name = conn.scalar(select(SensorRow.folded_name).where(SensorRow.id == sensor_id))
    conn.execute(insert(SensorAliasRow).values(folded_name=name, sensor_id=owner_id))


def channels(conn: Connection, sensor_ids: Iterable[int] | None = None) -> pd.DataFrame:
    """Those that hold readings. The table's columns, and `sensor`, its name."""
    query = select(ChannelRow, SensorRow.name.label("sensor")).join(SensorRow).where(ChannelRow.readings > 0)
    query = query if sensor_ids is None else query.where(among(ChannelRow.sensor_id, sensor_ids))
    return read(conn, query.order_by(SensorRow.folded_name, ChannelRow.quantity)).set_index("id")


def ensure_channels(conn: Connection, wanted: set[tuple[int, str]]) -> dict[tuple[int, str], tuple[int, int | None]]:
    """For each sensor and quantity, its channel's id and the time of its last reading."""
    query = select(ChannelRow.sensor_id, ChannelRow.quantity, ChannelRow.id, ChannelRow.last_s)
    query = query.where(among(ChannelRow.sensor_id, {sensor_id for sensor_id, _ in wanted}))
    known = {(row.sensor_id, row.quantity): (row.id, row.last_s) for row in conn.execute(query)}
    if not (new := sorted(wanted - set(known))):
        return known
    conn.execute(insert(ChannelRow), [{"sensor_id": sensor_id, "quantity": quantity} for sensor_id, quantity in new])
    return ensure_channels(conn, wanted)


def placements(conn: Connection, sensor_ids: Iterable[int] | None = None) -> pd.DataFrame:
    """The table's columns, the names of the `sensor`, `block` and `tree`, and the block's `timezone`."""
    names = SensorRow.name.label("sensor"), BlockRow.name.label("block"), TreeRow.name.label("tree")
    own = [column for column in PlacementRow.__table__.c if column.name != "block_id"]
    query = select(*own, BlockRow.id.label("block_id"), *names, BlockRow.timezone).select_from(PlacementRow)
    query = query.join(SensorRow).outerjoin(TreeRow, TreeRow.id == PlacementRow.tree_id)
    # An outline may have moved its tree to another block.
    query = query.join(BlockRow, BlockRow.id == func.coalesce(TreeRow.block_id, PlacementRow.block_id))
    query = query if sensor_ids is None else query.where(among(PlacementRow.sensor_id, sensor_ids))
    order = SensorRow.folded_name, PlacementRow.first_day.nulls_first(), PlacementRow.id
    return read(conn, query.order_by(*order)).set_index("id")


def replace_placements(conn: Connection, sensor_ids: Iterable[int], rows: list[dict[str, object]]) -> None:
    conn.execute(delete(PlacementRow).where(among(PlacementRow.sensor_id, sensor_ids)))
    if rows:
        conn.execute(insert(PlacementRow), rows)


def any_placed(conn: Connection) -> bool:
    return conn.scalar(select(PlacementRow.id).limit(1)) is not None
