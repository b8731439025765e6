"""Queries on surveys and their counts."""

from collections.abc import Iterable
from datetime import date
from typing import Any

import pandas as pd
from sqlalchemy import Connection, and_, delete, func, insert, select, update

from db.blocks import mark_changed
from db.frames import among, insert_rows, read, records
from db.models.captures import CaptureRow, CountRow, FixRow, SightingRow, Source, SurveyRow
from db.models.orchard import TreeRow

VISIT = ["day", "stage", "source", "withdrawn"]
FIGURES = [column for column in CountRow.__table__.c if column.name != "sizes_mm"]
IN_ORDER = CountRow.survey_id, CountRow.tree_id


def all_surveys(conn: Connection) -> pd.DataFrame:
    """In order of time, indexed by id. On one day, a table comes after a scan: it is a person's own choice."""
    return read(conn, select(SurveyRow).order_by(SurveyRow.day, SurveyRow.source, SurveyRow.id)).set_index("id")


def replace_counts(conn: Connection, trees: pd.DataFrame, day: date | None, counts: pd.DataFrame) -> None:
    """Those of some trees, on one day or on all. `counts` has VISIT and block_id in place of survey_id."""
    dated = select(SurveyRow.id).where(*[SurveyRow.day == day] * (day is not None))
    old = delete(CountRow).where(among(CountRow.tree_id, trees.index), CountRow.survey_id.in_(dated))
    touched = set(conn.scalars(old.returning(CountRow.survey_id)))
    for _, rows in counts.groupby(["block_id", *VISIT]):
        key = records(rows[["block_id", *VISIT]].head(1))[0]
        survey_id = conn.scalar(select(SurveyRow.id).filter_by(**key))
        survey_id = survey_id or conn.execute(insert(SurveyRow).values(key).returning(SurveyRow.id)).scalar_one()
        insert_rows(conn, CountRow, rows.assign(survey_id=survey_id))
        touched.add(survey_id)
    sum_up(conn, touched)
    mark_changed(conn, set(trees.block_id))


def sum_up(conn: Connection, survey_ids: Iterable[int]) -> None:
    """Bring the surveys' totals up to date, and drop any that is left empty."""
    sums: dict[str, Any] = {
        "trees": func.count(),
        "counted": func.count(CountRow.count),
        "total": func.sum(CountRow.count),
    }
    figures = {
        name: select(each).where(CountRow.survey_id == SurveyRow.id).scalar_subquery() for name, each in sums.items()
    }
    changed = update(SurveyRow).where(among(SurveyRow.id, survey_ids)).values(figures)
    mark_changed(conn, set(conn.scalars(changed.returning(SurveyRow.block_id))))
    conn.execute(delete(SurveyRow).where(SurveyRow.trees == 0))


def sum_up_blocks(conn: Connection, block_ids: Iterable[int]) -> None:
    """After trees were deleted, and their counts with them."""
    wanted = list(block_ids)
    sum_up(conn, conn.scalars(select(SurveyRow.id).where(among(SurveyRow.block_id, wanted))).all())
    mark_changed(conn, wanted)


def revise(conn: Connection, survey_id: int, **visit: Any) -> None:
    conn.execute(update(SurveyRow).where(SurveyRow.id == survey_id).values(visit))


def capture_ids(conn: Connection, survey_id: int) -> list[int]:
    same = (getattr(CaptureRow, name) == getattr(SurveyRow, name) for name in VISIT)
    ours = select(CaptureRow.id).join(SurveyRow, SurveyRow.id == survey_id).where(*same)
    seen, fixed = (
        ours.join(model, model.capture_id == CaptureRow.id)
        .join(TreeRow, TreeRow.id == model.tree_id)
        .where(TreeRow.block_id == SurveyRow.block_id)
        for model in (SightingRow, FixRow)
    )
    return sorted(conn.scalars(seen.union(fixed)))


def counts_in(conn: Connection, survey_ids: Iterable[int]) -> pd.DataFrame:
    return read(conn, select(*FIGURES).where(among(CountRow.survey_id, survey_ids)).order_by(*IN_ORDER))


def counts_of(conn: Connection, tree_id: int) -> pd.DataFrame:
    """With `sizes_mm`, and the name of the `file` that had the best view."""
    query = select(CountRow, CaptureRow.name.label("file")).join(CaptureRow).where(CountRow.tree_id == tree_id)
    return read(conn, query.order_by(CountRow.survey_id))


def ever_missing(conn: Connection) -> pd.DataFrame:
    """Every survey's word on the trees that any has found gone. Columns: tree_id, survey_id, status."""
    gone = select(CountRow.tree_id).where(CountRow.status == "missing").correlate(None)
    query = select(CountRow.tree_id, CountRow.survey_id, CountRow.status).join(SurveyRow)
    blank = and_(SurveyRow.source == Source.TABLE, CountRow.status == "unscanned")  # An empty cell says nothing.
    return read(conn, query.where(CountRow.tree_id.in_(gone), ~blank).order_by(CountRow.tree_id, CountRow.survey_id))


def doubts(conn: Connection) -> pd.DataFrame:
    """Counts that nobody has looked at yet, with their tree's `name`."""
    found = read(conn, select(*FIGURES, TreeRow.name).join(TreeRow).where(CountRow.doubtful))
    return found.sort_values(["survey_id", "tree_id"], ignore_index=True)  # In SQL, it would pass over its index.
