"""Refit the evaluator to the prunings that the farm's manager has judged. This loads torch."""

import time
from collections.abc import Callable
from typing import Any

from engine.scoring.evaluator.refit import refit
from engine.scoring.evaluator.weights import save_evaluator
from engine.scoring.names import Verdict
from scheduler.disk import whole_file
from scheduler.farm import Farm
from scheduler.scores.cases import Casebook
from scheduler.scores.methods import refitted_file


def refit_on_judged(farm: Farm, command: str, report: Callable[[float], None]) -> dict[str, Any]:
    """Store the weights in the farm's folder. Returns their cross-validated figures, beside the shipped weights'."""
    with farm.database.connect() as conn:
        book = Casebook.read(conn)
        effective = book.prunings.judgement.dropna() == Verdict.EFFECTIVE
        batches = list(book.batches(conn, effective.index, time.time()))
    found = refit(((*case, effective[key]) for batch in batches for key, case in batch.cases.items()), report)
    with whole_file(farm.folder, refitted_file(farm)) as part:
        save_evaluator(part, found.weights, command)
    return found.figures
