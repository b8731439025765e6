"""The chance that a pruning was effective, as it looked at the end of each day."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from engine.arrays import Floats
from engine.scoring import gaps
from engine.scoring.evaluator.features import FIGURES, daily_figures
from engine.scoring.evaluator.network import Weights, encode, forward, sensed
from engine.scoring.grid import ZERO
from engine.scoring.inputs import Pruning, Series

BATCH = 8  # Larger batches fall out of the processor's cache.
LIKELY = 0.8  # Where the sensors say little, the chance rests near one half, and that is no news.


def outlooks(weights: Weights, cases: Iterable[tuple[Pruning, Sequence[Series]]]) -> list[Floats]:
    """For each case, a chance for each row of its history; NaN until a sensor has reported after day 0."""
    found, waiting = [], iter(cases)
    while batch := list(islice(waiting, BATCH)):
        daily = chances(weights, stacked([daily_figures(*case) for case in batch]))
        for (pruning, _), chance in zip(batch, daily, strict=True):
            found.append(chance[np.arange(pruning.days.start, pruning.days.stop).clip(0, pruning.sensed_days)])
    return found


def in_words(chance: float) -> str:
    if np.isnan(chance):
        return "no outlook yet"
    return "likely effective" if chance >= LIKELY else "unclear" if 1 - chance < LIKELY else "likely not effective"


def stacked(figures: Sequence[Floats]) -> Floats:
    """(prunings, days, FIGURES), the shorter ones padded with gaps."""
    batch = np.full((len(figures), max(map(len, figures)), FIGURES), np.nan, np.float32)
    for padded, own in zip(batch, figures, strict=True):
        padded[: len(own)] = own
    return batch


def log_odds(weights: Weights, figures: Floats) -> Floats:
    """(prunings, days from 0), before calibration. NaN where there is nothing to go on."""
    batches = (encode(weights, figures[start : start + BATCH]) for start in range(0, len(figures), BATCH))
    raw = np.concatenate([forward(np, weights, *batch)[:, ZERO:, 0] for batch in batches])
    return gaps.only(np.logical_or.accumulate(sensed(figures[:, ZERO:]), 1), raw)


def chances(weights: Weights, figures: Floats) -> Floats:
    """(prunings, days from 0). Four decimals are all that single precision keeps from batch to batch."""
    return (0.5 + 0.5 * np.tanh(log_odds(weights, figures).astype(float) / weights["temperature"] / 2)).round(4)
