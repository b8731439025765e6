"""Fit a farm's lessons. The network under them stays as it is, since a farm has too few prunings to move it safely."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from engine.arrays import Bools, Floats
from engine.scoring import gaps
from engine.trim.scheme.evidence import Record, surprises, within_groups
from engine.trim.scheme.lessons import Lesson, Source, basis

QUANTILES = (0.05, *np.arange(0.1, 0.95, 0.1), 0.95)
MOST_TERMS = 8
LEAST_Z = 3.0  # standard errors, for a column to be taken up
PRIOR = 8.0  # the spread of a weight in log-odds, before any evidence


def fit_lesson(source: Source, records: Sequence[Record]) -> Lesson:
    steps = _steps(records)
    columns = [basis(x.reading, x.states, steps) for x in records]
    fit = _fit_scores if source is Source.SCORES else _fit_choices
    return Lesson(steps, fit(records, columns).astype(np.float32))


def _steps(records: Sequence[Record]) -> Floats:
    """Spread over this farm's limbs, in figures that a crew can use."""
    measures = np.vstack([x.reading.limbs.measures for x in records])
    on_trunk = np.concatenate([x.reading.limbs.flags[:, 0] for x in records])
    own = np.stack([gaps.only(some, measures.T) for some in (on_trunk, ~on_trunk)])
    return np.vectorize(lambda x: float(f"{x:.2g}"))(np.moveaxis(gaps.quantiles(own, *QUANTILES), 0, -1))


def _fit_choices(records: Sequence[Record], columns: Sequence[Floats]) -> Floats:
    """Only what people do against a plan is an opinion: the limbs that they add to it, and those that they spare."""
    known, done, shown = (np.concatenate([getattr(x, name) for x in records]) for name in ("known", "done", "shown"))
    every = np.vstack(columns)
    return np.column_stack([_logistic(every[known & some], (done != shown)[known & some]) for some in (~shown, shown)])


def _logistic(every: Floats, wanted: Bools) -> Floats:
    """Least cross-entropy, with columns that join one at a time. A flag joins only as a reason for, never against."""
    squares, signed = np.square(every), (every < 0).any(axis=0)
    weights, taken = np.zeros(every.shape[1]), [every.shape[1] - 1]

    def loss(some: Floats) -> tuple[float, Floats]:
        odds = every[:, taken] @ some
        slope = (expit(odds) - wanted) @ every[:, taken] + some / PRIOR**2
        return np.logaddexp(0, odds).sum() - odds[wanted].sum() + some @ some / (2 * PRIOR**2), slope

    while True:
        weights[taken] = minimize(loss, weights[taken], jac=True, method="L-BFGS-B").x
        chance = expit(every[:, taken] @ weights[taken])
        z = (wanted - chance) @ every / np.sqrt(chance * (1 - chance) @ squares + 1)
        z = np.where(signed, np.abs(z), z)
        z[taken] = 0
        if z.max() < LEAST_Z or len(taken) > MOST_TERMS:
            return weights
        taken.append(int(z.argmax()))


def _fit_scores(records: Sequence[Record], columns: Sequence[Floats]) -> Floats:
    """The squared error of the scores, from sums over a crew's slips, over the limbs left standing, and over all limbs.

    Every tree has limbs left standing, and few have a slip, so those find a rule far sooner. They may mislead: the
    sums over all limbs take up what a tree's build alone explains, and the trial believes nothing but slips.
    """
    cuts = np.array([surprise @ own for surprise, own in zip(surprises(records), columns, strict=True)])
    builds, scores = np.array([own.sum(axis=0) for own in columns]), [x.score for x in records]
    standing = np.array([(x.known & ~x.done) @ own for x, own in zip(records, columns, strict=True)])
    table, freedom = within_groups(records, np.column_stack([cuts, standing, builds, scores]))
    left, least, taken = table.copy(), 1e-3 * np.linalg.norm(table[:, :-1], axis=0) + 1e-6, list[int]()
    wood = cuts.shape[1] - 2
    while len(taken) < min(2 * MOST_TERMS, freedom // 10):
        sizes = np.linalg.norm(left[:, :-1], axis=0)
        explained = np.abs(left[:, -1] @ left[:, :-1]) / np.where(sizes > least, sizes, np.inf)
        # The wood removed always counts, or any measure that goes with thickness would take the credit.
        best = int(explained.argmax()) if taken or sizes[wood] <= least[wood] else wood
        if best != wood and explained[best] <= LEAST_Z * np.linalg.norm(left[:, -1]) / np.sqrt(freedom - len(taken)):
            break
        taken.append(best)
        left -= np.outer(unit := left[:, best] / sizes[best], unit @ left)
    weights = np.zeros(3 * cuts.shape[1])
    weights[taken] = np.linalg.lstsq(table[:, taken], table[:, -1])[0]
    of_cutting, of_leaving, _ = np.split(weights, 3)
    return np.outer(of_cutting - of_leaving, [1, -1])
