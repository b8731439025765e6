"""Queries on scans and count tables, and on what each of them showed."""

from collections.abc import Iterable
from datetime import date
from typing import Any

import pandas as pd
from sqlalchemy import Connection, Float, and_, delete, exists, func, insert, select, update

from db.connect import utc_now
from db.frames import among, insert_rows, read, update_rows
from db.models.captures import CaptureRow, FixRow, FruitRow, SightingRow
from db.models.orchard import BlockRow, TreeRow
from db.models.types import Json

VISIT = (CaptureRow.day, CaptureRow.stage, CaptureRow.source, CaptureRow.withdrawn)
OF_TREE = and_(FruitRow.capture_id == SightingRow.capture_id, FruitRow.tree_number == SightingRow.number)


def add_capture(conn: Connection, **facts: Any) -> int:
    return conn.execute(insert(CaptureRow).values(**facts, imported_at=utc_now()).returning(CaptureRow.id)).scalar_one()


def update_captures(conn: Connection, capture_ids: Iterable[int], **values: Any) -> None:
    conn.execute(update(CaptureRow).where(among(CaptureRow.id, capture_ids)).values(values))


def follow_trees(conn: Connection, capture_ids: Iterable[int]) -> None:
    """A capture with no tree in its own block goes to the block that has most of them."""
    found = select(TreeRow.block_id).join(SightingRow).where(SightingRow.capture_id == CaptureRow.id)
    most = found.group_by(TreeRow.block_id).order_by(func.count().desc(), TreeRow.block_id).limit(1)
    strayed = found.exists(), ~found.where(TreeRow.block_id == CaptureRow.block_id).exists()
    conn.execute(
        update(CaptureRow).where(among(CaptureRow.id, capture_ids), *strayed).values(block_id=most.scalar_subquery())
    )


def delete_capture(conn: Connection, capture_id: int) -> None:
    """People's fixes pass to another of the survey's files, if one shows the same block."""
    visit = conn.execute(select(*VISIT).where(CaptureRow.id == capture_id)).one()
    others = select(CaptureRow.id, TreeRow.id).select_from(CaptureRow).join(SightingRow).join(TreeRow)
    others = others.where(
        CaptureRow.id != capture_id, *(column == value for column, value in zip(VISIT, visit, strict=True))
    )
    fixed = select(FixRow.tree_id, TreeRow.block_id).join(TreeRow).where(FixRow.capture_id == capture_id)
    for tree_id, block_id in conn.execute(fixed).all():
        heirs = others.where(TreeRow.block_id == block_id).order_by(TreeRow.id != tree_id, CaptureRow.id)
        if heir := conn.scalar(heirs.limit(1)):
            twin = FixRow.__table__.alias()
            free = ~exists().where(twin.c.tree_id == tree_id, twin.c.capture_id == heir)
            conn.execute(
                update(FixRow).filter_by(tree_id=tree_id, capture_id=capture_id).where(free).values(capture_id=heir)
            )
    conn.execute(delete(CaptureRow).where(CaptureRow.id == capture_id))


def find_captures(conn: Connection, capture_ids: Iterable[int] | None = None, /, **wanted: Any) -> pd.DataFrame:
    """Oldest first, indexed by id, with the table's columns. `wanted` gives values that they must have."""
    query = select(CaptureRow).filter_by(**wanted).order_by(CaptureRow.id)
    found = read(conn, query if capture_ids is None else query.where(among(CaptureRow.id, capture_ids)))
    return found.set_axis(found.id.to_numpy())


def listed(conn: Connection, sha256: str | None = None) -> pd.DataFrame:
    """Newest first, indexed by id, with the table's plain columns and the name of its `block`."""
    plain = [column for column in CaptureRow.__table__.c if not isinstance(column.type, Json)]
    query = select(*plain, BlockRow.name.label("block")).outerjoin(BlockRow).order_by(CaptureRow.id.desc())
    return read(conn, query.where(*[CaptureRow.sha256 == sha256] * bool(sha256))).set_index("id")


def waiting(conn: Connection) -> list[int]:
    return list(conn.scalars(select(CaptureRow.id).where(CaptureRow.question.is_not(None)).order_by(CaptureRow.id)))


def newest(conn: Connection) -> int | None:
    return conn.scalar(select(func.max(CaptureRow.id)))


def replace_findings(conn: Connection, capture_id: int, sightings: pd.DataFrame, fruit: pd.DataFrame) -> None:
    for model, rows in ((SightingRow, sightings), (FruitRow, fruit)):
        conn.execute(delete(model).where(model.capture_id == capture_id))
        insert_rows(conn, model, rows.assign(capture_id=capture_id))


