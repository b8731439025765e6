"""Timed work. APScheduler only supplies the clock: when a re-score is due is read from the job table.

So a server that was off or asleep catches up at once, and two servers queue it once between them.
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from threading import Event, Thread

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger
from sqlalchemy import Connection

from db import blocks, hourly, jobs
from db.connect import utc_now, writing
from db.models.system import Status
from db.outages import outage
from scheduler.backups.daily import BACK_UP, back_up_if_due, next_backup
from scheduler.backups.rotation import Kind, backups_of
from scheduler.disk import scratch
from scheduler.farm import Farm
from scheduler.inbox import sweep_inbox
from scheduler.learning.asking import LEARN, last_round, learn_if_due, next_round
from scheduler.leftovers import clear_up, when_possible
from scheduler.scores.asking import RESCORE, last_run, queue_rescore, rescore_soon
from scheduler.settings import read_settings

TICK, BACKUP_TICK = timedelta(seconds=2), timedelta(minutes=1)
DAY_S = 86_400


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
_seen: dict[Farm, tuple[object, int | None]] = {}


class _After(BaseTrigger):
    """APScheduler's own interval would count through every tick of the years that a clock can jump."""

    def __init__(self, gap: timedelta) -> None:
        self.gap = gap

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now + self.gap


@contextmanager
def running_clock(farm: Farm) -> Iterator[None]:
    logging.getLogger("apscheduler.scheduler").setLevel(logging.ERROR)  # It warns of each tick that is held up.
    clock = BackgroundScheduler(timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None})
    for work in (queue_if_due, sweep, learn_if_due, clear_up):
        clock.add_job(_tick, _After(TICK), [work, farm], next_run_time=datetime.now(UTC))
    clock.add_job(_tick, _After(BACKUP_TICK), [back_up_if_due, farm])
    stop = Event()

    def keep_time() -> None:
        """A clock that is set back would stop everything until it had caught up."""
        while not stop.wait(TICK.total_seconds()):
            for job in clock.get_jobs():
                if job.next_run_time > datetime.now(UTC) + job.trigger.gap:
                    job.modify(next_run_time=datetime.now(UTC))

    farm.database.connect().close()
    with scratch(farm.folder, "server"):  # It keeps a restore away.
        clock.start()
        (keeper := Thread(target=keep_time, daemon=True)).start()
        try:
            yield
        finally:
            stop.set()
            keeper.join()
            clock.shutdown()


def _tick(work: Callable[[Farm], None], farm: Farm) -> None:
    with when_possible():  # The workers tell the log of it.
        work(farm)


def queue_if_due(farm: Farm) -> None:
    """Also after a change to a block, its trees, a placement or the readings of past days, wherever it was made.

    Live readings wait for the timed run, since their day is not over.
    """
    every, (seen, seen_arrival) = _interval(farm), _seen.get(farm, (None, None))
    with farm.database.connect() as conn:
        records, due = (blocks.revisions(conn), hourly.pulse(conn)), _is_due(conn, every)
        arrival = hourly.newest_arrival(conn, time.time() - DAY_S)
    changed = records != seen or arrival not in (None, seen_arrival)
    if changed or due:
        with writing(farm.database) as conn:
            if changed or _is_due(conn, every):  # Another server may have just queued it.
                queue_rescore(conn)
        _seen[farm] = records, arrival


def _interval(farm: Farm) -> timedelta:
    return timedelta(minutes=read_settings(farm).rescore_minutes)


def _is_due(conn: Connection, every: timedelta) -> bool:
    job = jobs.find_by_key(conn, RESCORE)
    return job is None or (job.status not in jobs.OPEN and abs(utc_now() - job.created_at) >= every)


def sweep(farm: Farm) -> None:
    outcome, failure = _sweeps[farm].outcome if farm in _sweeps else "", None
    try:
        if taken := sweep_inbox(farm):
            outcome = f"Files taken when there last were any: {taken:,}."
            rescore_soon(farm)
    except Exception as error:
        failure = f"The inbox could not be read ({error}). The log has the details."
        failure = f"Its files wait, since {outage(error)}." if outage(error) else failure
        raise
    finally:
        _sweeps[farm] = Timed("Inbox", utc_now(), utc_now() + TICK, outcome, failure)


def timed_jobs(farm: Farm) -> list[Timed]:
    with farm.database.connect() as conn:
        job, (ended, outcome) = jobs.find_by_key(conn, RESCORE), last_run(conn)
    rescoring = Timed(
        "Re-scoring",
        ended,
        job.created_at + _interval(farm) if job else utc_now(),
        outcome,
        failure=job.message if job and job.status == Status.FAILED else None,
        busy=job is not None and job.status in jobs.OPEN,
    )
    return [
        rescoring,
        _sweeps.get(farm, Timed("Inbox")),
        _learning(farm),
        *([] if farm.is_demo else [_backing_up(farm)]),
    ]


def _backing_up(farm: Farm) -> Timed:
    """A failure shows with the other slow work."""
    with farm.database.connect() as conn:
        due, busy = next_backup(farm, conn), bool(jobs.open_of_kind(conn, BACK_UP))
    due = due and max(due, utc_now() + BACKUP_TICK)
    if not (kept := backups_of(farm, Kind.DAILY)):
        return Timed("Backup", next_run=due, busy=busy)
    folder = kept[0].path.parent
    outcome = f"{len(kept)} kept in {folder}."
    if folder.stat().st_dev == farm.folder.stat().st_dev:
        outcome += "\nThat is the records' own disk. Set POMARIUM_BACKUPS to a folder on another."
    return Timed("Backup", kept[0].made_at, due, outcome, busy=busy)


def _learning(farm: Farm) -> Timed:
    """A failure shows with the other slow work."""
    with farm.database.connect() as conn:
        (ended, lines), busy = last_round(conn), bool(jobs.open_of_kind(conn, LEARN))
        return Timed("Learning", ended, next_round(conn), "\n".join(lines) if ended else "", busy=busy)
