"""One tree as the Trim Scheme reads it: its limbs, what the rules would do, and what the network makes of both."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from engine.arrays import Bools, Floats
from engine.pruning.choosing import Chosen, choose_cuts
from engine.pruning.cuts import Cut
from engine.pruning.rules import Rules
from engine.pruning.tree import Tree
from engine.trim.scheme.history import History
from engine.trim.scheme.inputs import Case, as_inputs
from engine.trim.scheme.measures import Limbs, measure_limbs
from engine.trim.scheme.network import WIDTH, Network, Weights
from engine.trim.scheme.text import read_text, rule_text


@dataclass(frozen=True, eq=False)
class Reading:
    """Of C limbs, with no marks on them."""

    tree: Tree
    rules: Rules
    spent: float
    limbs: Limbs
    by_rules: Chosen

    @property
    def kind(self) -> str:
        return kind_of(self.rules.system, self.tree.in_leaf, self.tree.flat)

    @cached_property
    def faulted(self) -> dict[int, Cut]:
        """By row, the cuts that the rules make or defer."""
        return {cut.fault.limb: cut for cut in (*self.by_rules.waiting, *self.by_rules.tally.cuts)}

    @cached_property
    def ruled(self) -> Bools:
        return self.cut_in(self.by_rules)

    def cut_in(self, chosen: Chosen) -> Bools:
        return np.isin(self.limbs.rows, [cut.fault.limb for cut in chosen.tally.cuts])

    def states(self, weights: Weights, history: History) -> Floats:
        """(C, 1 + WIDTH): the log-odds that each limb is cut, and the decoder's state behind them."""
        if not len(self.limbs.rows):
            return np.zeros((0, 1 + WIDTH))
        case = Case(self.limbs, read_text(rule_text(self.rules, self.tree, self.spent)), history)
        odds, _, states = Network(np, weights)(as_inputs([case]))
        return np.column_stack([odds[0], states[0]])


@lru_cache(maxsize=8)
def read_tree(tree: Tree, rules: Rules, spent: float) -> Reading:
    rules = rules.for_tree(tree)
    by_rules = choose_cuts(tree, rules, {}, spent, tree.leaf_area_m2)
    return Reading(tree, rules, spent, measure_limbs(tree, rules), by_rules)


def kind_of(system: str, in_leaf: bool, flat: bool = False) -> str:
    """What is learned on one kind of pruning is used on that kind alone."""
    return f"{system}, {'in leaf' if in_leaf else 'dormant'}" + ", in pictures" * flat
