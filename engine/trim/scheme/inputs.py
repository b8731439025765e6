"""Trees, texts and histories, padded into the arrays that the network takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from engine.arrays import Floats
from engine.pruning.wording import MEASURES
from engine.trim.scheme.history import History
from engine.trim.scheme.measures import FLAGS, Limbs
from engine.trim.scheme.text import UNITS, Text

SLOTS = 4  # the measures in one unit that a number is held against
COMPARISONS = 3 * SLOTS
FEATURES = 2 * len(MEASURES) + len(FLAGS) + 2
UNIT_OF = np.array([UNITS.index(unit) for unit, _ in MEASURES.values()])
COMPARED = np.array([np.resize(np.flatnonzero(at == UNIT_OF), SLOTS) for at in range(len(UNITS))])
USUAL = np.array([25, 0.6, 60, 10, 1.5], np.float32)  # in each of UNITS
SHARP, SOFT = 80, 3
HIDDEN = -1e4


@dataclass(frozen=True, eq=False)
class Case:
    limbs: Limbs
    text: Text
    history: History


class Inputs(NamedTuple):
    """B cases of up to C limbs and S sentences, as arrays or tensors. A mask is 0, or HIDDEN for padding."""

    words: Any  # (U, WORDS): each wording once
    word_mask: Any  # (U, WORDS)
    sentence: Any  # (B, S) rows of `words`
    sentence_mask: Any  # (B, S)
    number: Any  # (B, S)
    series: Any  # (B, SERIES, STEPS, 2): each value, and whether it is known
    scores: Any  # (B, 2 SCORES)
    features: Any  # (B, C, FEATURES)
    limb_mask: Any  # (B, C)
    compared: Any  # (B, C, S · COMPARISONS): whether each measure is over or under each number, and by how much
    paths: Any  # (B, 3, C, C): the distance along the wood, what a limb grows from, and its rivals
    ahead: Any  # (B, 2, C, C): the wood of each limb that is thicker, and of each that gains more light for it
    room: Any  # (B, C): the wood that may go, less the limb's own; these two are in tenths


def as_inputs(cases: Sequence[Case]) -> Inputs:
    def each(values: Any, fill: float = 0) -> Floats:
        return padded([values(case) for case in cases], fill)

    every = [[bytes(row) for row in case.text.words.astype(np.uint8)] for case in cases]
    known = {row: at for at, row in enumerate(dict.fromkeys(row for own in every for row in own))}
    words = np.array([list(row) for row in known])
    unit = each(lambda x: x.text.unit).astype(int)
    number, measures = _levelled(each(lambda x: x.text.number, np.nan), unit), each(lambda x: x.limbs.measures, np.nan)
    levels = _levelled(measures, UNIT_OF)
    excess = np.take_along_axis(levels, COMPARED[unit].reshape(len(cases), 1, -1), 2)
    excess = excess.reshape(*levels.shape[:2], -1, SLOTS) - number[:, None, :, None]
    excess[np.isnan(excess)] = 0
    compared = np.concatenate([(SHARP * excess).clip(0, 1), (-SHARP * excess).clip(0, 1), np.tanh(SOFT * excess)], -1)
    wood, worth, thick = each(lambda x: x.limbs["wood"] / 10), each(lambda x: x.limbs.worth), measures[..., 0]
    extra = np.stack([wood, np.log(worth.clip(0) + 0.02) / 2], -1)
    paths = each(lambda x: x.limbs.path_m), each(lambda x: x.limbs.borne), each(lambda x: x.limbs.rival)
    return Inputs(
        words=words,
        word_mask=np.float32(HIDDEN) * (words == 0),
        sentence=padded([np.array([known[row] for row in own]) for own in every]).astype(int),
        sentence_mask=each(lambda x: np.zeros(len(x.text.unit)), HIDDEN),
        number=np.nan_to_num(number),
        series=_flagged(each(lambda x: 4 * x.history.series[..., None] - 2)),
        scores=_flagged(each(lambda x: 4 * x.history.scores - 2)),
        features=np.concatenate([_flagged(levels), each(lambda x: x.limbs.flags), extra], -1),
        limb_mask=each(lambda x: np.zeros(len(x.limbs.rows)), HIDDEN),
        compared=compared.reshape(*levels.shape[:2], -1),
        paths=np.stack(paths, 1),
        ahead=np.stack([(by[:, None] > by[..., None]) * wood[:, None] for by in (thick, worth)], 1),
        room=each(lambda x: x.text.number[-1:] / 10) - wood,
    )


def padded(arrays: Sequence[Any], fill: float = 0) -> Floats:
    whole = np.full((len(arrays), *np.max([x.shape for x in arrays], axis=0)), fill, np.float32)
    for row, array in zip(whole, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return whole


def _levelled(values: Floats, unit: Any) -> Floats:
    """About 0 at what is usual: angles by their difference from it, and the rest by their ratio."""
    share = values / USUAL[unit]
    return np.where(unit == UNITS.index("°"), share - 1, np.log(share.clip(0, 100) + 0.03))


def _flagged(values: Floats) -> Floats:
    return np.concatenate([np.nan_to_num(values).clip(-5, 5), ~np.isnan(values)], -1)
