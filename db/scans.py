"""Queries on scans and their fruit."""

from typing import Any

import pandas as pd
from sqlalchemy import Connection, Select, delete, exists, func, insert, select

from db.blocks import mark_changed
from db.connect import utc_now
from db.models import BlockRow, FruitRow, ObservationRow, ScanRow, TreeRow
from db.trees import records


def add_scan(conn: Connection, scan: dict[str, Any], observations: pd.DataFrame, fruit: pd.DataFrame) -> int:
    """Store a scan with what it saw. Each argument has its table's columns, less the ids made here."""
    scan_id = conn.execute(insert(ScanRow).values(**scan, imported_at=utc_now()).returning(ScanRow.id)).scalar_one()
    for table, rows in ((ObservationRow, observations), (FruitRow, fruit)):
        if len(rows):
            conn.execute(insert(table), records(rows.assign(scan_id=scan_id)))
    mark_changed(conn, scan["block_id"])
    return scan_id


def remove_scan(conn: Connection, scan_id: int) -> str | None:
    """Delete a scan, the trees that only it saw, and its block if that is left empty. Returns its SHA-256."""
    removed = conn.execute(delete(ScanRow).where(ScanRow.id == scan_id).returning(ScanRow.block_id, ScanRow.sha256))
    if not (scan := removed.first()):
        return None
    seen = exists().where(ObservationRow.tree_id == TreeRow.id)
    conn.execute(delete(TreeRow).where(TreeRow.block_id == scan.block_id, ~seen))
    conn.execute(delete(BlockRow).where(BlockRow.id == scan.block_id, ~exists().where(ScanRow.block_id == BlockRow.id)))
    mark_changed(conn, scan.block_id)
    return str(scan.sha256)


def all_scans(conn: Connection) -> pd.DataFrame:
    """Newest first. Columns: those of the scans table, and block."""
    return pd.read_sql(_scans().order_by(ScanRow.id.desc()), conn, dtype={"fruit_count": "Int64"})


def find_scan(conn: Connection, **wanted: int | str) -> dict[str, Any] | None:
    """The scan with a given `id` or `sha256`, with the columns of `all_scans`."""
    query = _scans().where(*(getattr(ScanRow, name) == value for name, value in wanted.items()))
    row = conn.execute(query).mappings().first()
    return dict(row) if row else None


def _scans() -> Select[ScanRow, str]:
    return select(ScanRow, BlockRow.name.label("block")).join(BlockRow)


def fruit_sizes_mm(conn: Connection, scan_id: int, tree_number: int | None = None) -> list[float]:
    """Diameters on one tree, or in the whole scan."""
    query = select(FruitRow.diameter_mm).where(FruitRow.scan_id == scan_id)
    return list(conn.scalars(query if tree_number is None else query.where(FruitRow.tree_number == tree_number)))


def unowned_fruit(conn: Connection, block_id: int) -> int:
    """Fruit in a block's scans that belongs to no tree."""
    scan_ids = select(ScanRow.id).where(ScanRow.block_id == block_id)
    return conn.scalar(select(func.count()).where(FruitRow.scan_id.in_(scan_ids), FruitRow.tree_number.is_(None))) or 0
