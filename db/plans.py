"""Queries on pruning plans, their rules and people's marks."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from sqlalchemy import Connection, Float, Select, delete, exists, func, insert, or_, select, update
from sqlalchemy.orm import aliased

from db.connect import later_than
from db.frames import among, insert_rows, read, records
from db.models.captures import CaptureRow, FixRow, SightingRow, Source
from db.models.orchard import BlockRow, TreeRow
from db.models.plans import AuditRow, GivenRow, MarkRow, PlanRow, RulesRow

HEIR = aliased(TreeRow)  # a sighting's tree, or the one that it was merged into
TRACED = PlanRow.system, PlanRow.skeleton, PlanRow.in_leaf, PlanRow.backwards, PlanRow.stamp
FIGURES = PlanRow.cuts, PlanRow.removed_share, PlanRow.light_gain, PlanRow.crop_lost_share, PlanRow.sureness


def of_trees(column: Any, tree_ids: Iterable[int] | None) -> list[Any]:
    """A filter that None leaves out."""
    return [] if tree_ids is None else [among(column, tree_ids)]


def _views(tree_ids: Iterable[int] | None, *columns: Any) -> Select[*tuple[Any, ...]]:
    own = SightingRow.id, HEIR.id.label("tree_id"), SightingRow.capture_id, SightingRow.seen_m2, CaptureRow.day
    fixed_in = aliased(CaptureRow)
    felled = select(FixRow.tree_id).join(fixed_in, fixed_in.id == FixRow.capture_id)
    felled = felled.where(FixRow.tree_id == HEIR.id, FixRow.missing, fixed_in.day == CaptureRow.day)
    query = (
        select(*own, CaptureRow.stage, *columns)
        .select_from(SightingRow)
        .join(CaptureRow)
        .join(TreeRow, TreeRow.id == SightingRow.tree_id)
        .join(HEIR, HEIR.id == func.coalesce(TreeRow.merged_into, TreeRow.id))
        .join(BlockRow, BlockRow.id == HEIR.block_id)
        .outerjoin(PlanRow, (PlanRow.sighting_id == SightingRow.id) & (PlanRow.system == BlockRow.system))
        .where(SightingRow.number.is_not(None), ~SightingRow.gone, ~HEIR.removed, BlockRow.system.is_not(None))
        .where(CaptureRow.source == Source.SCAN, ~CaptureRow.withdrawn, ~felled.exists())
        .order_by(SightingRow.id)
    )
    if tree_ids is None:
        return query
    wanted = list(tree_ids)
    return query.where(or_(among(TreeRow.id, wanted), among(TreeRow.merged_into, wanted)))


def views(conn: Connection, tree_ids: Iterable[int] | None = None) -> pd.DataFrame:
    """Each scan's view of each tree whose block has a training system, indexed by sighting.

    Columns: tree_id, capture_id, seen_m2, day, stage, block_id, row, lat, sha256, angles_deg and TRACED.
    """
    more = HEIR.block_id, HEIR.row, HEIR.lat, CaptureRow.sha256, PlanRow.angles_deg
    return read(conn, _views(tree_ids, *more, *TRACED)).set_index("id")


def listed(conn: Connection, block_id: int, tree_ids: Iterable[int] | None = None) -> pd.DataFrame:
    """A block's views with their FIGURES, departures, warnings and why_none, and whether each is `after` a pruning."""
    after = exists().where(AuditRow.after_id == SightingRow.id).label("after")
    query = _views(
        tree_ids,
        *TRACED,
        *FIGURES,
        PlanRow.departures,
        PlanRow.warnings,
        PlanRow.why_none,
        PlanRow.model_version,
        after,
    )
    return read(conn, query.where(HEIR.block_id == block_id)).set_index("id")


