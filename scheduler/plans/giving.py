"""Give plans to a crew, and record that the work was done."""

from collections.abc import Sequence
from datetime import date

import pandas as pd
from sqlalchemy import Connection

from db import audits, blocks, captures, plans, prunings, trees
from db.connect import writing
from engine.errors import PomariumError
from scheduler.farm import Farm
from scheduler.orchard.naming import tidy_name
from scheduler.plans.book import Book, by
from scheduler.plans.episodes import answers
from scheduler.plans.listing import planned_trees
from scheduler.plans.rules import changed, wording
from scheduler.scores.prunings import store_prunings
from scheduler.settings import read_settings
from scheduler.words import day_text


def known_crews(conn: Connection) -> list[str]:
    return sorted({*prunings.crews(conn), *audits.handouts(conn).crew})


def give_plans(
    farm: Farm, block_id: int, crew: str, day: date, rows: Sequence[str] = (), scanned: date | None = None
) -> int:
    """Freeze the plans of some rows, or of the whole block, as they stand. Returns the handout's id.

    Trees that have been pruned since their scan are left out.
    """
    crew, us = tidy_name(crew, "crew"), read_settings(farm).us_units
    with writing(farm.database) as conn:
        every = planned_trees(conn, block_id, scanned)
        chosen = every[every.row.isin(rows)] if rows else every
        if chosen.empty:
            raise PomariumError("No tree there has a plan yet.")
        book = Book(conn, chosen.index)
        if not chosen.sighting.isin(book.views.index.difference(book.stale().index)).all():
            raise PomariumError("These plans are being brought up to date. Give them out in a moment.")
        fresh = chosen[[not _pruned_since(book, key, view) for key, view in chosen[["day", "after"]].iterrows()]]
        if fresh.empty:
            raise PomariumError("Those trees have been pruned since this scan. Scan them again for a new plan.")
        if day < fresh.day.max():
            raise PomariumError(f"The plans come from a scan of {day_text(fresh.day.max())}. Give that day or later.")
        given = fresh.assign(tree_id=fresh.index, cut_rows=fresh.sighting.map(plans.cut_rows(conn, fresh.sighting)))
        trees.set_values(conn, fresh.index, kept=True)
        changed(conn, block_id)
        whole = not rows and len(fresh) == len(every)
        return audits.add_handout(
            conn,
            given,
            block_id=block_id,
            crew=next((each for each in known_crews(conn) if each.casefold() == crew.casefold()), crew),
            day=day,
            rows=None if whole else ", ".join(fresh.row.dropna().unique()),
            wording=wording(conn, block_id, every, us=us),
            newest_capture=captures.newest(conn),
        )


def _pruned_since(book: Book, tree_id: int, view: pd.Series) -> bool:
    days = (episode.day for episode in book.episodes[tree_id] if episode.pruning)
    return any(day > view.day or (day == view.day and not view.after) for day in days)


def progress(conn: Connection, handout: pd.Series) -> pd.DataFrame:
    """A handout's `audits.given` plans, each with the day that its crew's pruning is recorded as `done`."""
    given = audits.given(conn, handout_id=handout.name)
    recorded = audits.prunings_of(conn, given.tree_id).sort_values("day")
    of_tree, whole = by(recorded, "tree_id"), by(recorded, "block_id")[handout.block_id]
    done = [
        next((x.day for x in of_tree[plan.tree_id] + whole if answers(x, plan)), None) for plan in given.itertuples()
    ]
    return given.assign(done=pd.Series(done, given.index, object))


def mark_done(farm: Farm, handout_id: int, day: date) -> None:
    """A whole block's plan becomes one pruning, which the block's sensors can score. Any other, one for each tree."""
    with writing(farm.database) as conn:
        handout = find_handout(conn, handout_id)
        if day < handout.day:
            raise PomariumError(f"The plan was given on {day_text(handout.day)}. Give that day or later.")
        left = progress(conn, handout).query("done.isna()")
        if pd.isna(handout.rows):
            where = pd.DataFrame({"block_id": [handout.block_id] * bool(len(left)), "tree": None})
        else:
            where = trees.by_id(conn, left.tree_id).dropna(subset="key").rename(columns={"name": "tree"})
        if len(where):
            rows = where.assign(block=where.block_id.map(blocks.all_blocks(conn).name), date=day, crew=handout.crew)
            store_prunings(conn, rows.reset_index()[["block", "tree", "date", "crew"]])
        changed(conn, handout.block_id)


def take_back(farm: Farm, handout_id: int) -> None:
    """Its crew is no longer judged by it. Recorded prunings stay."""
    with writing(farm.database) as conn:
        changed(conn, find_handout(conn, handout_id).block_id)
        audits.delete_handout(conn, handout_id)


def extent(handout: pd.Series) -> str:
    if pd.isna(handout.rows):
        return "the whole block"
    return f"row{'s' * (',' in handout.rows)} {handout.rows}" if handout.rows else "part of the block"


def find_handout(conn: Connection, handout_id: int) -> pd.Series:
    if (found := audits.handouts(conn, id=handout_id)).empty:
        raise PomariumError("That plan has been taken back.")
    return found.iloc[0]
