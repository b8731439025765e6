"""Fit the shipped evaluator to prunings that a manager has judged."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from engine.errors import PomariumError
from engine.scoring.evaluator.examples import Examples, Report
from engine.scoring.evaluator.features import daily_figures
from engine.scoring.evaluator.metrics import figures_of
from engine.scoring.evaluator.network import Weights, sensed
from engine.scoring.evaluator.outlook import log_odds, stacked
from engine.scoring.evaluator.training import calibrated, fit
from engine.scoring.evaluator.weights import load_evaluator
from engine.scoring.grid import ZERO
from engine.scoring.inputs import VERDICT_DAY, Pruning, Series

LEAST_OF_EACH = 10
FOLDS = 5
STEPS = 60
LEARNING_RATE = 0.001  # Few and small steps, so that a few dozen cases adjust what is known and do not replace it.


@dataclass(frozen=True, eq=False)
class Refit:
    weights: Weights
    figures: dict[str, Any]  # effective, not_effective, left_out; and day 10's figures for `shipped` and `refitted`


def refit(judged: Iterable[tuple[Pruning, Sequence[Series], bool]], report: Report = lambda _: None) -> Refit:
    """Each case says whether the pruning was effective. The refitted figures are cross-validated."""
    cases = [(daily_figures(pruning, sensors), effective) for pruning, sensors, effective in judged]
    usable = [(figures, effective) for figures, effective in cases if sensed(figures[ZERO:][: VERDICT_DAY + 1]).any()]
    effective = np.array([effective for _, effective in usable], bool)
    good, poor = int(effective.sum()), int((~effective).sum())
    if min(good, poor) < LEAST_OF_EACH:
        raise PomariumError(
            f"Refitting needs {LEAST_OF_EACH} prunings judged effective and {LEAST_OF_EACH} judged not, each with "
            f"readings in its first {VERDICT_DAY} days. There are {good} and {poor}. Judge more prunings first."
        )
    examples, shipped = Examples(stacked([figures for figures, _ in usable]), effective), load_evaluator()

    def tuned(examples: Examples, turn: int) -> Weights:
        return fit(shipped, [examples], STEPS, LEARNING_RATE, turn, lambda share: report((turn + share) / (FOLDS + 1)))

    before = log_odds(shipped, examples.figures)
    after = np.empty_like(before)
    for turn, (seen, held) in enumerate(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(before, effective)):
        after[held] = log_odds(tuned(examples.take(seen), turn), examples.figures[held])
    day = min(VERDICT_DAY, before.shape[1] - 1)
    figures = {
        "effective": good,
        "not_effective": poor,
        "left_out": len(cases) - len(usable),
        "shipped": figures_of((before[:, day] > 0) * 1.0, effective),
        "refitted": figures_of((after[:, day] > 0) * 1.0, effective),
    }
    return Refit(calibrated(tuned(examples, FOLDS), after, effective), figures)
