"""Plan one tree, from a scan or a picture."""

from collections.abc import Mapping

from engine.pruning.plan import Plan, plan_tree
from engine.pruning.rules import Rules
from engine.pruning.tree import Tree


def plan_limbs(
    tree: Tree, rules: Rules, choices: Mapping[int, str] | None = None, removed_this_year: float = 0.0
) -> Plan:
    return plan_tree(tree, rules, choices, removed_this_year)
