"""Which of a tree's scans lie before and after each of its prunings. Only the records are read here, no skeleton."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from hashlib import blake2b
from itertools import pairwise
from typing import Any

LONGEST = timedelta(200)  # between a scan and a pruning; over longer, the tree has grown
LEAST_LOSS = 0.05  # of the wood: less may be the difference between two views of an untouched tree
MOST_IN_A_DAY = 3  # views that are tried

Row = Any  # from `itertuples`: a view, a pruning or a given plan


def digest(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=12).hexdigest()


@dataclass(frozen=True)
class Pair:
    before: Row  # a view, or the plan that was given
    after: Row
    given_id: int | None
    sure: bool  # The dates put the pruning between the two. Otherwise only lost wood can.

    @property
    def key(self) -> str:
        return digest(self.before.skeleton, self.after.skeleton, self.given_id)


@dataclass(frozen=True)
class Episode:
    """A pruning of one tree: recorded, or only ordered, or only shown by two scans."""

    day: date
    pruning: Row | None
    given: Row | None
    pairs: list[Pair]
    later: Row | None = None  # the first view that is surely after it

    def shown_by(self, shares: Mapping[str, float]) -> Pair | None:
        """Of the pairs compared so far, the one that has the most of the work between its two scans."""
        fit = [pair for pair in self.pairs if pair.key in shares and (pair.sure or shares[pair.key] >= LEAST_LOSS)]
        return max(fit, key=lambda pair: (shares[pair.key] >= 0, shares[pair.key]), default=None)


def episodes_of(views: Sequence[Row], prunings: Sequence[Row], given: Sequence[Row]) -> Iterator[Episode]:
    """`views` have skeletons, and come by day with the best first. `prunings` come by day, one to a day."""
    days = [date.min, *(each.day for each in prunings), date.max]
    for earlier, pruning, following in zip(days, prunings, days[2:], strict=False):
        near = [x for x in views if earlier <= x.day <= following and abs(x.day - pruning.day) <= LONGEST]
        plan = next((x for x in reversed(given) if earlier < x.given_on and answers(pruning, x)), None)
        yield _recorded(pruning, plan, near)
    ordered = [x for x in given if x.day and not any(timedelta(0) <= day - x.day <= LONGEST for day in days)][-1:]
    for plan in ordered:
        since = [x for x in views if timedelta(0) <= x.day - max(plan.given_on, plan.day) <= LONGEST]
        yield Episode(plan.given_on, None, plan, _pairs([plan], since[-MOST_IN_A_DAY:], plan, None))
    bare = {view.day: view for view in reversed(views) if not view.in_leaf}
    for first, second in pairwise(sorted(bare)):
        told = any(first <= day <= second for day in days) or any(x.day <= second <= x.day + LONGEST for x in ordered)
        if second - first <= LONGEST and not told:
            yield Episode(first, None, None, [Pair(bare[first], bare[second], None, True)])


def answers(pruning: Row, given: Row) -> bool:
    """Whether a pruning is the work of the crew that had been given a plan."""
    theirs = not isinstance(pruning.crew, str) or pruning.crew.casefold() == given.crew.casefold()
    return theirs and timedelta(0) <= pruning.day - given.given_on <= LONGEST


def _recorded(pruning: Row, plan: Row | None, near: list[Row]) -> Episode:
    that_day = [view for view in near if view.day == pruning.day][:MOST_IN_A_DAY]
    earlier, later = [x for x in near if x.day < pruning.day], [x for x in near if x.day > pruning.day]
    last = [view for view in earlier if view.day == earlier[-1].day][:1]
    frozen = plan if plan and plan.day and plan.day <= pruning.day else None
    befores = [frozen] if frozen else last + that_day
    alike = [view for view in later if any(view.in_leaf == before.in_leaf for before in befores)]
    pairs = _pairs(befores, that_day + alike[:1], frozen, pruning.day)
    return Episode(pruning.day, pruning, plan, pairs, next(iter(later), None))


def _pairs(befores: list[Row], afters: list[Row], plan: Row | None, day: date | None) -> list[Pair]:
    """Leaves hide too much for a bare tree to be compared with one in leaf."""
    return [
        Pair(before, after, plan and plan.id, bool(day) and _surely_after(before, after, plan))
        for before in befores
        for after in afters
        if before.capture_id != after.capture_id and before.in_leaf == after.in_leaf
    ]


def _surely_after(before: Row, after: Row, plan: Row | None) -> bool:
    return bool(after.day > before.day or (plan and after.capture_id > plan.newest_capture))
