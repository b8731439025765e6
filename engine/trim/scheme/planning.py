"""Plan one tree, from a scan or a picture."""

from collections.abc import Mapping

import numpy as np

from engine.arrays import Floats
from engine.pruning.choosing import Chosen, Mark, choose_cuts
from engine.pruning.cuts import make_cut
from engine.pruning.faults import Fault
from engine.pruning.plan import Plan, plan_tree
from engine.pruning.rules import Rules
from engine.pruning.tree import Tree
from engine.pruning.wording import LEARNED
from engine.trim.scheme.history import NO_HISTORY, History
from engine.trim.scheme.lessons import Scheme
from engine.trim.scheme.limits import departed, within_limits
from engine.trim.scheme.network import Weights
from engine.trim.scheme.reading import kind_of, read_tree


def plan_limbs(
    tree: Tree,
    rules: Rules,
    choices: Mapping[int, str] | None = None,
    removed_this_year: float = 0.0,
    *,
    scheme: Scheme | None = None,
    history: History = NO_HISTORY,
) -> Plan:
    """As `plan_tree`, but departing from the rules where a farm's scheme has learned to.

    With nothing learned the plan is the rules' own, since an imitation of them can only add mistakes.
    """
    if scheme is None or not scheme.knows(kind_of(rules.system, tree.in_leaf, tree.flat)):
        return plan_tree(tree, rules, choices, removed_this_year)

    def choose(tree: Tree, rules: Rules, marks: Mapping[int, Mark], spent: float, area_m2: Floats) -> Chosen:
        reading = read_tree(tree, rules, spent)
        by_rules = choose_cuts(tree, rules, marks, spent, area_m2) if marks else reading.by_rules
        return departed(reading, marks, by_rules, scheme.wishes(reading, reading.states(scheme.weights, history)))

    return plan_tree(tree, rules, choices, removed_this_year, choose)


def imitate(
    tree: Tree, rules: Rules, weights: Weights, choices: Mapping[int, str] | None = None, history: History = NO_HISTORY
) -> Plan:
    """The network's own mask, the surest cuts first. The rules only say why and where a limb is cut."""

    def choose(tree: Tree, rules: Rules, marks: Mapping[int, Mark], spent: float, area_m2: Floats) -> Chosen:
        reading = read_tree(tree, rules, spent)
        odds = reading.states(weights, history)[:, 0]
        rows = reading.limbs.rows[np.argsort(-odds)[: (odds > 0).sum()]].tolist()
        return within_limits(
            reading, marks, (reading.faulted.get(x) or make_cut(tree, Fault(x, LEARNED)) for x in rows)
        )

    return plan_tree(tree, rules, choices, choose=choose)
