"""Labelled prunings to learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.scoring.evaluator.features import daily_figures
from engine.scoring.evaluator.outlook import stacked
from engine.scoring.inputs import LAST_DAY
from engine.simulate.seasons import Season, random_season

SEASONS = 32_000
SHORT_DAYS = 14
SEEDS_A_RUN = 1_000_000  # A run's seeds are even, so that the odd ones stay unseen whatever the run.

Report = Callable[[float], None]


@dataclass(frozen=True, eq=False)
class Examples:
    figures: Floats  # (prunings, days, FIGURES)
    effective: Bools
    hints: Floats | None = None  # (prunings, 2): the benefit, and whether over-pruned. Only a simulation knows.

    def take(self, rows: Ints | slice) -> "Examples":
        return Examples(self.figures[rows], self.effective[rows], None if self.hints is None else self.hints[rows])


def labelled(seasons: Sequence[Season]) -> Examples:
    return Examples(
        stacked([daily_figures(season.pruning, season.sensors) for season in seasons]),
        np.array([season.crown.effective for season in seasons]),
        np.array([(season.crown.benefit, season.crown.over_pruned) for season in seasons], np.float32),
    )


def joined(parts: Sequence[Examples], days: int | None = None) -> Examples:
    """Simulated examples of one length, or cut to their first `days` rows."""
    columns = zip(*((x.figures[:, :days], x.effective, x.hints) for x in parts), strict=True)
    return Examples(*map(np.concatenate, columns))


def training_seasons(seasons: int, seed: int, report: Report = lambda _: None) -> tuple[Examples, Examples]:
    """Short seasons and whole ones. Three in four are short, as the early days are both harder and cheaper."""
    short: list[Examples] = []
    whole: list[Examples] = []
    for number in range(seasons):
        days, pool = (SHORT_DAYS, short) if number % 4 else (LAST_DAY, whole)
        pool.append(labelled([random_season(2 * (seed * SEEDS_A_RUN + number), days)]))
        report(number / seasons)
    return joined(short), joined(whole)


def unseen_season(number: int, days: int = LAST_DAY) -> Season:
    return random_season(2 * number + 1, days)
