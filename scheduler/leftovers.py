"""Finish or undo what a killed process left half done. This runs when a farm is opened, and on a server's clock.

No stored file is deleted merely because no record names it: the folder may have been paired with the wrong database.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from sqlalchemy import Connection

from db import captures, jobs, photos, sources
from db.connect import writing
from db.jobs import Job
from db.outages import outage
from scheduler.disk import abandoned, at_work, remove
from scheduler.farm import NEW_FILE, TILES, Farm
from scheduler.sensors.readings import take_back

TILES_KEPT_S = 7 * 86_400  # for a job that was cut off, and has not come back

log = logging.getLogger(__name__)


def job_label(job: Job) -> str:
    """Of the scratch folder that its worker holds."""
    return f"job-{job.id}-{job.attempts}"


def readings_label(sha256: str | None) -> str:
    return f"readings-{(sha256 or 'typed')[:16]}"


def clear_up(farm: Farm) -> None:
    _drop_old_tiles(farm)
    with when_possible():
        with farm.database.connect() as conn:
            dead, halted = _dead_jobs(farm, conn), _halted_sources(farm, conn)
        if (folders := abandoned(farm.folder)) or dead or halted:
            with writing(farm.database) as conn:  # Only now is it sure that no commit of theirs is under way.
                free_dead_jobs(farm, conn)
                halted = _halted_sources(farm, conn)
        for source_id in halted:
            undo_source(farm, source_id)
        for folder in folders:
            undo_arrival(farm, folder)
            remove(folder)


@contextmanager
def when_possible() -> Iterator[None]:
    """For what will be tried again, so that a full disk or an absent database need not stop the rest."""
    try:
        yield
    except Exception as error:
        if not outage(error):
            raise
        log.debug("Put off, since %s.", outage(error))


def free_dead_jobs(farm: Farm, conn: Connection) -> None:
    """At once, and whatever the clock says of their leases."""
    for job in _dead_jobs(farm, conn):
        jobs.end_lease(conn, job)


def _drop_old_tiles(farm: Farm) -> None:
    for folder in (farm.folder / TILES).glob("*"):
        with suppress(FileNotFoundError):
            # Not while a job runs, whose tiles a jump of the clock would make look old.
            if time.time() - folder.stat().st_mtime > TILES_KEPT_S and not at_work(farm.folder, "job"):
                remove(folder)


def _dead_jobs(farm: Farm, conn: Connection) -> list[Job]:
    return [job for job in jobs.leased(conn) if not at_work(farm.folder, job_label(job))]


def _halted_sources(farm: Farm, conn: Connection) -> list[int]:
    return [key for key, sha256 in sources.unfinished(conn).items() if not at_work(farm.folder, readings_label(sha256))]


def undo_source(farm: Farm, source_id: int) -> int:
    """Remove a file of readings. Returns how many of them went."""
    return take_back(farm, source_id, partial(drop_if_unused, farm))


def undo_arrival(farm: Farm, folder: Path) -> None:
    """Remove the file that was moved from this scratch folder, if its transaction never ended."""
    with suppress(FileNotFoundError):
        if sha256 := (folder / NEW_FILE).read_text("utf-8").strip("\0"):
            with writing(farm.database) as conn:
                drop_if_unused(farm, conn, sha256)


def drop_if_unused(farm: Farm, conn: Connection, sha256: str) -> None:
    users = sources.find_sources, captures.find_captures, photos.find_photos
    if all(find(conn, sha256=sha256).empty for find in users) and not jobs.is_unfinished(conn, sha256):
        farm.remove_files(sha256)
