"""Queries on blocks."""

import pandas as pd
from sqlalchemy import Connection, insert, select, update

from db.models import BlockRow


def find_block(conn: Connection, name: str) -> int | None:
    return conn.scalar(select(BlockRow.id).where(BlockRow.folded_name == name.casefold()))


def ensure_block(conn: Connection, name: str) -> int:
    new = insert(BlockRow).values(name=name, folded_name=name.casefold()).returning(BlockRow.id)
    return find_block(conn, name) or conn.execute(new).scalar_one()


def mark_changed(conn: Connection, block_id: int) -> None:
    conn.execute(update(BlockRow).where(BlockRow.id == block_id).values(revision=BlockRow.revision + 1))


def all_blocks(conn: Connection) -> pd.DataFrame:
    """Oldest first. Columns: id, name, revision."""
    return pd.read_sql(select(BlockRow.id, BlockRow.name, BlockRow.revision).order_by(BlockRow.id), conn)
