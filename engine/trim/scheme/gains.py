"""What new plans would have gained over the old, on trees that they were not learned from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import t as student

from engine.arrays import Floats
from engine.trim.scheme.evidence import Record, surprises, within_groups
from engine.trim.scheme.lessons import Scheme

LEAST_HELD_OUT = 5


@dataclass(frozen=True)
class Gain:
    """For a held-out tree: in limbs on which the plan agrees with people, or in score."""

    mean: float
    chance: float  # of seeing so much, if there were none


@dataclass(frozen=True, eq=False)
class Change:
    """To the plan of one record's C limbs."""

    record: Record
    cuts: Floats  # (C,): 1 if only the new plan cuts it, and -1 if only the old one does
    kinds: Floats  # (C, 8): which schemes want it cut, and which spare it; its wood, if the rules fault it and if not


def change_of(record: Record, old: Scheme, new: Scheme) -> Change:
    rows, wishes = record.reading.limbs.rows, (record.wishes(old), record.wishes(new))
    faulty, wood = np.isin(rows, [*record.reading.faulted]), record.reading.limbs["wood"]
    cut = [np.isin(rows, [fault.limb for fault in own.cut]) for own in wishes]
    spared = [np.isin(rows, [*own.kept]) & faulty for own in wishes]
    wanted = [kind for a, b in (cut, spared) for kind in (a & ~b, a & b, b & ~a)]
    cuts = 1.0 * record.planned(new) - record.planned(old)
    return Change(record, cuts, np.column_stack([*wanted, wood * faulty, wood * ~faulty]))


def agreement_gain(changes: Sequence[Change]) -> Gain:
    gains = np.array([x.cuts * (2 * x.record.done - 1) @ x.record.known for x in changes])
    return _gain(gains.mean(), gains.std(ddof=1) / np.sqrt(len(gains)), len(gains) - 1)


def score_gains(changes: Sequence[Change], least: float = 0.0) -> tuple[Gain, Gain]:
    """The whole gain, and the part that is the lesson's own: what the same wood from other limbs would not give.

    Crews now and then make a cut that a lesson asks for, or miss one that it spares. Their scores price each kind of
    limb, and so even a limb that the cap has no room for is evidence. The whole gain is tested against `least`.
    """
    records, whole = [x.record for x in changes], np.mean([x.cuts @ x.kinds for x in changes], axis=0)
    made = [surprise @ x.kinds for surprise, x in zip(surprises(records), changes, strict=True)]
    # A tree with many such limbs may score less whatever is cut. Allowing for that takes out much of the noise.
    builds = [[*x.kinds.sum(axis=0), *(x.record.shown @ x.kinds)] for x in changes]
    table, freedom = within_groups(records, np.column_stack([made, builds, [x.score for x in records]]))
    known, scores = table[:, :-1], table[:, -1]
    solver, freedom = np.linalg.pinv(known, 1e-9), freedom - int(np.linalg.matrix_rank(known))

    def priced(effect: Floats, least: float) -> Gain:
        effect = np.pad(effect, (0, known.shape[1] - len(effect)))
        reach = solver.T @ effect
        if freedom < LEAST_HELD_OUT or not np.allclose(known.T @ reach, effect, atol=1e-6):  # No crew ever tried it.
            return Gain(0.0, 0.5)
        spread = np.linalg.norm(scores - known @ (solver @ scores)) / np.sqrt(freedom)
        return _gain(float(reach @ scores), np.linalg.norm(reach) * spread, freedom, least)

    return priced(whole, least), priced(whole[:-2], 0)


def _gain(mean: float, error: float, freedom: int, least: float = 0.0) -> Gain:
    return Gain(float(mean), float(student.sf((mean - least) / max(float(error), 1e-9), freedom)))
