"""Ask for a round of learning, and hear how the last one went."""

from dataclasses import asdict
from datetime import datetime, timedelta

from sqlalchemy import Connection

from db import jobs, learning, settings
from db.connect import utc_now, writing
from engine.errors import PomariumError
from engine.trim.scheme.evidence import LEAST_RECORDS, Trial
from engine.trim.scheme.lessons import Source
from scheduler.farm import Farm
from scheduler.learning.versions import is_paused
from scheduler.words import counted

LEARN, LAST_ROUND = "learn", "last_learning"
EVERY = timedelta(7)  # Each round is another chance for a fluke to pass, so they are few.
PRIORITY = 4  # after every plan
NOTHING_YET = "There are no marks or audits to learn from yet."


def learn_soon(farm: Farm) -> int:
    with writing(farm.database) as conn:
        if is_paused(conn):
            raise PomariumError("Learning is paused. Resume it on the plan page, or with `pomarium learn --resume`.")
        return _queue(conn)


def learn_if_due(farm: Farm) -> None:
    with farm.database.connect() as conn:
        due = _is_due(conn)
    if due:
        with writing(farm.database) as conn:
            if _is_due(conn):  # Another server may have just queued it.
                _queue(conn)


def next_round(conn: Connection) -> datetime | None:
    """None while learning is paused, or has too little to go on."""
    job, ended = jobs.find_by_key(conn, LEARN), last_round(conn)[0]
    if is_paused(conn) or learning.trees_to_learn_from(conn) < min(LEAST_RECORDS.values()):
        return None
    last = job.created_at if job else ended
    return last + EVERY if last and last < utc_now() + EVERY else utc_now()  # The clock may have been set back.


def _is_due(conn: Connection) -> bool:
    job = jobs.find_by_key(conn, LEARN)
    if job and (job.status in jobs.OPEN or abs(utc_now() - job.created_at) < EVERY):
        return False
    return (due := next_round(conn)) is not None and due <= utc_now()


def _queue(conn: Connection) -> int:
    return jobs.enqueue(conn, LEARN, LEARN, "Learning from marks, audits and scores", {}, PRIORITY)


def note_round(conn: Connection, trials: list[Trial]) -> None:
    settings.put(conn, LAST_ROUND, [utc_now().isoformat(), [asdict(trial) for trial in trials]])


def last_round(conn: Connection) -> tuple[datetime | None, list[str]]:
    """When one last ended (UTC), and a line for each thing that it tried."""
    ended, trials = settings.all_settings(conn).get(LAST_ROUND, (None, []))
    return ended and datetime.fromisoformat(ended), [in_words(Trial(**trial)) for trial in trials] or [NOTHING_YET]


def in_words(trial: Trial) -> str:
    kind = trial.kind.replace("-", " ").capitalize().replace("Ufo", "UFO")
    source = "audits" if trial.source == Source.CREWS else trial.source
    words = f"{kind}: the {source} of {counted(trial.trees, 'tree')}. {trial.outcome}"
    if trial.gain is None:
        return words
    gain = f"{trial.gain:+.2f} in score" if trial.source == Source.SCORES else f"{trial.gain:+.1f} limbs in agreement"
    return f"{words[:-1]} ({gain} a tree, on {trial.held_out:,} held out)."
