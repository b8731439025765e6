"""Queries on what crews were given, and on what the scans show that they did."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from sqlalchemy import Connection, bindparam, delete, insert, or_, select

from db.frames import among, insert_rows, read, update_rows
from db.models.captures import CaptureRow
from db.models.orchard import TreeRow
from db.models.plans import AuditRow, ComparisonRow, GivenRow, HandoutRow
from db.models.prunings import PruningRow
from db.plans import of_trees

SCANNED = ["rule_score", "scan_removed_share", "scan_angles_deg", "scan_angles_before_deg"]
COUNTS = ["found", "made", "missed", "unplanned", "unseen"]


def add_handout(conn: Connection, given: pd.DataFrame, **facts: Any) -> int:
    handout_id = conn.execute(insert(HandoutRow).values(facts).returning(HandoutRow.id)).scalar_one()
    insert_rows(conn, GivenRow, given.assign(handout_id=handout_id))
    return handout_id


def delete_handout(conn: Connection, handout_id: int) -> None:
    conn.execute(delete(HandoutRow).where(HandoutRow.id == handout_id))


def handouts(conn: Connection, /, **wanted: Any) -> pd.DataFrame:
    """Newest first, indexed by id, with the table's columns."""
    return read(conn, select(HandoutRow).filter_by(**wanted).order_by(HandoutRow.id.desc())).set_index("id")


def given(conn: Connection, tree_ids: Iterable[int] | None = None, handout_id: int | None = None) -> pd.DataFrame:
    """Oldest first, without their cuts. `day` is that of the scan, and is empty if it was removed or withdrawn."""
    own = (column for column in GivenRow.__table__.c if column.name != "cut_rows")
    query = select(*own, HandoutRow.crew, HandoutRow.day.label("given_on"), HandoutRow.newest_capture, CaptureRow.day)
    query = query.join(HandoutRow, HandoutRow.id == GivenRow.handout_id)
    query = query.outerjoin(CaptureRow, (CaptureRow.id == GivenRow.capture_id) & ~CaptureRow.withdrawn)
    query = query.where(*of_trees(GivenRow.tree_id, tree_ids), *[HandoutRow.id == handout_id] * bool(handout_id))
    return read(conn, query.order_by(GivenRow.id))


def given_cuts(conn: Connection, given_id: int) -> list[Any]:
    return conn.scalar(select(GivenRow.cut_rows).where(GivenRow.id == given_id)) or []


def prunings_of(conn: Connection, tree_ids: Iterable[int] | None = None) -> pd.DataFrame:
    """Those of some trees, and of all whole blocks. Columns: id, block_id, tree_id, day, crew, removed_share."""
    names = "id", "block_id", "tree_id", "day", "crew", "removed_share"
    wanted = [or_(PruningRow.tree_id.is_(None), own) for own in of_trees(PruningRow.tree_id, tree_ids)]
    return read(conn, select(*(getattr(PruningRow, name) for name in names)).where(*wanted).order_by(PruningRow.id))


def scanned(conn: Connection) -> pd.DataFrame:
    """The prunings that scans have spoken of, indexed by id. Columns: SCANNED."""
    columns = [getattr(PruningRow, name) for name in SCANNED]
    query = select(PruningRow.id, *columns).where(or_(*(column.is_not(None) for column in columns)))
    return read(conn, query).set_index("id")


def tell_prunings(conn: Connection, rows: pd.DataFrame) -> None:
    """As `scanned` gives them."""
    update_rows(conn, PruningRow, rows)


def comparisons(conn: Connection, keys: list[str] | None = None) -> pd.DataFrame:
    """Indexed by key. Columns: removed_share, rule_score."""
    query = select(ComparisonRow.key, ComparisonRow.removed_share, ComparisonRow.rule_score)
    if keys is not None:  # In the statement, since a block can have more of them than a database takes parameters.
        query = query.where(ComparisonRow.key.in_(bindparam(None, keys, expanding=True, literal_execute=True)))
    return read(conn, query).set_index("key")


def replace_comparisons(conn: Connection, keys: Iterable[str], rows: pd.DataFrame) -> None:
    for key in keys:
        conn.execute(delete(ComparisonRow).where(ComparisonRow.key == key))
    insert_rows(conn, ComparisonRow, rows)


def replace_audits(conn: Connection, rows: pd.DataFrame) -> None:
    conn.execute(delete(AuditRow))
    insert_rows(conn, AuditRow, rows)


def listed(conn: Connection, block_ids: Iterable[int]) -> pd.DataFrame:
    """With the table's columns, the comparison's figures, and the tree's block_id, name, row and position."""
    figures = (getattr(ComparisonRow, name) for name in ("removed_share", "rule_score", *COUNTS))
    query = select(AuditRow, *figures, TreeRow.block_id, TreeRow.name, TreeRow.row, TreeRow.position)
    query = query.join(ComparisonRow, ComparisonRow.key == AuditRow.key).join(TreeRow, TreeRow.id == AuditRow.tree_id)
    query = query.where(among(TreeRow.block_id, block_ids))
    return read(conn, query.order_by(AuditRow.after_day, AuditRow.tree_id, AuditRow.id)).set_index("id")


def found_cuts(conn: Connection, key: str) -> list[Any]:
    return conn.scalar(select(ComparisonRow.cut_rows).where(ComparisonRow.key == key)) or []
