"""Ask for a re-score, and hear how the last one went. There is one such job, so no two ever run at once."""

from datetime import datetime

from sqlalchemy import Connection

from db import jobs, settings
from db.connect import utc_now, writing
from scheduler.farm import Farm

RESCORE = "rescore"
LAST_RUN = "last_rescore"


def queue_rescore(conn: Connection, now_s: float | None = None) -> int:
    return jobs.ask_for(conn, RESCORE, "Re-scoring", {"now_s": now_s})


def rescore_soon(farm: Farm) -> None:
    with writing(farm.database) as conn:
        queue_rescore(conn)


def note_run(conn: Connection, outcome: str) -> None:
    settings.put(conn, LAST_RUN, [utc_now().isoformat(), outcome])


def last_run(conn: Connection) -> tuple[datetime | None, str]:
    """When one last ended well (UTC), and what it did."""
    ended, outcome = settings.all_settings(conn).get(LAST_RUN, (None, ""))
    return ended and datetime.fromisoformat(ended), outcome
