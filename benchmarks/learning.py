"""Three seasons of the learning loop on simulated farms, each beside a twin that keeps to the rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import typer

from engine.arrays import Bools
from engine.names import System
from engine.pruning.choosing import Mark
from engine.pruning.rules import Rules
from engine.simulate.farms import Orchard, season_weather, too_long
from engine.simulate.limbs import true_row
from engine.trim.scheme.evidence import Record, diligent
from engine.trim.scheme.history import NO_HISTORY, History
from engine.trim.scheme.lessons import Scheme, Source
from engine.trim.scheme.limits import within_limits
from engine.trim.scheme.reading import Reading, read_tree
from engine.trim.scheme.trials import learn
from engine.trim.scheme.weights import load_scheme

SEASONS, TREES, ROW = 3, 200, 5
SYSTEM = System.TALL_SPINDLE
MARKED = 30


@dataclass(frozen=True)
class Farm:
    orchard: Orchard
    marks: str = ""  # what its manager marks in the first season: "long" limbs to cut, or any at "random"


FARMS = {
    "Long limbs do harm": Farm(Orchard(long_limb_harm=2)),
    "The same, and 30 trees are marked": Farm(Orchard(long_limb_harm=2), "long"),
    "The rules are right": Farm(Orchard(long_limb_harm=0), "random"),
}


def readings(trees: int = TREES) -> list[Reading]:
    """A skeleton for each tree and season. Each seed deals them out anew."""
    rows = (true_row(np.random.default_rng([2, row]), SYSTEM, ROW) for row in range(-(-SEASONS * trees // ROW)))
    return [read_tree(tree, Rules.of(SYSTEM), 0.0) for row in rows for tree in row]


def run(farm: Farm, pool: Sequence[Reading], trees: int, seed: int) -> Iterator[dict[str, Any]]:
    """The twin has the same trees, weather, sensor faults and slips of the crew."""
    scheme, records, orchard = load_scheme(), list[Record](), farm.orchard
    dealt = np.random.default_rng(seed).permutation(len(pool))[: SEASONS * trees].reshape(SEASONS, trees)
    histories, past = [NO_HISTORY] * trees, [list[float]() for _ in range(trees)]
    for season, own in enumerate(dealt, 1):
        weather, scores = season_weather(np.random.default_rng([seed, season])), []
        for key, reading in enumerate(pool[at] for at in own):
            ruled, states = reading.ruled, reading.states(scheme.weights, histories[key])
            blank = Record(seed * trees + key, reading, states, ruled, ruled, np.ones_like(ruled), frozenset())
            shown, outcomes = blank.planned(scheme), []
            for plan in (shown, ruled) if (shown != ruled).any() else (shown,):
                done = orchard.crew(rng := np.random.default_rng([seed, season, key]), reading, plan)
                outcomes.append((done, orchard.scored(rng, weather, reading, done)))
            (done, history), score = outcomes[0], outcomes[0][1].summary.score
            scores.append((score, outcomes[-1][1].summary.score, len(outcomes) > 1))
            if score is not None:
                sources = frozenset([Source.SCORES, *[Source.CREWS] * diligent(shown, done)])
                facts: dict[str, Any] = {"known": ~(reading.limbs.borne @ done), "score": score, "group": season}
                records.append(replace(blank, shown=shown, done=done, sources=sources, **facts))
                past[key].insert(0, score)
                histories[key] = History.of(history.columns, past[key])
            if farm.marks and season == 1 and key < MARKED:
                records += _marked(blank, farm.marks, np.random.default_rng([seed, key]))
        score, twin, departs = np.nanmean(np.array(scores, float), axis=0)
        yield {"season": season, "score": score, "gain": score - twin, "departs": departs, "lessons": _names(scheme)}
        scheme = learn(scheme, pool[0].kind, records)[0] if season < SEASONS else scheme


def _marked(blank: Record, what: str, rng: np.random.Generator) -> list[Record]:
    reading, ruled = blank.reading, blank.shown
    marked: Bools = (
        too_long(reading) & ~ruled if what == "long" else rng.random(len(ruled)) < np.where(ruled, 0.2, 0.02)
    )
    marks = {
        int(row): Mark.KEEP if cut else Mark.CUT
        for row, cut in zip(reading.limbs.rows[marked], ruled[marked], strict=True)
    }
    done = np.where(marked, ~ruled, reading.cut_in(within_limits(reading, marks, reading.by_rules.tally.cuts)))
    told = replace(blank, shown=done ^ marked, done=done, known=~(reading.limbs.borne @ done))
    return [replace(told, sources=frozenset([Source.MARKS]))] * bool(marks)


def _names(scheme: Scheme) -> str:
    return " ".join(source for _, source in scheme.lessons)


def main(seeds: int = 5, trees: int = TREES) -> None:
    pool = readings(trees)
    for name, farm in FARMS.items():
        table = pd.DataFrame({"seed": seed, **row} for seed in range(seeds) for row in run(farm, pool, trees, seed))
        means = table.groupby("season").agg(score=("score", "mean"), gain=("gain", "mean"), error=("gain", "sem"))
        print(name, table.round(3).to_string(index=False), means.round(3), sep="\n", end="\n\n", flush=True)


if __name__ == "__main__":
    typer.run(main)
