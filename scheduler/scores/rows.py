"""A history as rows to store, less the days that are stored already."""

from datetime import date, timedelta
from hashlib import blake2b

import numpy as np

from db.scores import Rescored
from engine.crop.seasons import season_of
from engine.scoring.cleaning import hour_start_s, midnight_hour
from engine.scoring.inputs import LAST_DAY, Pruning, hours_needed
from engine.scoring.score import History
from scheduler.scores.cases import Case
from scheduler.scores.serving import SHARED

DIGEST_BYTES = 8
INTO_SPRING = timedelta(90)  # A winter pruning belongs to the harvest that follows it.


def rescored(case: Case, history: History, stored_digests: bytes) -> Rescored:
    (pruning, sensors), columns, digests = case, history.columns, _digests(history)
    stored = (stored_digests[at : at + DIGEST_BYTES] for at in range(0, len(stored_digests), DIGEST_BYTES))
    kept = [*(old == new for old, new in zip(stored, digests, strict=False)), False].index(False)
    changed = zip(*(values[kept:].tolist() for values in columns.values()), strict=True)
    rows = [{name: x if x == x else None for name, x in zip(columns, row, strict=True)} for row in changed]
    spans = hours_needed(pruning) or [range(0)]
    standing = {
        **vars(history.summary),
        "measures": [vars(measure) for measure in history.summary.measures],
        "season": season_of(pruning.day_zero + INTO_SPRING * pruning.undated, pruning.latitude < 0),
        "days": pruning.sensed_days,
        "sensed": any(series.role not in SHARED for series in sensors),
        "first_s": int(hour_start_s(spans[0].start, pruning.longitude)),
        "end_s": int(hour_start_s(spans[-1].stop, pruning.longitude)),
        "due_s": _due_s(pruning),
        "digests": b"".join(digests),
    }
    return Rescored(standing, pruning.days[kept - 1] if kept else None, rows)


def _digests(history: History) -> list[bytes]:
    columns = history.columns.values()
    numbers = np.array([values.astype(float) for values in columns if values.dtype != object]).T
    words = zip(*(values.tolist() for values in columns if values.dtype == object), strict=True)
    return [
        blake2b(row.tobytes() + "".join(text).encode(), digest_size=DIGEST_BYTES).digest()
        for row, text in zip(numbers, words, strict=True)
    ]


def _due_s(pruning: Pruning) -> int | None:
    over = min(pruning.next_day or date.max, pruning.day_zero + timedelta(LAST_DAY + 1))
    if pruning.today >= max(over, pruning.day_zero):
        return None
    return int(hour_start_s(midnight_hour(pruning.today) + 24, pruning.longitude))
