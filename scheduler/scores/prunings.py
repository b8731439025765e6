"""Record prunings, from a file or from a page. A pruning is known by its tree, or else its block, and its day."""

from datetime import date, timedelta

import pandas as pd
from sqlalchemy import Connection

from db import blocks, prunings
from db.connect import writing
from engine.errors import PomariumError
from engine.scoring.names import Verdict
from scheduler.details import EARLIEST
from scheduler.farm import Farm
from scheduler.orchard.blocks import with_tree_ids
from scheduler.scores.asking import queue_rescore
from scheduler.tables.check import check_rows
from scheduler.tables.errors import refuse_first
from scheduler.tables.kinds import PRUNINGS
from scheduler.words import counted

KEY = ["block_id", "tree_id", "day"]
ENTERED = ["crew", "leaf_out", "removed_share", "notes"]
LEAF_OUT_DAYS = 300  # before or after the pruning


def store_prunings(conn: Connection, rows: pd.DataFrame) -> str:
    """A pruning that is known takes the row's details. An empty cell leaves what is known as it is."""
    rows = _resolved(conn, rows, "prunings")
    stored = prunings.of_blocks(conn, rows.block_id.unique())
    ids = _ids(stored, rows)
    old = stored.loc[ids.dropna(), KEY + ENTERED].astype(object)
    given = rows[ids.notna()].set_axis(old.index).astype(object)
    differs = (given.notna() & (given.where(given.notna(), None) != old.where(old.notna(), None))).any(axis=1)
    prunings.update_prunings(conn, given.where(given.notna(), old)[differs])
    prunings.add_prunings(conn, new := rows[ids.isna()])
    if len(rows) and not (len(new) or differs.any()):
        return "Nothing changed: these prunings are already stored."
    blocks.mark_changed(conn, rows.block_id.unique())
    return f"Stored {counted(len(new), 'new pruning')}{f', and changed {differs.sum():,}' * bool(differs.any())}."


def record_prunings(farm: Farm, typed: pd.DataFrame) -> str:
    """Rows from a page, under the columns of the prunings table."""
    with writing(farm.database) as conn:
        queue_rescore(conn)
        return store_prunings(conn, check_rows(typed, PRUNINGS, "The prunings"))


def save_pruning(farm: Farm, pruning_id: int, typed: dict[str, object]) -> None:
    """A page's form. Here an empty field clears what was known."""
    with writing(farm.database) as conn:
        _changing(conn, pruning_id)
        row = _resolved(conn, check_rows(pd.DataFrame([typed]), PRUNINGS, "The pruning"), "The pruning")
        if _ids(prunings.of_blocks(conn, row.block_id).drop(pruning_id, errors="ignore"), row).notna().any():
            raise PomariumError("Another pruning is recorded there on that day. Change that one, or delete one.")
        prunings.update_prunings(conn, row.set_axis([pruning_id]))
        blocks.mark_changed(conn, row.block_id)


def judge_pruning(farm: Farm, pruning_id: int, effective: bool | None) -> None:
    """A manager's own view, which the evaluator can learn from. It never changes the verdict."""
    judgement = {True: Verdict.EFFECTIVE, False: Verdict.NOT_EFFECTIVE, None: None}[effective]
    with writing(farm.database) as conn:
        _changing(conn, pruning_id)
        prunings.set_values(conn, pruning_id, judgement=judgement)


def delete_pruning(farm: Farm, pruning_id: int) -> None:
    with writing(farm.database) as conn:
        _changing(conn, pruning_id)
        prunings.delete_pruning(conn, pruning_id)


def _changing(conn: Connection, pruning_id: int) -> None:
    if (found := prunings.in_full(conn, [pruning_id])).empty:
        raise PomariumError("That pruning is no longer in the records.")
    blocks.mark_changed(conn, found.block_id)
    queue_rescore(conn)


def _resolved(conn: Connection, rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """Checked, with one row for each pruning. Columns: KEY and ENTERED."""
    rows = rows.reindex(columns=["block", "tree", "date", *ENTERED]).astype({"tree": "str", "crew": "str"})
    _check_days(rows, name)
    rows = with_tree_ids(conn, rows).assign(day=rows.date)
    spelt = {crew.casefold(): crew for crew in [*rows.crew.dropna().unique()[::-1], *prunings.crews(conn)]}
    rows["crew"] = rows.crew.map(lambda crew: spelt[crew.casefold()], na_action="ignore")
    rows = rows.drop_duplicates(KEY + ENTERED)
    problem = "has a second pruning of the same tree or block, with other details. Make the two rows one."
    refuse_first(rows.duplicated(KEY), rows.date.astype("str"), name, problem)
    return rows[KEY + ENTERED]


def _check_days(rows: pd.DataFrame, name: str) -> None:
    latest, days = date.today() + timedelta(1), rows.date.astype("str")  # A day's grace, for another time zone.
    refuse_first(rows.date > latest, days, name, "is in the future. Record a pruning once it is done.")
    refuse_first(rows.date < EARLIEST, days, name, f"is before {EARLIEST.year}. Correct it.")
    far = (pd.to_datetime(rows.leaf_out) - pd.to_datetime(rows.date)).abs() > timedelta(LEAF_OUT_DAYS)
    refuse_first(far, rows.leaf_out.astype("str"), name, "is not of that pruning's season. Correct the year.")


def _ids(stored: pd.DataFrame, rows: pd.DataFrame) -> "pd.Series[int]":
    """The stored pruning that each row is. After a merge of trees there can be two, and the first is taken."""
    known = stored[KEY].drop_duplicates().reset_index()
    return rows[KEY].merge(known, how="left").id.astype("Int64").set_axis(rows.index)
