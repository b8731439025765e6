"""The timed job that backs a farm up each day."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection

from db import dumping, jobs
from db.connect import utc_now, writing
from db.models import Base
from db.models.system import Status
from scheduler.backups.rotation import Kind, backups_of, rotate, take_backup
from scheduler.farm import Farm

BACK_UP = "back_up"
EVERY, AFTER_FAILURE = timedelta(1), timedelta(hours=1)
PRIORITY = -1  # A backlog of scans must not put it off for days.


def back_up(farm: Farm, request: dict[str, Any], report: Callable[[float], None]) -> Callable[[Connection], None]:
    take_backup(farm, farm.database, Kind.DAILY, report)
    rotate(farm)
    return lambda conn: None


def back_up_if_due(farm: Farm) -> None:
    with farm.database.connect() as conn:
        due = next_backup(farm, conn)
    if due and due <= utc_now():
        with writing(farm.database) as conn:
            jobs.enqueue(conn, BACK_UP, BACK_UP, "the daily backup", {}, PRIORITY)


def next_backup(farm: Farm, conn: Connection) -> datetime | None:
    """None while one is queued, or there is nothing to keep. After the clock is set back far, it is now."""
    job, now = jobs.find_by_key(conn, BACK_UP), utc_now()
    if (
        farm.is_demo
        or (job and job.status in jobs.OPEN)
        or not dumping.holds_records(conn, Base.metadata.sorted_tables)
    ):
        return None
    if job and job.status == Status.FAILED:
        last, wait = job.created_at, AFTER_FAILURE
    else:
        last, wait = next((each.made_at for each in backups_of(farm, Kind.DAILY)), datetime.min), EVERY
    return last + wait if abs(now - last) < wait else now
