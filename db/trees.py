"""Queries on trees and what scans saw of them."""

from typing import Any

import pandas as pd
from sqlalchemy import Connection, Integer, Select, cast, func, insert, select

from db.models import BlockRow, ObservationRow, ScanRow, TreeRow

SEEN = ("scan_id", "number", "x", "y", "east_m", "north_m", "height_m", "trunk_diameter_mm", "fruit_diameter_mm")
KINDS = dict.fromkeys(("lon", "lat", "height_m", "trunk_diameter_mm", "fruit_diameter_mm"), "float64")


def placed_trees(conn: Connection, block_id: int) -> pd.DataFrame:
    """The block's trees that have a place on Earth. Columns: id, lon, lat."""
    query = select(TreeRow.id, TreeRow.lon, TreeRow.lat).where(TreeRow.block_id == block_id, TreeRow.lon.is_not(None))
    return pd.read_sql(query, conn)


def add_trees(conn: Connection, block_id: int, places: pd.DataFrame) -> list[int]:
    """New trees at the given lon and lat, numbered on from the block's last. Returns their ids, in order."""
    if places.empty:
        return []
    last = conn.scalar(select(func.max(cast(TreeRow.name, Integer))).where(TreeRow.block_id == block_id)) or 0
    rows = places.assign(block_id=block_id, name=[str(last + n + 1) for n in range(len(places))])
    return list(conn.scalars(insert(TreeRow).returning(TreeRow.id, sort_by_parameter_order=True), records(rows)))


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows for an insert, with NULL for what is unknown."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def latest_trees(conn: Connection, block_id: int) -> pd.DataFrame:
    """Each of the block's trees as last counted, or as last seen if it never was.

    Columns: id, block_id, block, tree, lon, lat, scan, date, fruit_count, flags, and those in SEEN.
    """
    return _read(conn, _latest().where(TreeRow.block_id == block_id))


def latest_tree(conn: Connection, tree_id: int) -> pd.DataFrame:
    """One row like those of `latest_trees`, or none."""
    return _read(conn, _latest().where(TreeRow.id == tree_id))


def _latest() -> Select[Any]:
    best = (
        select(ObservationRow.id)
        .join(ScanRow)
        .where(ObservationRow.tree_id == TreeRow.id)
        # A winter scan must not erase the crop. Of one day's scans, the one that saw the most fruit had the best view.
        .order_by(
            ObservationRow.fruit_count.is_(None),
            ScanRow.captured_on.desc(),
            ObservationRow.fruit_count.desc(),
            ScanRow.id,
        )
        .limit(1)
        .correlate(TreeRow)
        .scalar_subquery()
    )
    return (
        select(TreeRow.id, TreeRow.block_id, BlockRow.name.label("block"), TreeRow.name.label("tree"))
        .add_columns(TreeRow.lon, TreeRow.lat, ScanRow.name.label("scan"), ScanRow.captured_on.label("date"))
        .add_columns(*(getattr(ObservationRow, name) for name in ("fruit_count", "flags", *SEEN)))
        .select_from(TreeRow)
        .join(BlockRow)
        .join(ObservationRow, ObservationRow.id == best)
        .join(ScanRow, ScanRow.id == ObservationRow.scan_id)
        .order_by(TreeRow.id)
    )


def _read(conn: Connection, query: Select[Any]) -> pd.DataFrame:
    return pd.read_sql(query, conn, dtype=KINDS | {"fruit_count": "Int64"})
