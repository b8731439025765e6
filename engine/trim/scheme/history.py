"""What sensors and scores have said of a tree before it is planned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from engine.arrays import Floats
from engine.pruning.light import WELL_LIT
from engine.pruning.rules import Rules
from engine.scoring import gaps
from engine.scoring.inputs import LAST_DAY, Thresholds

SERIES = {"tau": 1.0, "cv": 1.5, "q": 1.0, "r_t": 4.0, "r_h": 10.0}  # a score's daily evidence, and its usual top
STEPS, SCORES = 6, 3
POOR_SCORE, LIGHT_PRUNING_PERCENT, SHADING_PERCENT = 0.5, 15.0, 2.0


@dataclass(frozen=True, eq=False)
class History:
    """NaN is unknown."""

    series: Floats = field(default_factory=lambda: np.full((len(SERIES), STEPS), np.nan))  # shares of their tops
    scores: Floats = field(default_factory=lambda: np.full(SCORES, np.nan))  # the newest first

    @classmethod
    def of(cls, days: Mapping[str, Any], scores: Sequence[float]) -> Self:
        """`days` has the columns `day` and SERIES, from the last pruning's score. They are pooled by ten days."""
        day, daily = np.asarray(days["day"], int), np.full((len(SERIES), LAST_DAY), np.nan)
        daily[:, day[day > 0] - 1] = [np.asarray(days[name], float)[day > 0] / top for name, top in SERIES.items()]
        return cls(gaps.mean(daily.reshape(len(SERIES), STEPS, -1)), np.array([*scores, *[np.nan] * SCORES][:SCORES]))


NO_HISTORY = History()


def expert_rules(rules: Rules, history: History) -> Rules:
    """What the shipped network is taught to make of a history: ease off in an open crown, and open a dark one."""
    light = gaps.mean(history.series[0])
    if light > Thresholds.open_transmittance:
        change = {"most_removed": min(rules["most_removed"], LIGHT_PRUNING_PERCENT)}
    elif light < WELL_LIT and history.scores[0] < POOR_SCORE:
        change = {"shades_leaves": float(np.fmin(rules["shades_leaves"], SHADING_PERCENT))}
    else:
        return rules
    return replace(rules, values={**rules.values, **change})
