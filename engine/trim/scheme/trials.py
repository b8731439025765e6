"""One round of the loop: fit each lesson anew, and keep it only if its plans do better on the held-out trees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import t as student

from engine.arrays import Bools
from engine.trim.scheme.evidence import LEAST_RECORDS, Record, Trial, surprises, within_groups
from engine.trim.scheme.fitting import fit_lesson
from engine.trim.scheme.lessons import Scheme, Source

LEAST_HELD_OUT = 5
BY_CHANCE, HARM_BY_CHANCE = 0.025, 0.1  # one-sided
MOST_UNDONE = 0.5  # of the rules' cuts. Marks come from the trees where a plan was wrong, so they overstate its faults.


@dataclass(frozen=True)
class Gain:
    """For a held-out tree: in limbs on which the plan agrees with people, or in score."""

    mean: float
    chance: float  # of seeing so much, if there were none


def learn(scheme: Scheme, kind: str, records: Sequence[Record]) -> tuple[Scheme, list[Trial]]:
    """From the records of one kind of pruning. The scheme that comes back is the same one if nothing did better."""
    trials, scored = [], [x for x in records if Source.SCORES in x.sources and x.held_out]
    for source in Source:
        own = [x for x in records if source in x.sources]
        held, least = [x for x in own if x.held_out], LEAST_RECORDS[source]
        trial = Trial(kind, source, len(own), len(held), f"It needs at least {max(least, len(own) + 1)} trees.")
        if len(own) >= least and LEAST_HELD_OUT <= len(held) < len(own):
            lesson = fit_lesson(source, [x for x in own if not x.held_out])
            new = replace(scheme, lessons={**scheme.lessons, (kind, source): lesson})
            trial = _judged(trial, scheme, new, held, scored)
            scheme = new if trial.used else scheme
        trials += [trial] * bool(own)
    return scheme, trials


def _judged(trial: Trial, old: Scheme, new: Scheme, held: Sequence[Record], scored: Sequence[Record]) -> Trial:
    before, after = _plans(old, held), _plans(new, held)
    if all((a == b).all() for a, b in zip(before, after, strict=True)):
        return replace(trial, outcome="It found nothing to change.")
    gain = (score_gain if trial.source is Source.SCORES else agreement_gain)(held, before, after)
    trial = replace(trial, gain=round(gain.mean, 3))
    if gain.chance > BY_CHANCE:
        return replace(trial, outcome="It did no better than chance on the held-out trees.")
    undone = sum((x.reading.ruled & ~plan).sum() for x, plan in zip(held, after, strict=True))
    if undone > MOST_UNDONE * sum(x.reading.ruled.sum() for x in held):
        return replace(trial, outcome="It would drop most of the rules' cuts. If you want that, change the rules.")
    if scored and score_gain(scored, _plans(old, scored), _plans(new, scored)).chance > 1 - HARM_BY_CHANCE:
        return replace(trial, outcome="Held-out trees that were pruned its way scored worse.")
    return replace(trial, outcome="It did better on the held-out trees.", used=True)


def _plans(scheme: Scheme, records: Sequence[Record]) -> list[Bools]:
    return [x.planned(scheme) for x in records]


def agreement_gain(records: Sequence[Record], before: Sequence[Bools], after: Sequence[Bools]) -> Gain:
    each = zip(records, before, after, strict=True)
    gains = np.array([(1.0 * (new == x.done) - (old == x.done)) @ x.known for x, old, new in each])
    return _gain(gains.mean(), gains.std(ddof=1) / np.sqrt(len(gains)), len(gains) - 1)


def score_gain(records: Sequence[Record], before: Sequence[Bools], after: Sequence[Bools]) -> Gain:
    """Crews now and then make a cut that only the new plan has, or miss one that it drops. Their scores price both."""
    changes = [np.column_stack([new & ~old, old & ~new]) * 1.0 for old, new in zip(before, after, strict=True)]
    surprise = surprises(records)
    made = np.array([each @ own for each, own in zip(surprise, changes, strict=True)])
    counts = np.array([own.sum(axis=0) for own in changes])
    plan_made = [each[x.shown].sum() for each, x in zip(surprise, records, strict=True)]
    table, freedom = within_groups(records, np.column_stack([made, counts, plan_made, [x.score for x in records]]))
    known, scores, freedom = table[:, :-1], table[:, -1], freedom - table.shape[1] + 1
    added, dropped = counts.mean(axis=0)
    effect = np.array([added, -dropped, 0, 0, -dropped])
    reach = np.linalg.pinv(known).T @ effect
    if freedom < LEAST_HELD_OUT or not np.allclose(known.T @ reach, effect, atol=1e-6):  # No crew ever tried it.
        return Gain(0.0, 0.5)
    misses = scores - known @ np.linalg.lstsq(known, scores)[0]
    return _gain(reach @ scores, np.linalg.norm(reach) * np.linalg.norm(misses) / np.sqrt(freedom), freedom)


def _gain(mean: float, error: float, freedom: int) -> Gain:
    return Gain(float(mean), float(student.sf(mean / max(float(error), 1e-9), freedom)))
