"""One round of the loop: fit each lesson anew, and keep it only if its plans do better on the held-out trees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import t as student

from engine.arrays import Floats
from engine.trim.scheme.evidence import LEAST_RECORDS, Record, Trial, surprises, within_groups
from engine.trim.scheme.fitting import fit_lesson
from engine.trim.scheme.lessons import Scheme, Source

LEAST_HELD_OUT = 5
# One-sided. A lesson must be no fluke. What it gains over the cuts that it displaces is known far less well.
BY_CHANCE, ON_BALANCE = 0.025, 0.1
MOST_UNDONE = 0.5  # of the rules' cuts. Marks come from the trees where a plan was wrong, so they overstate its faults.


@dataclass(frozen=True)
class Gain:
    """For a held-out tree: in limbs on which the plan agrees with people, or in score."""

    mean: float
    chance: float  # of seeing so much, if there were none


def learn(scheme: Scheme, kind: str, records: Sequence[Record]) -> tuple[Scheme, list[Trial]]:
    """From the records of one kind of pruning. The scheme that comes back is the same one if nothing did better."""
    trials, scored = [], [x for x in records if Source.SCORES in x.sources and x.held_out(Source.MARKS)]
    for source in Source:
        own = [x for x in records if source in x.sources]
        held, least = [x for x in own if x.held_out(source)], LEAST_RECORDS[source]
        trial = Trial(kind, source, len(own), len(held), f"At least {max(least, len(own) + 1)} are needed.")
        if len(own) >= least and LEAST_HELD_OUT <= len(held) < len(own):
            lesson = fit_lesson(source, [x for x in own if not x.held_out(source)])
            new = replace(scheme, lessons={**scheme.lessons, (kind, source): lesson})
            trial = _judged(trial, scheme, new, held, scored)
            scheme = new if trial.used else scheme
        trials += [trial] * bool(own)
    return scheme, trials


def _judged(trial: Trial, old: Scheme, new: Scheme, held: Sequence[Record], scored: Sequence[Record]) -> Trial:
    changes = _changes(held, old, new)
    if not any(change.any() for change in changes):
        return replace(trial, outcome="Nothing was found to change.")
    gain = own = agreement_gain(held, changes)
    if trial.source is Source.SCORES:
        gain, own = score_gains(held, changes, old, new)
    trial = replace(trial, gain=round(gain.mean, 3))
    if own.chance > BY_CHANCE or gain.chance > ON_BALANCE:
        return replace(trial, outcome="A change was tried, and did no better than chance.")
    undone = sum(len(x.wishes(new).kept & set(x.reading.limbs.rows[x.reading.ruled])) for x in held)
    if undone > MOST_UNDONE * sum(x.reading.ruled.sum() for x in held):
        return replace(trial, outcome="They would drop most of the rules' cuts. For that, change the rules.")
    if scored and score_gains(scored, _changes(scored, old, new), old, new)[0].chance > 1 - ON_BALANCE:
        return replace(trial, outcome="Held-out trees that were pruned its way scored worse.")
    return replace(trial, outcome="A change did better on the held-out trees.", used=True)


def _changes(records: Sequence[Record], old: Scheme, new: Scheme) -> list[Floats]:
    """For each limb, 1 if only the new plan cuts it, and -1 if only the old one does."""
    return [1.0 * x.planned(new) - x.planned(old) for x in records]


def agreement_gain(records: Sequence[Record], changes: Sequence[Floats]) -> Gain:
    gains = np.array([change * (2 * x.done - 1) @ x.known for x, change in zip(records, changes, strict=True)])
    return _gain(gains.mean(), gains.std(ddof=1) / np.sqrt(len(gains)), len(gains) - 1)


def score_gains(records: Sequence[Record], changes: Sequence[Floats], old: Scheme, new: Scheme) -> tuple[Gain, Gain]:
    """The whole gain, and the part that is the lesson's own: what the same wood from other limbs would not give.

    Crews now and then make a cut that a lesson asks for, or miss one that it spares. Their scores price both.
    """
    kinds = [_kinds(x, old, new) for x in records]
    whole = np.mean([change @ own for change, own in zip(changes, kinds, strict=True)], axis=0)
    made = [surprise @ own for surprise, own in zip(surprises(records), kinds, strict=True)]
    # A tree with many such limbs may score less whatever is cut. Allowing for that takes out much of the noise.
    builds = [[*own.sum(axis=0), *(x.shown @ own)] for x, own in zip(records, kinds, strict=True)]
    table, freedom = within_groups(records, np.column_stack([made, builds, [x.score for x in records]]))
    known, scores = table[:, :-1], table[:, -1]
    solver, freedom = np.linalg.pinv(known, 1e-9), freedom - int(np.linalg.matrix_rank(known))

    def priced(effect: Floats) -> Gain:
        effect = np.pad(effect, (0, known.shape[1] - len(effect)))
        reach = solver.T @ effect
        if freedom < LEAST_HELD_OUT or not np.allclose(known.T @ reach, effect, atol=1e-6):  # No crew ever tried it.
            return Gain(0.0, 0.5)
        spread = np.linalg.norm(scores - known @ (solver @ scores)) / np.sqrt(freedom)
        return _gain(reach @ scores, np.linalg.norm(reach) * spread, freedom)

    return priced(whole), priced(whole[:-2])


def _kinds(record: Record, old: Scheme, new: Scheme) -> Floats:
    """(C, 8): which schemes want a limb cut, and which spare it; then its wood, if the rules fault it and if not.

    All limbs of a kind are evidence, even those that the cap has no room for.
    """
    rows, wishes = record.reading.limbs.rows, (record.wishes(old), record.wishes(new))
    faulty, wood = np.isin(rows, [*record.reading.faulted]), record.reading.limbs["wood"]
    cut = [np.isin(rows, [fault.limb for fault in own.cut]) for own in wishes]
    spared = [np.isin(rows, [*own.kept]) & faulty for own in wishes]
    wanted = [kind for a, b in (cut, spared) for kind in (a & ~b, a & b, b & ~a)]
    return np.column_stack([*wanted, wood * faulty, wood * ~faulty])


def _gain(mean: float, error: float, freedom: int) -> Gain:
    return Gain(float(mean), float(student.sf(mean / max(float(error), 1e-9), freedom)))
