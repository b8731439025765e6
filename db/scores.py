"""Queries on daily scores, and on where each pruning stands."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from db.connect import later_than
from db.frames import among, insert_rows, read
from db.models.orchard import BlockRow, TreeRow
from db.models.prunings import PruningRow, ScoreRow, StandingRow
from db.prunings import BLOCK_ID, with_trees

DAILY = [column for column in ScoreRow.__table__.columns if column.name != "pruning_id"]
PRUNINGS_AT_ONCE = 1000


@dataclass(frozen=True)
class Rescored:
    standing: dict[str, Any]
    kept_until: int | None  # the last stored day that is still right
    rows: list[dict[str, Any]]  # the days after that


def stamps(conn: Connection) -> pd.DataFrame:
    """Indexed by pruning. Columns: stamp, first_s, end_s, due_s."""
    row = StandingRow
    return read(conn, select(row.pruning_id, row.stamp, row.first_s, row.end_s, row.due_s)).set_index("pruning_id")


def digests(conn: Connection, pruning_ids: Iterable[int]) -> dict[int, bytes]:
    query = select(StandingRow.pruning_id, StandingRow.digests).where(among(StandingRow.pruning_id, pruning_ids))
    return {key: digest for key, digest in conn.execute(query)}  # noqa: C416


def mark_stale(conn: Connection, pruning_ids: Iterable[int]) -> None:
    conn.execute(update(StandingRow).where(among(StandingRow.pruning_id, pruning_ids)).values(stamp=0))


def forget(conn: Connection, pruning_ids: Sequence[int]) -> None:
    for model in (ScoreRow, StandingRow):
        conn.execute(delete(model).where(among(model.pruning_id, pruning_ids)))


def store(conn: Connection, results: dict[int, Rescored]) -> None:
    """A pruning that was deleted while it was being scored is left out."""
    present = select(PruningRow.id).where(among(PruningRow.id, results))
    if not (results := {key: results[key] for key in conn.scalars(present)}):
        return
    afresh = (key for key, result in results.items() if result.kept_until is None)
    conn.execute(delete(ScoreRow).where(among(ScoreRow.pruning_id, afresh)))
    if ends := [{"key": key, "kept": x.kept_until} for key, x in results.items() if x.kept_until is not None]:
        later = ScoreRow.pruning_id == bindparam("key"), ScoreRow.day > bindparam("kept")
        conn.execute(delete(ScoreRow).where(*later), ends)
    _add_days(conn, results)
    now = {"scored_s": later_than(conn.scalar(select(func.max(StandingRow.scored_s))))}
    conn.execute(delete(StandingRow).where(among(StandingRow.pruning_id, results)))
    standings = [each.standing | now | {"pruning_id": key} for key, each in results.items()]
    insert_rows(conn, StandingRow, pd.DataFrame(standings, dtype=object))


def _add_days(conn: Connection, results: dict[int, Rescored]) -> None:
    """Where prunings share one list of rows, the database copies it, ten times as fast as it would take it in."""
    sharing = defaultdict[int, list[int]](list)
    for key, result in results.items():
        sharing[id(result.rows)].append(key)
    if rows := [row | {"pruning_id": first} for first, *_ in sharing.values() for row in results[first].rows]:
        insert_rows(conn, ScoreRow, pd.DataFrame(rows, dtype=object))
    for first, *others in sharing.values():
        if others and (own := results[first].rows):
            copies = select(PruningRow.id, *DAILY).join(ScoreRow, ScoreRow.pruning_id == first)
            copies = copies.where(among(PruningRow.id, others), ScoreRow.day >= own[0]["day"])
            conn.execute(insert(ScoreRow).from_select([ScoreRow.pruning_id, *DAILY], copies))


def pulse(conn: Connection) -> tuple[float | None, int | None]:
    """Cheap, and different after any re-score that changed something."""
    newest = conn.scalar(select(func.max(StandingRow.scored_s)))
    return newest, conn.scalar(select(func.count(StandingRow.scored_s)))


def history(conn: Connection, pruning_id: int) -> pd.DataFrame:
    """Columns: DAILY."""
    return read(conn, select(*DAILY).where(ScoreRow.pruning_id == pruning_id).order_by(ScoreRow.day))


def histories(conn: Connection, block_ids: Iterable[int], season: int | None = None) -> Iterator[pd.DataFrame]:
    """In one or more parts. Columns: block, tree, pruned, crew and DAILY."""
    own = BlockRow.name.label("block"), TreeRow.name.label("tree"), PruningRow.day.label("pruned"), PruningRow.crew
    query = with_trees(PruningRow.id, *own).join(BlockRow, BlockRow.id == BLOCK_ID)
    query = query.join(StandingRow, StandingRow.pruning_id == PruningRow.id).where(among(BlockRow.id, block_ids))
    if season is not None:
        query = query.where(StandingRow.season == season)
    order = BlockRow.folded_name, func.coalesce(TreeRow.name, ""), PruningRow.day, PruningRow.id
    listed = read(conn, query.order_by(*order)).set_index("id")
    for first in range(0, max(len(listed), 1), PRUNINGS_AT_ONCE):
        yield _with_days(conn, listed.iloc[first : first + PRUNINGS_AT_ONCE])


def _with_days(conn: Connection, listed: pd.DataFrame) -> pd.DataFrame:
    """Prunings with the same digests have the same rows, as most without sensors do, so those are read once."""
    known, firsts = digests(conn, listed.index), dict[bytes, int]()
    alike = np.array([firsts.setdefault(known[key], key) for key in listed.index.tolist()], np.int64)
    query = select(ScoreRow.pruning_id, *DAILY).where(among(ScoreRow.pruning_id, firsts.values()))
    days = read(conn, query.order_by(ScoreRow.pruning_id, ScoreRow.day))
    table = listed.assign(pruning_id=alike, place=range(len(listed))).merge(days, on="pruning_id")
    return table.sort_values(["place", "day"], ignore_index=True).drop(columns=["pruning_id", "place"])
