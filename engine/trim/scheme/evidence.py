"""What became of one tree's limbs, as the loop learns from it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np
import pandas as pd

from engine.arrays import Bools, Floats
from engine.trim.scheme.lessons import Scheme, Source, Wishes
from engine.trim.scheme.limits import departed
from engine.trim.scheme.reading import Reading

LEAST_RECORDS = {Source.MARKS: 20, Source.CREWS: 20, Source.SCORES: 60}
FOLDS = 3
DILIGENT = 2 / 3  # of a tree's planned cuts. Where a crew made fewer, what it left shows haste, and no opinion.


@dataclass(frozen=True, eq=False)
class Record:
    """For the C limbs of its reading."""

    tree_key: int  # the same in every season
    reading: Reading
    states: Floats
    shown: Bools  # cut in the plan that people saw
    done: Bools  # cut in the end
    known: Bools  # False where that cannot be told, or the limb went with its bearer
    sources: frozenset[Source]  # the lessons that it counts for
    score: float = np.nan
    group: Hashable = None  # Scores are compared within one block, season and crew.

    @property
    def fold(self) -> int:
        return crc32(str(self.tree_key).encode()) % FOLDS

    @property
    def held_out(self) -> bool:
        """No lesson that is used has ever seen these trees."""
        return self.fold == 0

    def wishes(self, scheme: Scheme) -> Wishes:
        return scheme.wishes(self.reading, self.states)

    def planned(self, scheme: Scheme) -> Bools:
        reading = self.reading
        return reading.cut_in(departed(reading, {}, reading.by_rules, self.wishes(scheme)))


@dataclass(frozen=True)
class Trial:
    kind: str
    source: Source
    trees: int
    held_out: int
    outcome: str
    gain: float | None = None
    used: bool = False


def diligent(shown: Bools, done: Bools) -> bool:
    return bool(shown.any() and done[shown].mean() >= DILIGENT)


def surprises(records: Sequence[Record]) -> list[Floats]:
    """For each limb, whether it was cut, less the share of such limbs that its crew cut.

    Only this part is as good as a trial: a plan follows the tree, and so may the score.
    """
    sizes, groups = [len(x.done) for x in records], pd.factorize(pd.Series([x.group for x in records]))[0]
    done = pd.Series(np.concatenate([np.where(x.known, x.done, np.nan) for x in records]))
    alike = np.concatenate([2 * x.shown + x.reading.limbs.flags[:, 0] for x in records]) + 4 * groups.repeat(sizes)
    return np.split((done - done.groupby(alike).transform("mean")).fillna(0).to_numpy(), np.cumsum(sizes)[:-1])


def within_groups(records: Sequence[Record], values: Floats) -> tuple[Floats, int]:
    """(records, columns) less their groups' means, and the degrees of freedom that are left."""
    groups, names = pd.factorize(pd.Series([x.group for x in records]), use_na_sentinel=False)
    return values - pd.DataFrame(values).groupby(groups).transform("mean").to_numpy(), len(records) - len(names)
