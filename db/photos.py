"""Queries on photos."""

from typing import Any

import pandas as pd
from sqlalchemy import Connection, delete, func, insert, select, update

from db.frames import read
from db.models.orchard import BlockRow, TreeRow
from db.models.photos import PhotoRow


def find_photos(conn: Connection, /, **wanted: Any) -> pd.DataFrame:
    """Newest first, indexed by id: the table's columns, block, tree, row, position and scanned_trunk_mm."""
    home = func.coalesce(TreeRow.block_id, PhotoRow.block_id)
    own = (column for column in PhotoRow.__table__.c if column.name != "block_id")
    named = BlockRow.id.label("block_id"), BlockRow.name.label("block"), TreeRow.name.label("tree")
    scanned = TreeRow.trunk_diameter_mm.label("scanned_trunk_mm")
    query = select(*own, *named, TreeRow.row, TreeRow.position, scanned).select_from(PhotoRow)
    query = (
        query.filter_by(**wanted).outerjoin(TreeRow, TreeRow.id == PhotoRow.tree_id).join(BlockRow, BlockRow.id == home)
    )
    return read(conn, query.order_by(PhotoRow.day.desc(), PhotoRow.id.desc())).set_index("id")


def add_photo(conn: Connection, **values: Any) -> None:
    conn.execute(insert(PhotoRow).values(values))


def update_photo(conn: Connection, photo_id: int, **values: Any) -> None:
    conn.execute(update(PhotoRow).where(PhotoRow.id == int(photo_id)).values(values))


def delete_photo(conn: Connection, photo_id: int) -> None:
    conn.execute(delete(PhotoRow).where(PhotoRow.id == int(photo_id)))
