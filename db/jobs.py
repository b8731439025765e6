"""The job table. A claim is a lease; the attempt's number fences off a worker whose lease has run out."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import pandas as pd
from sqlalchemy import ColumnElement, Connection, delete, insert, or_, select, update

from db.connect import utc_now
from db.models.system import JobRow, Lane, Status

LEASE = timedelta(seconds=30)
OPEN = (Status.WAITING, Status.RUNNING)


@dataclass(frozen=True)
class Job:
    id: int
    kind: str
    title: str
    payload: dict[str, Any]
    status: str
    attempts: int
    progress: float
    message: str | None
    created_at: datetime


COLUMNS = [getattr(JobRow, name) for name in Job.__dataclass_fields__]


def enqueue(
    conn: Connection,
    kind: str,
    key: str,
    title: str,
    payload: dict[str, Any],
    priority: int = 0,
    lane: Lane = Lane.SLOW,
) -> int:
    """Queue work and return its id. It replaces an earlier job with the same key, unless a worker is on that one."""
    conn.execute(delete(JobRow).where(JobRow.key == key, or_(JobRow.status.not_in(OPEN), _unleased())))
    if queued := conn.scalar(select(JobRow.id).where(JobRow.key == key)):
        return queued
    new = insert(JobRow).values(kind=kind, key=key, title=title, payload=payload, priority=priority, lane=lane)
    new = new.values(status=Status.WAITING, attempts=0, progress=0, created_at=utc_now())
    return conn.execute(new.returning(JobRow.id)).scalar_one()


def ask_for(conn: Connection, kind: str, title: str, payload: dict[str, Any]) -> int:
    """Queue the one quick job of a kind. One that is under way may have missed the cause, so another will follow it."""
    asked = update(JobRow).where(JobRow.key == kind, JobRow.status.in_(OPEN))
    asked = asked.where(or_(JobRow.status == Status.WAITING, ~_unleased()))  # One that was cut off is replaced.
    asked = asked.values(again=JobRow.status == Status.RUNNING, payload=payload)
    return conn.scalar(asked.returning(JobRow.id)) or enqueue(conn, kind, kind, title, payload, lane=Lane.QUICK)


def claim(conn: Connection, job_id: int | None = None, lane: Lane | None = None) -> Job | None:
    """Take the next job, or the given one, if it is waiting or its worker has gone quiet."""
    now = utc_now()
    free = select(JobRow.id).where(JobRow.status.in_(OPEN), _unleased())
    free = free if job_id is None else free.where(JobRow.id == job_id)
    free = free if lane is None else free.where(JobRow.lane == lane)
    chosen = free.order_by(JobRow.priority, JobRow.id).limit(1)
    taken = update(JobRow).where(JobRow.id == chosen.scalar_subquery())
    taken = taken.values(status=Status.RUNNING, attempts=JobRow.attempts + 1, progress=0, lease_until=now + LEASE)
    row = conn.execute(taken.values(again=False, message=None).returning(*COLUMNS)).first()
    return Job(*row) if row else None


def any_open(conn: Connection, lane: Lane) -> bool:
    return conn.scalar(select(JobRow.id).where(JobRow.status.in_(OPEN), JobRow.lane == lane).limit(1)) is not None


def _unleased() -> ColumnElement[bool]:
    return or_(JobRow.lease_until.is_(None), JobRow.lease_until < utc_now())


def renew(conn: Connection, job: Job, progress: float | None = None) -> bool:
    return _change(conn, job, progress=JobRow.progress if progress is None else progress, lease_until=utc_now() + LEASE)


def release(conn: Connection, job: Job, why: str | None = None) -> bool:
    """Hand a job back, as on a clean shutdown or a full disk. The attempt does not count against it."""
    waiting = {"status": Status.WAITING, "progress": 0, "lease_until": None}
    return _change(conn, job, **waiting, attempts=job.attempts - 1, message=why)


def reopen(conn: Connection, job_id: int) -> None:
    """Queue a failed job anew, with all of its attempts."""
    failed = update(JobRow).where(JobRow.id == job_id, JobRow.status == Status.FAILED)
    conn.execute(failed.values(status=Status.WAITING, attempts=0, progress=0, lease_until=None, message=None))


def leased(conn: Connection) -> list[Job]:
    query = select(*COLUMNS).where(JobRow.status == Status.RUNNING, JobRow.lease_until.is_not(None))
    return [Job(*row) for row in conn.execute(query)]


def end_lease(conn: Connection, job: Job) -> None:
    """Its worker is known to be dead."""
    _change(conn, job, lease_until=None)


def finish(conn: Connection, job: Job, failure: str | None = None) -> bool:
    """False if the job is no longer this worker's, and its results must be dropped."""
    ours = _change(conn, job, status=Status.FAILED if failure else Status.DONE, message=failure, progress=1)
    asked = conn.execute(select(JobRow.payload).where(JobRow.id == job.id, JobRow.again)).first()
    if ours and asked:
        ask_for(conn, job.kind, job.title, asked.payload)
    return ours


def _change(conn: Connection, job: Job, **values: Any) -> bool:
    ours = JobRow.id == job.id, JobRow.attempts == job.attempts, JobRow.status == Status.RUNNING
    return conn.execute(update(JobRow).where(*ours).values(values)).rowcount == 1


def find(conn: Connection, job_id: int) -> Job | None:
    return _one(conn, JobRow.id == job_id)


def find_by_key(conn: Connection, key: str) -> Job | None:
    return _one(conn, JobRow.key == key)


def _one(conn: Connection, where: ColumnElement[bool]) -> Job | None:
    row = conn.execute(select(*COLUMNS).where(where)).first()
    return Job(*row) if row else None


def has_key(conn: Connection, key: str) -> bool:
    return conn.scalar(select(JobRow.id).where(JobRow.key == key)) is not None


def is_unfinished(conn: Connection, key: str) -> bool:
    return conn.scalar(select(JobRow.id).where(JobRow.key == key, JobRow.status != Status.DONE)) is not None


def open_of_kind(conn: Connection, kind: str) -> dict[int, str]:
    """The ids and titles of those that wait or run, in the queue's order."""
    query = select(JobRow.id, JobRow.title).where(JobRow.kind == kind, JobRow.status.in_(OPEN))
    return {key: title for key, title in conn.execute(query.order_by(JobRow.priority, JobRow.id))}  # noqa: C416


def discard(conn: Connection, job_id: int, status: Status) -> bool:
    """Delete a job if it has that status."""
    return conn.execute(delete(JobRow).where(JobRow.id == job_id, JobRow.status == status)).rowcount == 1


def unfinished(conn: Connection) -> pd.DataFrame:
    """Slow jobs that wait, run or have failed, and quick ones that have failed and that `ask_for` will not repeat.

    In the queue's order. Columns: id, title, status, progress, message.
    """
    shown = or_(JobRow.lane == Lane.SLOW, (JobRow.status == Status.FAILED) & (JobRow.key != JobRow.kind))
    query = select(JobRow.id, JobRow.title, JobRow.status, JobRow.progress, JobRow.message).where(shown)
    return pd.read_sql(query.where(JobRow.status != Status.DONE).order_by(JobRow.priority, JobRow.id), conn)
