"""Timed work. APScheduler only supplies the clock: when a re-score is due is read from the job table.

So a server that was off or asleep catches up at once, and two servers queue it once between them.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.background import BackgroundScheduler
from sqlalchemy import Connection

from db import blocks, jobs
from db.connect import utc_now, writing
from db.models.system import Status
from scheduler.farm import Farm
from scheduler.inbox import sweep_inbox
from scheduler.scores.asking import RESCORE, last_run, queue_rescore, rescore_soon
from scheduler.settings import read_settings

TICK = timedelta(seconds=2)


@dataclass(frozen=True)
class Timed:
    """Times are UTC."""

    name: str
    last_run: datetime | None = None
    next_run: datetime | None = None
    outcome: str = ""
    failure: str | None = None
    busy: bool = False


_sweeps: dict[Farm, Timed] = {}  # Kept here, since a record of each would write to the disk every few seconds.
_revisions: dict[Farm, object] = {}


@contextmanager
def running_clock(farm: Farm) -> Iterator[None]:
    logging.getLogger("apscheduler.scheduler").setLevel(logging.ERROR)  # It warns of each tick that a big file holds up.
    clock = BackgroundScheduler(timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None})
    for work in (queue_if_due, sweep):
        clock.add_job(work, "interval", [farm], seconds=TICK.total_seconds(), next_run_time=datetime.now(UTC))
    clock.start()
    try:
        yield
    finally:
        clock.shutdown()


def queue_if_due(farm: Farm) -> None:
    """Also after any change to a block, its trees, seasons or sensors, wherever that was made."""
    every = timedelta(minutes=read_settings(farm).rescore_minutes)
    with farm.database.connect() as conn:
        revisions, due = blocks.revisions(conn), _is_due(conn, every)
    if due or revisions != _revisions.get(farm):
        with writing(farm.database) as conn:
            if revisions != _revisions.get(farm) or _is_due(conn, every):
                queue_rescore(conn)
        _revisions[farm] = revisions


def _is_due(conn: Connection, every: timedelta) -> bool:
    job = jobs.by_key(conn, RESCORE)
    return job is None or (job.status not in jobs.OPEN and abs(utc_now() - job.created_at) >= every)


def sweep(farm: Farm) -> None:
    outcome, failure = _sweeps[farm].outcome if farm in _sweeps else "", None
    try:
        if taken := sweep_inbox(farm):
            outcome = f"Files taken when there last were any: {taken:,}."
            rescore_soon(farm)
    except Exception as error:
        failure = f"The inbox could not be read ({error}). The log has the details."
        raise
    finally:
        _sweeps[farm] = Timed("Inbox", utc_now(), utc_now() + TICK, outcome, failure)


def timed_jobs(farm: Farm) -> list[Timed]:
    every = timedelta(minutes=read_settings(farm).rescore_minutes)
    with farm.database.connect() as conn:
        job, (ended, outcome) = jobs.by_key(conn, RESCORE), last_run(conn)
    rescoring = Timed(
        "Re-scoring",
        ended,
        job.created_at + every if job else utc_now(),
        outcome,
        failure=job.message if job and job.status == Status.FAILED else None,
        busy=job is not None and job.status in jobs.OPEN,
    )
    return [rescoring, _sweeps.get(farm, Timed("Inbox"))]
