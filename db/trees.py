"""Queries on trees and their tags. Frames of trees are indexed by id."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from sqlalchemy import ColumnElement, Connection, and_, delete, exists, func, insert, or_, select, update

from db.frames import among, insert_rows, read, records, update_rows
from db.models import Base
from db.models.captures import CountRow, FixRow, SightingRow, SurveyRow
from db.models.orchard import TagRow, TreeRow

LIVING = and_(~TreeRow.removed, TreeRow.merged_into.is_(None))
SHOWN = ("id", "block_id", "name", "row", "position", "lon", "lat", "floating")


def _trees(conn: Connection, *where: ColumnElement[bool]) -> pd.DataFrame:
    return read(conn, select(TreeRow).where(*where).order_by(TreeRow.id)).set_index("id")


def by_id(conn: Connection, tree_ids: Iterable[int]) -> pd.DataFrame:
    """With any that were merged into them."""
    wanted = list(tree_ids)
    return _trees(conn, or_(among(TreeRow.id, wanted), among(TreeRow.merged_into, wanted)))


def of_block(conn: Connection, block_id: int) -> pd.DataFrame:
    """Removed and merged ones too."""
    return _trees(conn, TreeRow.block_id == block_id)


def set_aside(conn: Connection, block_id: int) -> pd.DataFrame:
    return _trees(conn, TreeRow.block_id == block_id, ~LIVING)


def floating_in(conn: Connection, block_id: int) -> pd.DataFrame:
    return _trees(conn, TreeRow.block_id == block_id, TreeRow.floating.is_(True), TreeRow.lon.is_not(None))


def count_rows(conn: Connection, block_id: int) -> tuple[int, int]:
    """How many of a block's rows have a tree with a place, and how many have one without."""
    rows = select(func.count(TreeRow.row.distinct())).where(TreeRow.block_id == block_id)
    placed, loose = (conn.scalar(rows.where(has)) or 0 for has in (TreeRow.lon.is_not(None), TreeRow.lon.is_(None)))
    return placed, loose


def within(conn: Connection, low: Sequence[float], high: Sequence[float], plan_of: int | None = None) -> pd.DataFrame:
    """Between two corners of longitude and latitude: on the Earth, or on one block's own plan."""
    world = ~TreeRow.floating if plan_of is None else and_(TreeRow.floating, TreeRow.block_id == plan_of)
    return _trees(conn, world, TreeRow.lon.between(low[0], high[0]), TreeRow.lat.between(low[1], high[1]))


def shown(conn: Connection, block_ids: Iterable[int]) -> pd.DataFrame:
    """The living trees, less those that only withdrawn surveys know. Columns: SHOWN."""
    other, surveyed = CountRow.__table__.alias(), select(SurveyRow.id)
    elsewhere = exists().where(
        other.c.tree_id == CountRow.tree_id,
        other.c.status != "missing",
        other.c.survey_id.in_(surveyed.where(~SurveyRow.withdrawn)),
    )
    hidden = select(CountRow.tree_id).where(CountRow.survey_id.in_(surveyed.where(SurveyRow.withdrawn)), ~elsewhere)
    query = select(*(getattr(TreeRow, name) for name in SHOWN)).where(among(TreeRow.block_id, block_ids), LIVING)
    return read(conn, query.where(or_(TreeRow.kept, TreeRow.id.not_in(hidden)))).set_index("id").sort_index()


def add_trees(conn: Connection, trees: pd.DataFrame) -> list[int]:
    """Returns their ids, in order."""
    new = insert(TreeRow).returning(TreeRow.id, sort_by_parameter_order=True)
    return list(conn.scalars(new, records(trees))) if len(trees) else []


def update_trees(conn: Connection, changes: pd.DataFrame) -> None:
    if "key" in changes:  # Two trees may be swapping names.
        set_values(conn, changes.index, key=None)
    update_rows(conn, TreeRow, changes)


def set_values(conn: Connection, tree_ids: Iterable[int], **values: Any) -> None:
    conn.execute(update(TreeRow).where(among(TreeRow.id, tree_ids)).values(values))


def hand_over(conn: Connection, old_id: int, new_id: int, *, sightings: bool, fixes: bool = True) -> None:
    """Make every record of one tree the other's, in whatever table, unless the other has one in its place."""
    staying = [CountRow.__table__, *[SightingRow.__table__] * (not sightings), *[FixRow.__table__] * (not fixes)]
    for table in (each for each in Base.metadata.sorted_tables if each not in staying):
        for column in (key.parent for key in table.foreign_keys if key.column.table is TreeRow.__table__):
            other, moving = table.alias(), update(table).where(column == old_id).values({column: new_id})
            if column.primary_key:
                rest = (other.c[key.name] == key for key in table.primary_key if key is not column)
                moving = moving.where(~exists().where(other.c[column.name] == new_id, *rest))
            conn.execute(moving)


def merge(conn: Connection, tree_id: int, into_id: int) -> None:
    """Its sightings and fixes stay its own, so that this can be undone."""
    hand_over(conn, tree_id, into_id, sightings=False, fixes=False)
    set_values(conn, [tree_id], merged_into=into_id, key=None, kept=True)
    set_values(conn, [into_id], kept=True, off_grid=False)


def delete_trees(conn: Connection, tree_ids: Iterable[int]) -> None:
    conn.execute(delete(TreeRow).where(among(TreeRow.id, tree_ids)))


def unseen(conn: Connection, tree_ids: Iterable[int], *, in_a_place: bool = False) -> pd.DataFrame:
    """Those of the trees that no capture has found, or that none gives a place."""
    said = SightingRow.east_m if in_a_place else SightingRow.number
    return _trees(
        conn, among(TreeRow.id, tree_ids), ~exists().where(SightingRow.tree_id == TreeRow.id, said.is_not(None))
    )


def all_tags(conn: Connection) -> pd.DataFrame:
    """Columns: tree_id, tag."""
    return read(conn, select(TagRow).order_by(TagRow.tag, TagRow.tree_id))


def change_tags(conn: Connection, tree_ids: Sequence[int], add: Iterable[str], remove: Iterable[str]) -> None:
    added = list(dict.fromkeys(add))
    conn.execute(delete(TagRow).where(among(TagRow.tree_id, tree_ids), TagRow.tag.in_([*added, *remove])))
    insert_rows(conn, TagRow, pd.MultiIndex.from_product([tree_ids, added], names=["tree_id", "tag"]).to_frame())


def replace_fix(conn: Connection, tree_id: int, capture_ids: Sequence[int], fix: dict[str, Any] | None) -> None:
    """Among one survey's captures, of which the first is to hold it."""
    conn.execute(delete(FixRow).where(FixRow.tree_id == tree_id, among(FixRow.capture_id, capture_ids)))
    if fix is not None:
        conn.execute(insert(FixRow).values(tree_id=tree_id, capture_id=capture_ids[0], **fix))
