"""The job table. A claim is a lease; the attempt's number fences off a worker whose lease has run out."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import pandas as pd
from sqlalchemy import ColumnElement, Connection, delete, insert, or_, select, update

from db.connect import utc_now
from db.models.system import JobRow, Status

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


COLUMNS = [getattr(JobRow, name) for name in Job.__dataclass_fields__]


def enqueue(conn: Connection, kind: str, key: str, title: str, payload: dict[str, Any], priority: int = 0) -> int:
    """Queue work and return its id. It replaces an earlier job with the same key, unless a worker is on that one."""
    conn.execute(delete(JobRow).where(JobRow.key == key, or_(JobRow.status.not_in(OPEN), _unleased())))
    if queued := conn.scalar(select(JobRow.id).where(JobRow.key == key)):
        return queued
    new = insert(JobRow).values(kind=kind, key=key, title=title, payload=payload, priority=priority)
    new = new.values(status=Status.WAITING, attempts=0, progress=0, created_at=utc_now())
    return conn.execute(new.returning(JobRow.id)).scalar_one()


def claim(conn: Connection, job_id: int | None = None) -> Job | None:
    """Take the next job, or the given one, if it is waiting or its worker has gone quiet."""
    now = utc_now()
    free = select(JobRow.id).where(JobRow.status.in_(OPEN), _unleased())
    free = free if job_id is None else free.where(JobRow.id == job_id)
    chosen = free.order_by(JobRow.priority, JobRow.id).limit(1).with_for_update(skip_locked=True)
    taken = update(JobRow).where(JobRow.id == chosen.scalar_subquery())
    taken = taken.values(status=Status.RUNNING, attempts=JobRow.attempts + 1, progress=0, lease_until=now + LEASE)
    row = conn.execute(taken.returning(*COLUMNS)).first()
    return Job(*row) if row else None


def _unleased() -> ColumnElement[bool]:
    return or_(JobRow.lease_until.is_(None), JobRow.lease_until < utc_now())


def renew(conn: Connection, job: Job, progress: float) -> bool:
    return _change(conn, job, progress=progress, lease_until=utc_now() + LEASE)


def release(conn: Connection, job: Job) -> bool:
    """Hand a job back, as on a clean shutdown. The attempt does not count against it."""
    return _change(conn, job, status=Status.WAITING, attempts=job.attempts - 1, progress=0, lease_until=None)


def finish(conn: Connection, job: Job, failure: str | None = None) -> bool:
    """False if the job is no longer this worker's, and its results must be dropped."""
    return _change(conn, job, status=Status.FAILED if failure else Status.DONE, message=failure, progress=1)


def _change(conn: Connection, job: Job, **values: Any) -> bool:
    ours = JobRow.id == job.id, JobRow.attempts == job.attempts, JobRow.status == Status.RUNNING
    return conn.execute(update(JobRow).where(*ours).values(values)).rowcount == 1


def find(conn: Connection, job_id: int) -> Job | None:
    row = conn.execute(select(*COLUMNS).where(JobRow.id == job_id)).first()
    return Job(*row) if row else None


def has_key(conn: Connection, key: str) -> bool:
    return conn.scalar(select(JobRow.id).where(JobRow.key == key)) is not None


def discard(conn: Connection, job_id: int, status: Status) -> bool:
    """Delete a job if it has that status."""
    return conn.execute(delete(JobRow).where(JobRow.id == job_id, JobRow.status == status)).rowcount == 1


def unfinished(conn: Connection) -> pd.DataFrame:
    """Waiting, running and failed jobs, in the queue's order. Columns: id, title, status, progress, message."""
    query = select(JobRow.id, JobRow.title, JobRow.status, JobRow.progress, JobRow.message)
    return pd.read_sql(query.where(JobRow.status != Status.DONE).order_by(JobRow.priority, JobRow.id), conn)
