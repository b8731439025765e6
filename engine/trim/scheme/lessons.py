"""A farm's own last layers on the network, and the changes to the rules' plan that they ask for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from engine.arrays import Floats
from engine.pruning.faults import Fault
from engine.pruning.wording import LEARNED, MEASURES, WORDS
from engine.trim.scheme.network import Weights
from engine.trim.scheme.reading import Reading

LEAST_WORTH = 0.01  # of the score, for one cut


class Source(StrEnum):
    """Where they disagree on a limb, the later wins."""

    CREWS = "crews"
    SCORES = "scores"
    MARKS = "marks"


@dataclass(frozen=True, eq=False)
class Lesson:
    """For cutting each limb, and for keeping it: the log-odds that people do so against a plan, or the score gained."""

    steps: Floats  # (2, MEASURES, Q) limits, for limbs on the trunk and for the others
    weights: Floats  # (columns of `basis`, 2)

    def __call__(self, reading: Reading, states: Floats) -> Floats:
        return basis(reading, states, self.steps) @ self.weights

    def fault(self, reading: Reading, at: int) -> Fault:
        """For a limb that it cuts: the measure that counts most, past its weightiest limit."""
        parts = _passed(reading, self.steps)[at]
        parts = parts * self.weights[: parts.size, 0].reshape(parts.shape)
        parts[:, :, [unit in ("m", "mm") and not reading.tree.scaled for unit, _ in MEASURES.values()]] = 0
        row, (_, _, measure) = int(reading.limbs.rows[at]), (best := _largest(parts.sum(axis=3)))
        if parts[best].sum() <= 0:
            return Fault(row, LEARNED)
        limit = float(self.steps[best[1], measure, parts[best].argmax()])
        rule, figure = f"{LEARNED}_{list(MEASURES)[measure]}", float(reading.limbs.measures[at, measure])
        return Fault(row, rule, figure, limit=limit)


@dataclass(frozen=True, eq=False)
class Wishes:
    cut: list[Fault] = field(default_factory=list)  # the most wanted first
    source: dict[int, Source] = field(default_factory=dict)  # by row, of those to cut and those to keep

    @property
    def kept(self) -> set[int]:
        return self.source.keys() - {fault.limb for fault in self.cut}


@dataclass(frozen=True, eq=False)
class Scheme:
    weights: Weights
    lessons: Mapping[tuple[str, Source], Lesson] = field(default_factory=dict)  # by `kind_of` pruning

    def knows(self, kind: str) -> bool:
        return any((kind, source) in self.lessons for source in Source)

    def wishes(self, reading: Reading, states: Floats) -> Wishes:
        rows, kind = reading.limbs.rows.tolist(), reading.kind
        cut: dict[int, Fault] = {}
        sources: dict[int, Source] = {}
        for source in (source for source in Source if (kind, source) in self.lessons):
            lesson = self.lessons[kind, source]
            to_cut, to_keep = _margins(source, lesson(reading, states), reading)
            for at in np.argsort(to_cut).tolist():
                if to_cut[at] > 0 or to_keep[at] > 0:
                    sources[rows[at]] = source
                    cut.pop(rows[at], None)
                if to_cut[at] > 0:
                    cut[rows[at]] = lesson.fault(reading, at)
        return Wishes(list(cut.values())[::-1], sources)


def basis(reading: Reading, states: Floats, steps: Floats) -> Floats:
    """(C, columns): whether each measure is over or under each step, the rule broken, the network's states, and 1."""
    rules = [cut.fault.rule if (cut := reading.faulted.get(row)) else "" for row in reading.limbs.rows.tolist()]
    broken = np.array(rules, str)[:, None] == np.array(list(WORDS))
    passed = _passed(reading, steps).reshape(len(rules), 2 * steps.size)
    columns = [passed, broken, broken.any(axis=1), reading.limbs["wood"] / 10, np.tanh(states / 4)]
    return np.column_stack([*columns, np.ones(len(rules))]).astype(np.float32)


def _passed(reading: Reading, steps: Floats) -> Floats:
    """(C, over or under, on the trunk or not, MEASURES, Q)."""
    measures, on_trunk = reading.limbs.measures[:, None, :, None], reading.limbs.flags[:, :1]
    own = np.hstack([on_trunk, ~on_trunk])[..., None, None]
    return np.stack([own & (measures > steps), own & (measures < steps)], axis=1).astype(np.float32)


def _margins(source: Source, values: Floats, reading: Reading) -> tuple[Floats, Floats]:
    """By how much the lesson is for cutting each limb, and for keeping it."""
    (to_cut, to_keep), wood, ruled = values.T, reading.limbs["wood"], reading.ruled
    if source is not Source.SCORES:
        return to_cut * (to_keep <= 0), to_keep
    price = max(to_cut[ruled].sum(), 0) / max(wood[ruled].sum(), 1)  # Wood under the cap has other uses.
    return to_cut - price * wood - LEAST_WORTH, to_keep - LEAST_WORTH


def _largest(values: Floats) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(values.argmax(), values.shape)))