def found_in(conn: Connection, capture_id: int) -> pd.DataFrame:
    """The trees that a capture found, in its own order, indexed by sighting."""
    query = select(SightingRow).where(SightingRow.capture_id == capture_id, SightingRow.number.is_not(None))
    return read(conn, query.order_by(SightingRow.number)).set_index("id")


def middles_m(conn: Connection, capture_ids: Iterable[int]) -> pd.DataFrame:
    """The mean east_m and north_m of each one's trees, indexed by capture."""
    means = (func.avg(column, type_=Float).label(column.key) for column in (SightingRow.east_m, SightingRow.north_m))
    query = select(SightingRow.capture_id, *means).where(among(SightingRow.capture_id, capture_ids))
    return read(conn, query.group_by(SightingRow.capture_id)).set_index("capture_id").sort_index()


def link(conn: Connection, links: pd.DataFrame) -> None:
    """`links` is indexed by sighting, and has tree_id."""
    update_rows(conn, SightingRow, links)


def replace_verdicts(conn: Connection, capture_id: int, verdicts: pd.DataFrame) -> None:
    """On known trees that it did not find. Columns: tree_id, gone."""
    conn.execute(delete(SightingRow).where(SightingRow.capture_id == capture_id, SightingRow.number.is_(None)))
    insert_rows(conn, SightingRow, verdicts.assign(capture_id=capture_id))


def drop_verdicts(conn: Connection, tree_ids: Iterable[int]) -> None:
    conn.execute(delete(SightingRow).where(among(SightingRow.tree_id, tree_ids), SightingRow.number.is_(None)))


def trees_of(conn: Connection, capture_ids: Iterable[int]) -> list[int]:
    """Every tree that these captures say something of, a person's fixes included."""
    wanted = list(capture_ids)
    seen, fixed = (select(model.tree_id).where(among(model.capture_id, wanted)) for model in (SightingRow, FixRow))
    return sorted(tree_id for tree_id in conn.scalars(seen.union(fixed)) if tree_id is not None)


def that_found(conn: Connection, tree_ids: Iterable[int]) -> list[int]:
    query = select(SightingRow.capture_id).where(among(SightingRow.tree_id, tree_ids), SightingRow.number.is_not(None))
    return sorted(conn.scalars(query.distinct()))


def blocks_seen(conn: Connection, capture_id: int) -> dict[str, int]:
    """How many of its trees stand in each block, most first."""
    query = select(BlockRow.name, func.count()).select_from(SightingRow).join(TreeRow).join(BlockRow)
    query = query.where(SightingRow.capture_id == capture_id, SightingRow.number.is_not(None)).group_by(BlockRow.name)
    return {name: count for name, count in conn.execute(query.order_by(func.count().desc(), BlockRow.name))}  # noqa: C416


def evidence(conn: Connection, tree_ids: Iterable[int], day: date | None) -> tuple[pd.DataFrame, ...]:
    """The sightings, fixes and fruit of some trees, on one day or on all. The first two have VISIT's columns too."""
    wanted = list(tree_ids)
    place = FruitRow.east_m, FruitRow.north_m, FruitRow.up_m
    queries = (
        select(SightingRow, *VISIT).join(CaptureRow).order_by(SightingRow.tree_id, SightingRow.id),
        select(FixRow, *VISIT).join(CaptureRow).order_by(FixRow.tree_id, FixRow.capture_id),
        select(SightingRow.id.label("sighting"), *place, FruitRow.diameter_mm)
        .select_from(SightingRow)
        .join(CaptureRow)
        .join(FruitRow, OF_TREE)
        .order_by(SightingRow.tree_id, SightingRow.id, FruitRow.number),
    )
    dated = [CaptureRow.day == day] * (day is not None)
    return tuple(
        read(conn, query.where(among(tree_id, wanted), *dated))
        for query, tree_id in zip(queries, (SightingRow.tree_id, FixRow.tree_id, SightingRow.tree_id), strict=True)
    )


def file_places(conn: Connection, block_ids: Iterable[int]) -> pd.DataFrame:
    """Columns: capture_id, number, x, y."""
    query = select(SightingRow.capture_id, SightingRow.number, SightingRow.x, SightingRow.y).join(TreeRow)
    query = query.where(among(TreeRow.block_id, block_ids), SightingRow.x.is_not(None))
    return read(conn, query.order_by(SightingRow.id))


def fruit_sizes_mm(conn: Connection, capture_id: int) -> list[float]:
    query = select(FruitRow.diameter_mm).where(FruitRow.capture_id == capture_id)
    return list(conn.scalars(query.order_by(FruitRow.number)))


def unowned_fruit(conn: Connection, block_ids: Iterable[int], first: date, last: date) -> int:
    query = select(func.sum(CaptureRow.unowned)).where(among(CaptureRow.block_id, block_ids), ~CaptureRow.withdrawn)
    return conn.scalar(query.where(CaptureRow.day.between(first, last))) or 0
