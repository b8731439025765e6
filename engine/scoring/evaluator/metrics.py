"""How well chances foretell which prunings were effective. No chance at all counts as "not effective"."""

import numpy as np

from engine.arrays import Bools, Floats

RESAMPLES = 1000


def resampled_f1(chance: Floats, effective: Bools) -> Floats:
    """F1 on bootstrap samples. They are the same samples for any method, so differences are paired."""
    said, rng = chance > 0.5, np.random.default_rng(0)
    samples = (rng.integers(len(said), size=len(said)) for _ in range(RESAMPLES))
    return np.array([_f1(said[rows], effective[rows]) for rows in samples])


def interval(resampled: Floats) -> list[float]:
    """The middle 95%."""
    return np.quantile(resampled, [0.025, 0.975]).round(4).tolist()


def figures_of(chance: Floats, effective: Bools) -> dict[str, float | list[float]]:
    said = chance > 0.5
    hits = (said & effective).sum()
    figures = {
        "precision": hits / max(said.sum(), 1),
        "recall": hits / max(effective.sum(), 1),
        "accuracy": (said == effective).mean(),
        "f1": _f1(said, effective),
    }
    return {**{k: round(float(x), 4) for k, x in figures.items()}, "f1_95": interval(resampled_f1(chance, effective))}


def calibration_error(chance: Floats, effective: Bools) -> float:
    """The mean gap between the chance given and the share that came true, in tenths of chance."""
    known = ~np.isnan(chance)
    gap = np.bincount((chance[known] * 9.999).astype(int), (chance - effective)[known])
    return round(float(abs(gap).sum() / max(known.sum(), 1)), 4)


def _f1(said: Bools, effective: Bools) -> float:
    return float(2 * (said & effective).sum() / max(said.sum() + effective.sum(), 1))
