"""The evaluator's outlook on one pruning, made when it is asked for."""

import time
from dataclasses import dataclass

from engine.scoring.evaluator.outlook import in_words, outlooks
from engine.scoring.evaluator.weights import load_evaluator
from engine.scoring.inputs import VERDICT_DAY
from scheduler.farm import Farm
from scheduler.scores.cases import Casebook
from scheduler.scores.methods import refitted_file


@dataclass(frozen=True)
class Outlook:
    words: str
    chance: float  # NaN with nothing to go on
    day: int
    refitted: bool
    sensors: list[str]  # those that serve the pruning


def outlook_of(farm: Farm, block_id: int, pruning_id: int) -> Outlook | None:
    """As it looks now, or as it looked on the verdict's day. None while the block cannot be scored."""
    with farm.database.connect() as conn:
        batch = next(Casebook.read(conn, [block_id]).batches(conn, [pruning_id], time.time()), None)
    if batch is None:
        return None
    (pruning, sensors), refitted = batch.cases[pruning_id], refitted_file(farm).is_file()
    (chances,) = outlooks(load_evaluator(refitted_file(farm) if refitted else None), [(pruning, sensors)])
    day = min(pruning.sensed_days, VERDICT_DAY)
    chance = float(chances[pruning.days.index(day)]) if day else float("nan")
    return Outlook(in_words(chance), chance, day, refitted, sorted({series.sensor for series in sensors}))
