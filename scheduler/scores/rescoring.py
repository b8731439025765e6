"""The re-scoring job. Each step is stored whole, so after one that is cut off, the next goes on from there."""

import hashlib
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import pandas as pd
from sqlalchemy import Connection

from db import blocks, hourly, scores
from engine.scoring.evaluator.outlook import outlooks
from engine.scoring.evaluator.weights import load_evaluator
from engine.scoring.score import score_pruning
from scheduler.farm import Farm
from scheduler.plans.following import follow_records
from scheduler.scores.asking import note_run
from scheduler.scores.cases import Batch, Casebook, lacking
from scheduler.scores.hourly import RUN_HOURS
from scheduler.scores.methods import Method, block_methods, refitted_file
from scheduler.scores.rows import rescored
from scheduler.words import counted

RULES_VERSION = 1  # Raise it when the engine would give other results, and every pruning is scored again.

Step = Callable[[Connection], None]


def rescore(farm: Farm, request: dict[str, Any], report: Callable[[float], None]) -> Iterator[Step]:
    """Readings that come meanwhile leave arrivals of their own, for the next run."""
    now_s = request["now_s"] or time.time()
    follow_records(farm)  # Audits start the scores.
    with farm.database.connect() as conn:
        arrived = hourly.arrivals(conn)  # First, so that the records read below know all their channels.
        book, methods, stored = Casebook.read(conn), block_methods(conn, farm), scores.stamps(conn)
        known = blocks.all_blocks(conn)
    changed = arrived.groupby("channel_id", as_index=False).agg({"first_s": "min", "last_s": "max"})
    touched = _touched(book.links, changed, stored)

    def take_arrivals(conn: Connection) -> None:
        hourly.take_arrivals(conn, arrived.index, changed, 3600 * RUN_HOURS)
        scores.mark_stale(conn, touched)
        scores.forget(conn, book.waiting.index.intersection(stored.index))

    yield take_arrivals
    stamps = stamps_of(farm, book, methods)
    current = stored.stamp[~(stored.due_s.astype(float) <= now_s) & (stored.end_s <= now_s)].drop(
        touched, errors="ignore"
    )
    stale, done = stamps.index[stamps != current.reindex(stamps.index, fill_value=0)], 0
    with farm.database.connect() as conn:
        for batch in book.batches(conn, stale, now_s):
            results = _scored(farm, batch, methods[batch.block_id], stamps, scores.digests(conn, batch.cases))
            conn.rollback()  # An open reader would keep SQLite's log growing.
            yield partial(_store, batch, results)
            report((done := done + len(results)) / len(stale))
    if len(stale):
        follow_records(farm)  # Learned plans read the scores.
    yield partial(note_run, outcome=_outcome(len(stale), book, known))


def _touched(links: pd.DataFrame, changed: pd.DataFrame, stored: pd.DataFrame) -> list[int]:
    needed = stored.reset_index().rename(columns={"first_s": "start_s"})
    pairs = links[["pruning_id", "channel_id"]].merge(changed).merge(needed)
    return pairs.pruning_id[(pairs.last_s >= pairs.start_s) & (pairs.first_s < pairs.end_s)].unique().tolist()


def stamps_of(farm: Farm, book: Casebook, methods: dict[int, Method]) -> "pd.Series[int]":
    return book.stamps(pd.Series({key: _described(farm, methods[key]) for key in book.blocks.index}, dtype="str"))


def _described(farm: Farm, method: Method) -> str:
    weights = hashlib.sha256(refitted_file(farm).read_bytes()).hexdigest() if method.learned else ""
    return f"{RULES_VERSION} {method} {weights}"


def _scored(
    farm: Farm, batch: Batch, method: Method, stamps: "pd.Series[int]", digests: dict[int, bytes]
) -> dict[int, scores.Rescored]:
    cases = {id(case): case for case in batch.cases.values()}
    chances = outlooks(load_evaluator(refitted_file(farm)), cases.values()) if method.learned else [None] * len(cases)
    histories = {
        same: score_pruning(*case, method.thresholds, f) for (same, case), f in zip(cases.items(), chances, strict=True)
    }
    worked_out = cache(lambda same, stored: rescored(cases[same], histories[same], stored))
    results = {}
    for (key, case), stamp in zip(batch.cases.items(), stamps[list(batch.cases)].tolist(), strict=True):
        shared = worked_out(id(case), digests.get(key, b""))
        results[key] = replace(shared, standing=shared.standing | {"stamp": stamp, "learned": method.learned})
    return results


def _store(batch: Batch, results: dict[int, scores.Rescored], conn: Connection) -> None:
    hourly.store(conn, batch.fresh_means)
    scores.store(conn, results)


def _outcome(scored: int, book: Casebook, known: pd.DataFrame) -> str:
    unchanged, needs = len(book.prunings) - scored, lacking(known)
    lines = [f"Scored {counted(scored, 'pruning')}{f'; {unchanged:,} had not changed' * bool(unchanged)}."]
    return "\n".join(
        lines
        + [
            f"{known.name[key]} has {counted(int(number), 'pruning')} waiting: give {needs[key]}, "
            "on the Blocks page or in a table of blocks."
            for key, number in book.waiting.block_id.value_counts(sort=False).items()
            if key in needs
        ]
    )
