"""Queries on the versions of a farm's learned plans, and on what they learn from."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from sqlalchemy import Connection, func, insert, or_, select

from db.frames import among, read
from db.models.learning import VersionRow
from db.models.photos import PhotoRow
from db.models.plans import AuditRow, MarkRow
from db.models.prunings import PruningRow, ScoreRow, StandingRow
from db.plans import of_trees

FINISHED = StandingRow.due_s.is_(None) & StandingRow.score.is_not(None) & ~StandingRow.rules_only


def versions(conn: Connection) -> pd.DataFrame:
    """Newest first, indexed by id. Columns: made_at, replaced, kinds, note."""
    own = (column for column in VersionRow.__table__.c if column.name != "weights")
    return read(conn, select(*own).order_by(VersionRow.id.desc())).set_index("id")


def weights(conn: Connection, version: int) -> bytes:
    return conn.execute(select(VersionRow.weights).where(VersionRow.id == version)).scalar_one()


def add_version(conn: Connection, **values: Any) -> int:
    return conn.execute(insert(VersionRow).values(values).returning(VersionRow.id)).scalar_one()


def trees_to_learn_from(conn: Connection) -> int:
    """Those with marks, those with audits or those with marks on a photo, whichever are most."""
    counts = [select(func.count(row.tree_id.distinct())) for row in (MarkRow, AuditRow, PhotoRow)]
    return max(conn.scalar(query) or 0 for query in (*counts[:2], counts[2].where(PhotoRow.kept.is_not(None))))


def finished(conn: Connection, tree_ids: Iterable[int] | None = None) -> pd.DataFrame:
    """The prunings of some trees, and of all whole blocks, whose sensors have given a last score.

    Columns: id, block_id, tree_id, day, score, end_s.
    """
    own = PruningRow.id, PruningRow.block_id, PruningRow.tree_id, PruningRow.day, StandingRow.score, StandingRow.end_s
    wanted = [or_(PruningRow.tree_id.is_(None), of_tree) for of_tree in of_trees(PruningRow.tree_id, tree_ids)]
    return read(conn, select(*own).join(StandingRow).where(FINISHED, *wanted).order_by(PruningRow.id))


def outcomes(conn: Connection, pruning_ids: Iterable[int]) -> pd.DataFrame:
    """Indexed by pruning. Columns: judgement, verdict, season, score, finished, valid_days."""
    valid = select(func.count()).where(ScoreRow.pruning_id == PruningRow.id, ScoreRow.valid).scalar_subquery()
    told = StandingRow.verdict.label("verdict"), StandingRow.season.label("season"), StandingRow.score
    query = select(PruningRow.id, PruningRow.judgement, *told, FINISHED.label("finished"), valid.label("valid_days"))
    query = query.outerjoin(StandingRow).where(among(PruningRow.id, pruning_ids))
    return read(conn, query.order_by(PruningRow.id)).set_index("id")
