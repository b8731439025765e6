"""The evaluator against the rules and three classic learners, on the same unseen simulated seasons."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from engine.arrays import Floats
from engine.scoring import gaps
from engine.scoring.evaluator.examples import Examples, Report, joined, labelled, unseen_season
from engine.scoring.evaluator.features import COLUMNS
from engine.scoring.evaluator.metrics import calibration_error, figures_of, interval, resampled_f1
from engine.scoring.evaluator.network import Weights
from engine.scoring.evaluator.outlook import chances
from engine.scoring.grid import ZERO
from engine.scoring.inputs import VERDICT_DAY, WINDOW_DAYS
from engine.scoring.names import Verdict
from engine.scoring.score import score_pruning

UNSEEN = 6000
TUNING_SEASONS = 8000
ROWS = ZERO + VERDICT_DAY + 1
DAYS_SHOWN = 1, 3, 10, 30, 60


def compare(weights: Weights, training: Examples, unseen: int, report: Report = lambda _: None) -> dict[str, Any]:
    """All methods answer on day 10. The learners see the evaluator's figures from the same training seasons."""
    parts, verdicts = [], []
    for number in range(unseen):
        season = unseen_season(number)
        parts.append(labelled([season]))
        verdicts.append(score_pruning(season.pruning, season.sensors).summary.verdict)
        report(0.25 * number / unseen)
    test, ruled = joined(parts), np.array(verdicts)
    daily, truth = chances(weights, test.figures), test.effective
    answers = {"evaluator": daily[:, VERDICT_DAY], "rules": (ruled == Verdict.EFFECTIVE) * 1.0}
    for done, (name, answer) in enumerate(_baselines(training, test), 2):
        answers[name] = answer
        report(done / 4)

    ours, decided = resampled_f1(answers["evaluator"], truth), ruled != Verdict.NOT_ENOUGH_DATA
    without = {}
    for kind, columns in COLUMNS.items():
        figures = test.figures[:, :ROWS].copy()
        figures[..., columns] = np.nan
        without[kind.value] = figures_of(chances(weights, figures)[:, VERDICT_DAY], truth)
    return {
        "seasons": {"training": len(training.effective), "unseen": unseen, "effective": int(truth.sum())},
        "methods": {name: figures_of(answer, truth) for name, answer in answers.items()},
        "f1_lead_95": {x: interval(ours - resampled_f1(answers[x], truth)) for x in list(answers)[1:]},
        "where_the_rules_decide": {
            "seasons": int(decided.sum()),
            **{name: figures_of(answers[name][decided], truth[decided]) for name in ("evaluator", "rules")},
        },
        "without": without,
        "by_day": {
            day: {**figures_of(daily[:, day], truth), "calibration_error": calibration_error(daily[:, day], truth)}
            for day in DAYS_SHOWN
        },
    }


def _baselines(training: Examples, test: Examples) -> Iterator[tuple[str, Floats]]:
    """Each is tuned on part of the training seasons, and then fitted to all of them."""
    seen, asked = _pooled(training.figures), _pooled(test.figures)
    centre, scale = gaps.mean(seen.T), np.fmax(gaps.deviation(seen.T), 1e-3)
    seen, asked = (
        np.hstack([np.nan_to_num((x - centre) / scale).clip(-5, 5), np.isnan(x[:, : x.shape[1] // 5])]).astype("f4")
        for x in (seen, asked)
    )
    learners: dict[str, tuple[Any, dict[str, list[Any]]]] = {
        "svm": (SVC(cache_size=1000), {"C": [1, 5, 25], "gamma": [0.0007, 0.003]}),
        "mlp": (
            MLPClassifier(early_stopping=True, random_state=0),
            {"hidden_layer_sizes": [(64,), (128, 64)], "alpha": [0.01, 0.1, 1]},
        ),
        "random_forest": (
            RandomForestClassifier(200, max_samples=0.5, random_state=0),
            {"min_samples_leaf": [1, 5], "max_features": ["sqrt", 0.15]},
        ),
    }
    split = StratifiedShuffleSplit(1, test_size=0.3, random_state=0)
    for name, (learner, choices) in learners.items():
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            search = GridSearchCV(learner, choices, scoring="f1", cv=split, refit=False)
            search.fit(seen[:TUNING_SEASONS], training.effective[:TUNING_SEASONS])
            yield name, learner.set_params(**search.best_params_).fit(seen, training.effective).predict(asked) * 1.0


def _pooled(figures: Floats) -> Floats:
    """Each figure's mean, median and spread over days 1 to 10, and its means over the last window and the baseline."""
    days = figures[:, :ROWS].swapaxes(1, 2)
    after = days[..., ZERO + 1 :]
    pools = gaps.mean(after), gaps.median(after), gaps.deviation(after)
    return np.hstack([*pools, gaps.mean(after[..., -WINDOW_DAYS:]), gaps.mean(days[..., :ZERO])])
