"""Keep plans and audits in step with the records: queue what is out of date, and tell each pruning what scans show."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from db import audits, captures, jobs, plans, scores, settings
from db.connect import writing
from db.frames import records
from db.models.system import Status
from engine.names import Stage
from scheduler.farm import Farm
from scheduler.learning.versions import in_use
from scheduler.plans.book import Book, pruning_year
from scheduler.plans.episodes import Pair, digest
from scheduler.plans.files import folder_of, kept
from scheduler.plans.listing import outdated

PLAN_SCAN, FOLLOWED = "plan_scan", "plans_followed"
BARE_PRIORITY, LEAFY_PRIORITY = 2, 3  # after every count
MOST_ANGLES = 500  # that stand for a whole block


def follow_records(farm: Farm) -> dict[int, str]:
    """Returns the planning jobs that are still to finish, with their titles."""
    with farm.database.connect() as conn:
        scored = in_use(conn) and scores.pulse(conn)  # Learned plans read past scores.
        state = digest(plans.trained(conn), plans.pulse(conn), scored, len(list(kept(farm, "").glob("*-skeletons-*"))))
        if state == settings.all_settings(conn).get(FOLLOWED):
            return jobs.open_of_kind(conn, PLAN_SCAN)
        book, told = Book(conn), {row.pop("id"): row for row in records(audits.scanned(conn).reset_index())}
    behind = {*to_trace(farm, book).capture_id, *book.stale().capture_id}
    behind |= {pair.after.capture_id for pair in uncompared(farm, book)}
    unused = book.compared.index.difference([pair.key for _, each in book.each_episode() for pair in each.pairs])
    found, shown = pd.DataFrame(_audits(book)), _shown(book)
    blank = dict.fromkeys(audits.SCANNED)
    news = {key: now for key in told | shown if (now := shown.get(key, blank)) != told.get(key, blank)}
    with writing(farm.database) as conn:
        for scan in captures.find_captures(conn, behind).sort_values("day", ascending=False).itertuples():
            job = jobs.find_by_key(conn, key := f"plan {scan.id}")
            if job is None or job.status == Status.DONE:
                priority = BARE_PRIORITY if scan.stage == Stage.DORMANT else LEAFY_PRIORITY
                jobs.enqueue(conn, PLAN_SCAN, key, f"Planning {scan.name}", {"capture_id": int(scan.id)}, priority)
        audits.replace_comparisons(conn, unused, pd.DataFrame())
        audits.replace_audits(conn, found)
        audits.tell_prunings(conn, pd.DataFrame.from_dict(news, "index"))
        settings.put(conn, FOLLOWED, f"{state}, with {len(behind)} scans to do" if behind else state)
        return jobs.open_of_kind(conn, PLAN_SCAN)


def to_trace(farm: Farm, book: Book) -> pd.DataFrame:
    """The views that lack a skeleton."""
    folders = book.views.skeleton.map(folder_of)
    lost = [folder for folder in folders.unique() if not kept(farm, folder).is_dir()]
    old = outdated(pd.concat([book.untraced, book.views]))
    wanted = pd.concat([book.untraced.drop(old, errors="ignore"), book.views[folders.isin(lost)]])
    return wanted[wanted.sha256.isin([each for each in wanted.sha256.unique() if farm.given_file(each).is_file()])]


def uncompared(farm: Farm, book: Book) -> list[Pair]:
    pairs = {pair.key: pair for _, each in book.each_episode() for pair in each.pairs if pair.key not in book.shares}
    return [x for x in pairs.values() if all(kept(farm, view.skeleton).is_file() for view in (x.before, x.after))]


def _audits(book: Book) -> Iterator[dict[str, Any]]:
    for tree_id, episode in book.each_episode():
        if pair := episode.shown_by(book.shares):
            crews = [each.crew for each in (episode.pruning, episode.given) if each and isinstance(each.crew, str)]
            yield {
                "tree_id": tree_id,
                "pruning_id": episode.pruning and episode.pruning.id,
                "crew": next(iter(crews), None),
                "year": pruning_year(pair.after.day, book.southern[book.homes[tree_id]]),
                "before_day": pair.before.day,
                "after_day": pair.after.day,
                "before_skeleton": pair.before.skeleton,
                "after_id": pair.after.Index,
                "key": pair.key,
            }


def _shown(book: Book) -> dict[int, dict[str, Any]]:
    """`audits.SCANNED` for each pruning. That of a whole block has the means of its trees, and all their angles."""
    pooled = defaultdict[int, tuple[list[float], ...]](lambda: ([], [], [], []))
    scores, angles = book.compared.rule_score.to_dict(), book.views.set_index("skeleton").angles_deg.to_dict()
    for _, episode in book.each_episode():
        pair = episode.shown_by(book.shares)
        if episode.pruning and (after := pair.after if pair else episode.later):
            score, share, after_deg, before_deg = pooled[int(episode.pruning.id)]
            after_deg += after.angles_deg or []
            if pair and book.shares[pair.key] >= 0:
                score += [scores[pair.key]] * (scores[pair.key] >= 0)
                share.append(book.shares[pair.key])
                before_deg += angles.get(pair.before.skeleton) or []
    return {
        key: dict(zip(audits.SCANNED, [*map(_mean, own[:2]), *map(_thinned, own[2:])], strict=True))
        for key, own in pooled.items()
    }


def _mean(values: list[float]) -> float | None:
    return round(float(np.mean(values)), 6) if values else None


def _thinned(angles_deg: list[float]) -> list[float] | None:
    return sorted(angles_deg)[:: len(angles_deg) // MOST_ANGLES + 1] or None
