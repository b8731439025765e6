"""Queries on prunings, and on how blocks are scored. Frames of prunings are indexed by id."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from sqlalchemy import Connection, Select, delete, func, insert, select, update

from db.frames import among, insert_rows, read, update_rows
from db.models.orchard import TreeRow
from db.models.prunings import PruningRow, ScoringRow, StandingRow

BLOCK_ID = func.coalesce(TreeRow.block_id, PruningRow.block_id)
OWN = [column for column in PruningRow.__table__.columns if column.name != "block_id"]
LISTED = ("season", "verdict", "score", "days", "sensed", "rules_only", "rests_on_air")


def with_trees(*columns: Any) -> Select[*tuple[Any, ...]]:
    """From prunings, each beside its tree if it has one."""
    return select(*columns).select_from(PruningRow).outerjoin(TreeRow, TreeRow.id == PruningRow.tree_id)


def of_blocks(conn: Connection, block_ids: Iterable[int]) -> pd.DataFrame:
    """With the table's columns. A tree's pruning has the `block_id` of its tree."""
    query = with_trees(BLOCK_ID.label("block_id"), *OWN).where(among(BLOCK_ID, block_ids))
    return read(conn, query.order_by(PruningRow.id)).set_index("id")


def _standing(*names: str) -> Select[*tuple[Any, ...]]:
    own = PruningRow.id, BLOCK_ID.label("block_id"), PruningRow.tree_id, TreeRow.name.label("tree"), PruningRow.day
    query = with_trees(*own, PruningRow.crew, PruningRow.judgement, *(getattr(StandingRow, x).label(x) for x in names))
    return query.outerjoin(StandingRow, StandingRow.pruning_id == PruningRow.id).order_by(PruningRow.id)


def listed(conn: Connection, tree_id: int | None = None) -> pd.DataFrame:
    """All, or a tree's and its block's. Columns: block_id, tree_id, tree, day, crew, judgement and LISTED."""
    query = _standing(*LISTED)
    if tree_id is not None:
        home = select(TreeRow.block_id).where(TreeRow.id == tree_id).correlate(None).scalar_subquery()
        query = query.where((PruningRow.tree_id == tree_id) | (PruningRow.block_id == home))
    return read(conn, query).set_index("id")


def in_full(conn: Connection, pruning_ids: Iterable[int]) -> pd.DataFrame:
    """As `listed`, with the rest of what was entered and of where each stands."""
    query = _standing(*LISTED, "learned", "light", "angle", "microclimate", "why", "measures")
    query = query.add_columns(PruningRow.leaf_out, PruningRow.removed_share, PruningRow.notes)
    return read(conn, query.where(among(PruningRow.id, pruning_ids))).set_index("id")


def any_recorded(conn: Connection) -> bool:
    return conn.scalar(select(PruningRow.id).limit(1)) is not None


def crews(conn: Connection) -> list[str]:
    return sorted(crew for crew in conn.scalars(select(PruningRow.crew).distinct()) if crew)


def add_prunings(conn: Connection, rows: pd.DataFrame) -> None:
    insert_rows(conn, PruningRow, _stored(rows))


def update_prunings(conn: Connection, rows: pd.DataFrame) -> None:
    update_rows(conn, PruningRow, _stored(rows))


def _stored(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(block_id=rows.block_id.astype("Int64").where(rows.tree_id.isna()))


def set_values(conn: Connection, pruning_id: int, **values: Any) -> None:
    conn.execute(update(PruningRow).where(PruningRow.id == pruning_id).values(values))


def delete_pruning(conn: Connection, pruning_id: int) -> None:
    conn.execute(delete(PruningRow).where(PruningRow.id == pruning_id))


def all_scoring(conn: Connection) -> pd.DataFrame:
    """Indexed by block. Columns: thresholds, learned."""
    return read(conn, select(ScoringRow)).set_index("block_id")


def put_scoring(conn: Connection, block_id: int, thresholds: dict[str, Any], learned: bool) -> None:
    conn.execute(delete(ScoringRow).where(ScoringRow.block_id == block_id))
    conn.execute(insert(ScoringRow).values(block_id=block_id, thresholds=thresholds, learned=learned))
