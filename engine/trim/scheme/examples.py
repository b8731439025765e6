"""Simulated trees with the plans that the rules give them: what the shipped network imitates."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from engine.arrays import Bools
from engine.names import System
from engine.pruning.choosing import choose_cuts
from engine.pruning.faults import shape_faults
from engine.pruning.rules import SETTINGS, Rules
from engine.pruning.tree import Tree
from engine.simulate.limbs import in_leaf, pictured, true_row
from engine.trim.scheme.history import NO_HISTORY, SCORES, SERIES, STEPS, History, expert_rules
from engine.trim.scheme.inputs import Case
from engine.trim.scheme.measures import measure_limbs
from engine.trim.scheme.text import DORMANT, IN_ANY_SEASON, read_text, rule_text

TREES, ROW = 1050, 3
VARIANTS = 3  # of rules and history, for each tree in 3D; a picture of it gets one more
TRAINING, TESTING = 0, 1  # Each has seeds of its own.
Report = Callable[[float], None]


@dataclass(frozen=True, eq=False)
class Example:
    case: Case
    cut: Bools  # (C,) by the expert
    breaks: Bools  # (C,) a rule, whether or not there is room to cut it


def simulated_trees(trees: int, use: int, seed: int) -> Iterator[tuple[Generator, System, Tree]]:
    """The systems take turns, a row at a time. Three rows in ten are young."""
    for row in range(-(-trees // ROW)):
        rng, system = np.random.default_rng([use, seed, row]), list(System)[row % len(System)]
        size = rng.uniform(0.6, 1) if rng.random() < 0.3 else 1
        yield from ((rng, system, tree) for tree in true_row(rng, system, min(ROW, trees - row * ROW), size))


def training_examples(trees: int, seed: int, report: Report = lambda share: None) -> list[Example]:
    examples = []
    for done, (rng, system, bare) in enumerate(simulated_trees(trees, TRAINING, seed), 1):
        tree = in_leaf(rng, bare) if rng.random() < 0.08 else bare
        picture = pictured(rng, tree, system, scaled=rng.random() < 0.3).tree
        for view in [tree] * VARIANTS + [picture]:
            rules = Rules.of(system) if rng.random() < 0.35 else changed_rules(rng, system)
            history = random_history(rng) if rng.random() < 0.3 else NO_HISTORY
            examples.append(example_of(view, rules, history))
        report(done / trees)
    return [example for example in examples if len(example.cut)]


def example_of(tree: Tree, rules: Rules, history: History) -> Example:
    limbs, followed = measure_limbs(tree, rules), expert_rules(rules, history).for_tree(tree)
    chosen = choose_cuts(tree, followed, {}, 0.0, tree.leaf_area_m2)
    cut, waiting = ([cut.fault.limb for cut in cuts] for cuts in (chosen.tally.cuts, chosen.waiting))
    faulty = [*cut, *waiting, *(fault.limb for fault in shape_faults(tree, followed))]
    case = Case(limbs, read_text(rule_text(rules, tree)), history)
    return Example(case, np.isin(limbs.rows, cut), np.isin(limbs.rows, faulty))


def changed_rules(rng: Generator, system: System) -> Rules:
    """As a grower might set them: numbers moved by about a quarter, and a few rules turned off or on."""
    changes: dict[str, float | None] = {}
    for name in (*IN_ANY_SEASON, *DORMANT, "shades_fruit", "most_removed"):
        setting, value = SETTINGS[name], Rules.of(system).values[name]
        if setting.can_be_off and rng.random() < (0.03 if value is None else 0.1):
            value = next((x for x in setting.defaults if x), 3.0) if value is None else None
        if value is not None and rng.random() < 0.5:
            value = value + rng.normal(0, 10) if setting.unit == "°" else value * rng.lognormal(0, 0.25)
            value = round(value, 2 if setting.unit == "m" or name == "limb_to_trunk" else 0)
        changes[name] = None if value is None else float(np.clip(value, setting.least, int(setting.most)))
    return Rules.of(system, changes)


def random_history(rng: Generator) -> History:
    series = rng.uniform(0.1, 0.9, (len(SERIES), 1)) + rng.normal(0, 0.02, (len(SERIES), STEPS)).cumsum(axis=1)
    series[(rng.random((len(SERIES), 1)) < 0.15) | (rng.random(series.shape) < 0.08)] = np.nan
    return History(series.clip(0), np.where(np.arange(SCORES) <= rng.integers(SCORES), rng.random(SCORES), np.nan))
