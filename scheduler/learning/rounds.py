"""The job that learns from a farm's records, and takes up what does better on its held-out trees."""

from collections.abc import Callable
from itertools import groupby
from typing import Any

from sqlalchemy import Connection

from db import learning
from db.connect import utc_now
from engine.trim.scheme.trials import learn
from engine.trim.scheme.weights import load_scheme, scheme_bytes
from scheduler.farm import Farm
from scheduler.learning.asking import in_words, note_round
from scheduler.learning.records import leads
from scheduler.learning.versions import in_use, is_paused, stored_scheme, switch_to
from scheduler.plans.book import Book

MOST_RECORDS = 1000  # the newest with marks, and as many with audits, for each kind of pruning


def learn_from_records(
    farm: Farm, request: dict[str, Any], report: Callable[[float], None]
) -> Callable[[Connection], None]:
    with farm.database.connect() as conn:
        book = Book(conn, with_past=True)
    scheme = stored_scheme(farm, book.version) if book.version else load_scheme()
    found = sorted(leads(farm, book, scheme.weights), key=lambda lead: (lead.kind, lead.marked, lead.day))
    wanted = [x for _, own in groupby(found, lambda lead: (lead.kind, lead.marked)) for x in [*own][-MOST_RECORDS:]]
    trials = []
    for kind, own in groupby(enumerate(wanted), lambda each: each[1].kind):
        records = []
        for done, lead in own:
            records.append(lead.make())
            report(done / len(wanted))
        scheme, tried = learn(scheme, kind, records)
        trials += tried

    def store(conn: Connection) -> None:
        if is_paused(conn) or in_use(conn) != book.version:  # Someone has rolled back meanwhile.
            return
        note_round(conn, trials)
        if note := "\n".join(in_words(trial) for trial in trials if trial.used):
            facts = {"made_at": utc_now(), "replaced": book.version, "kinds": sorted({x for x, _ in scheme.lessons})}
            switch_to(conn, learning.add_version(conn, **facts, note=note, weights=scheme_bytes(scheme, "learn")))

    return store
