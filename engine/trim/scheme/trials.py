"""One round of the loop: fit each lesson anew, and keep it only if its plans do better on the held-out trees."""

from collections.abc import Sequence
from dataclasses import replace

from engine.trim.scheme.evidence import FOLDS, LEAST_RECORDS, Record, Trial
from engine.trim.scheme.fitting import fit_lesson
from engine.trim.scheme.gains import LEAST_HELD_OUT, Change, agreement_gain, change_of, score_gains
from engine.trim.scheme.lessons import Scheme, Source

BY_CHANCE, HARM_BY_CHANCE = 0.025, 0.1  # one-sided
LEAST_GAIN = 0.02  # in score. Slips price a plan only roughly, and a smaller gain can be a loss.
MOST_UNDONE = 0.5  # of the rules' cuts. Marks come from the trees where a plan was wrong, so they overstate its faults.


def learn(scheme: Scheme, kind: str, records: Sequence[Record]) -> tuple[Scheme, list[Trial]]:
    """From the records of one kind of pruning. The scheme that comes back is the same one if nothing did better."""
    trials, scored = [], [x for x in records if Source.SCORES in x.sources and x.held_out]
    for source in Source:
        own = [x for x in records if source in x.sources]
        held, least = sum(x.held_out for x in own), LEAST_RECORDS[source]
        trial = Trial(kind, source, len(own), held, f"At least {max(least, len(own) + 1)} are needed.")
        if len(own) >= least and LEAST_HELD_OUT <= held < len(own):
            new, changes = _tried(scheme, trial, own, 0)
            trial = _judged(trial, scheme, new, changes, own, scored)
            scheme = new if trial.used else scheme
        trials += [trial] * bool(own)
    return scheme, trials


def _tried(old: Scheme, trial: Trial, own: Sequence[Record], fold: int) -> tuple[Scheme, list[Change]]:
    """A lesson from the other folds' trees, and what it does to this fold's."""
    lesson = fit_lesson(trial.source, [x for x in own if x.fold != fold])
    new = replace(old, lessons={**old.lessons, (trial.kind, trial.source): lesson})
    return new, [change_of(x, old, new) for x in own if x.fold == fold]


def _judged(
    trial: Trial, old: Scheme, new: Scheme, changes: list[Change], own: Sequence[Record], scored: Sequence[Record]
) -> Trial:
    if not any(x.cuts.any() for x in changes):
        return replace(trial, outcome="Nothing was found to change.")
    if trial.source is Source.SCORES:  # A third of the trees have too few slips, so each third is held out in turn.
        others = [x for fold in range(1, FOLDS) for x in _tried(old, trial, own, fold)[1]]
        gain, (overall, part) = score_gains(changes)[0], score_gains(changes + others, LEAST_GAIN)
        better = gain.mean > 0 and max(overall.chance, part.chance) <= BY_CHANCE
    else:
        better = (gain := agreement_gain(changes)).chance <= BY_CHANCE
    trial, held = replace(trial, gain=round(gain.mean, 3)), [x.record for x in changes]
    if not better:
        return replace(trial, outcome="A change was tried, and did no better than chance.")
    undone = sum(len(x.wishes(new).kept & set(x.reading.limbs.rows[x.reading.ruled])) for x in held)
    if undone > MOST_UNDONE * sum(x.reading.ruled.sum() for x in held):
        return replace(trial, outcome="They would drop most of the rules' cuts. For that, change the rules.")
    if scored and score_gains([change_of(x, old, new) for x in scored])[0].chance > 1 - HARM_BY_CHANCE:
        return replace(trial, outcome="Held-out trees that were pruned its way scored worse.")
    return replace(trial, outcome="A change did better on the held-out trees.", used=True)
