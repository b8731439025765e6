"""Queries on blocks and their seasons."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from sqlalchemy import Connection, delete, insert, select, update

from db.frames import among, insert_rows, read
from db.models.orchard import BlockRow, SeasonRow


def find_block(conn: Connection, name: str) -> int | None:
    return conn.scalar(select(BlockRow.id).where(BlockRow.folded_name == name.casefold()))


def weights_of(conn: Connection, block_id: int | None) -> str | None:
    return conn.scalar(select(BlockRow.weights).where(BlockRow.id == block_id))


def ensure_block(conn: Connection, name: str) -> int:
    new = insert(BlockRow).values(name=name, folded_name=name.casefold()).returning(BlockRow.id)
    return find_block(conn, name) or conn.execute(new).scalar_one()


def update_block(conn: Connection, block_id: int, **values: Any) -> None:
    folded = {"folded_name": values["name"].casefold()} if "name" in values else {}
    conn.execute(
        update(BlockRow).where(BlockRow.id == block_id).values(**values, **folded, revision=BlockRow.revision + 1)
    )


def locate_block(conn: Connection, block_id: int, lon: float, lat: float) -> None:
    """Only if it has no place yet."""
    conn.execute(update(BlockRow).where(BlockRow.id == block_id, BlockRow.lat.is_(None)).values(lon=lon, lat=lat))


def delete_block(conn: Connection, block_id: int) -> None:
    """IntegrityError if anything is recorded in it."""
    conn.execute(delete(BlockRow).where(BlockRow.id == block_id))


def mark_changed(conn: Connection, block_ids: Iterable[int]) -> None:
    conn.execute(update(BlockRow).where(among(BlockRow.id, block_ids)).values(revision=BlockRow.revision + 1))


def all_blocks(conn: Connection) -> pd.DataFrame:
    """Oldest first, indexed by id, with the table's columns."""
    return read(conn, select(BlockRow).order_by(BlockRow.id)).set_index("id")


def revisions(conn: Connection) -> tuple[tuple[int, int], ...]:
    """Each block's id and revision."""
    return tuple((a, b) for a, b in conn.execute(select(BlockRow.id, BlockRow.revision).order_by(BlockRow.id)))


def all_seasons(conn: Connection) -> pd.DataFrame:
    return read(conn, select(SeasonRow).order_by(SeasonRow.block_id, SeasonRow.year))


def replace_seasons(conn: Connection, block_id: int, seasons: pd.DataFrame) -> None:
    conn.execute(delete(SeasonRow).where(SeasonRow.block_id == block_id))
    insert_rows(conn, SeasonRow, seasons.assign(block_id=block_id))
    mark_changed(conn, [block_id])