def numbering(conn: Connection, capture_ids: Iterable[int]) -> pd.DataFrame:
    """Which way positions rise on each scan's own plan. Indexed by capture and row. Columns: east, north."""
    rising = (
        (func.avg(TreeRow.position * axis) - func.avg(TreeRow.position) * func.avg(axis)).cast(Float).label(name)
        for name, axis in (("east", SightingRow.east_m), ("north", SightingRow.north_m))
    )
    query = select(SightingRow.capture_id, TreeRow.row, *rising).join(TreeRow)
    query = query.where(among(SightingRow.capture_id, capture_ids), SightingRow.number.is_not(None))
    query = query.where(TreeRow.position.is_not(None)).group_by(SightingRow.capture_id, TreeRow.row)
    return read(conn, query.having(func.count() > 1)).set_index(["capture_id", "row"]).sort_index()


def cut_rows(conn: Connection, sighting_ids: Iterable[int]) -> "pd.Series[Any]":
    query = select(PlanRow.sighting_id, PlanRow.cut_rows).where(among(PlanRow.sighting_id, sighting_ids))
    return read(conn, query).set_index("sighting_id").cut_rows.sort_index()


def pulse(conn: Connection) -> float | None:
    """Cheap, and different after any plan was stored."""
    return conn.scalar(select(func.max(PlanRow.changed_s)))


def replace_tracings(conn: Connection, rows: pd.DataFrame) -> None:
    """`rows` is indexed by sighting."""
    conn.execute(delete(PlanRow).where(among(PlanRow.sighting_id, rows.index)))
    insert_rows(conn, PlanRow, rows.assign(sighting_id=rows.index, changed_s=later_than(pulse(conn))))


def store_plan(conn: Connection, skeleton: str, sighting_id: int, figures: dict[str, Any]) -> None:
    """Nothing is stored if the tree has been traced again since."""
    values = records(pd.DataFrame([figures]).filter(PlanRow.__table__.columns.keys()))[0]
    same = PlanRow.sighting_id == sighting_id, PlanRow.skeleton == skeleton
    conn.execute(update(PlanRow).where(*same).values(**values, changed_s=later_than(pulse(conn))))


def skeletons_in_use(conn: Connection, capture_id: int) -> list[str]:
    planned = select(PlanRow.skeleton).join(SightingRow).where(SightingRow.capture_id == capture_id)
    given = select(GivenRow.skeleton).where(GivenRow.capture_id == capture_id)
    return [name for name in conn.scalars(planned.union(given)) if name]


def trained(conn: Connection) -> list[tuple[int, ...]]:
    """The id and revision of each block that has a training system."""
    query = select(BlockRow.id, BlockRow.revision).where(BlockRow.system.is_not(None))
    return [tuple(row) for row in conn.execute(query.order_by(BlockRow.id))]


def all_rules(conn: Connection) -> pd.DataFrame:
    """Indexed by block, for the system that it has now. Columns: system, lat, changes, wording."""
    own = (RulesRow.block_id == BlockRow.id) & (RulesRow.system == BlockRow.system)
    query = select(BlockRow.id, BlockRow.system, BlockRow.lat, RulesRow.changes, RulesRow.wording)
    return read(conn, query.outerjoin(RulesRow, own).where(BlockRow.system.is_not(None))).set_index("id").sort_index()


def put_rules(conn: Connection, block_id: int, system: str, **values: Any) -> None:
    if not conn.execute(update(RulesRow).filter_by(block_id=block_id, system=system).values(values)).rowcount:
        conn.execute(
            insert(RulesRow).values(block_id=block_id, system=system, **{"changes": {}, "wording": {}} | values)
        )


def marks(conn: Connection, tree_ids: Iterable[int] | None = None) -> pd.DataFrame:
    """Oldest first, with the table's columns."""
    return read(conn, select(MarkRow).where(*of_trees(MarkRow.tree_id, tree_ids)).order_by(MarkRow.id))


def add_mark(conn: Connection, **values: Any) -> None:
    conn.execute(insert(MarkRow).values(values))


def delete_marks(conn: Connection, mark_ids: Iterable[int]) -> None:
    conn.execute(delete(MarkRow).where(among(MarkRow.id, mark_ids)))
