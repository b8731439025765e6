"""Hold the network's own plans against the expert's, on simulated trees that it has not seen."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from engine.arrays import Floats
from engine.pruning.plan import Plan, plan_tree
from engine.pruning.rules import MOST_SHARE, Rules
from engine.pruning.tree import Tree
from engine.pruning.wording import LEARNED
from engine.simulate.limbs import in_leaf, pictured
from engine.trim.scheme.examples import TESTING, Report, changed_rules, simulated_trees
from engine.trim.scheme.history import NO_HISTORY, SCORES, SERIES, STEPS, History
from engine.trim.scheme.network import Weights
from engine.trim.scheme.planning import imitate
from engine.trim.scheme.reading import Reading, read_tree

UNSEEN = 120
# A number in the text, a stricter and a laxer value to add to it, and the limbs that the stricter should take.
NUMBERS = {
    "hanging": (-15, 15, "angle", 1),
    "too_steep": (10, -10, "angle", -1),
    "water_sprout": (10, -10, "angle", -1),
    "too_low": (0.2, -0.2, "height", -1),
    "too_thick": (-5, 5, "diameter", 1),
    "thick_for_parent": (-10, 10, "thick", 1),
    "crossing": (20, -20, "gap", -1),
    "side_shoot": (-0.05, 0.1, "length", 1),
    "most_removed": (7, -10, "", 0),
}
OPEN, DARK = (History(np.full((len(SERIES), STEPS), light), np.full(SCORES, 0.3)) for light in (0.8, 0.2))


def evaluate_scheme(weights: Weights, trees: int = UNSEEN, report: Report = lambda share: None) -> dict[str, Any]:
    rows, moves, histories = [], list[dict[str, Any]](), []
    for done, (rng, system, tree) in enumerate(simulated_trees(trees, TESTING, 0), 1):
        usual, flat = Rules.of(system), pictured(rng, tree, system).tree
        views = {"scans": (tree, usual), "scans, changed rules": (tree, changed_rules(rng, system))}
        views |= {"pictures": (flat, usual), "pictures, changed rules": (flat, changed_rules(rng, system))}
        views |= {"scans in leaf": (in_leaf(rng, tree), usual)} if done % 2 else {}
        rows += [{"view": name, "system": system, **compared(weights, *view)} for name, view in views.items()]
        reading = read_tree(tree, usual, 0.0)
        moves += _moves(weights, reading)
        histories.append([(reading.states(weights, each)[:, 0] > 0).sum() for each in (OPEN, NO_HISTORY, DARK)])
        report(done / trees)
    table = pd.DataFrame(rows)
    by_system = table[table.view == "scans"].groupby("system")
    return {
        "trees": trees,
        **{name: figures(own) for name, own in table.groupby("view", sort=False)},
        "f1_by_system": {str(name): figures(own)["f1"] for name, own in by_system},
        "numbers_changed": pd.DataFrame(moves).groupby("rule", sort=False).sum().to_dict("index"),
        "cuts_by_history": dict(zip(("open", "none", "dark"), np.mean(histories, 0).round(1).tolist(), strict=True)),
    }


def compared(weights: Weights, tree: Tree, rules: Rules) -> dict[str, float]:
    reading, own = read_tree(tree, rules, 0.0), imitate(tree, rules, weights)
    expert = plan_tree(tree, rules, choose=lambda *_: reading.by_rules)
    wanted, mask = (
        set(expert.cuts.limb_id),
        tree.limb_ids[reading.limbs.rows[reading.states(weights, NO_HISTORY)[:, 0] > 0]],
    )
    return {
        **{"wanted": len(wanted), "cuts": len(own.cuts), "hits": own.cuts.limb_id.isin(wanted).sum()},
        **{"mask": len(mask), "mask_hits": len(wanted & set(mask)), "needless": (own.cuts.rule == LEARNED).sum()},
        **{"same": wanted == set(own.cuts.limb_id), "broken": _past_limits(own)},
        **{"light": own.summary()["light_gain"], "expert_light": expert.summary()["light_gain"]},
    }


def figures(table: pd.DataFrame) -> dict[str, Any]:
    """F1 is over all the limbs with a cut, after the hard limits; `mask_f1` is before them."""
    sums = table.drop(columns=["view", "system"], errors="ignore").sum()
    draws = table[["hits", "cuts", "wanted"]].to_numpy()[
        np.random.default_rng(0).choice(len(table), (1000, len(table)))
    ]
    resampled = 2 * draws[..., 0].sum(1) / np.maximum(draws[..., 1:].sum((1, 2)), 1)
    found = {
        "f1": 2 * sums.hits / max(sums.cuts + sums.wanted, 1),
        **dict(zip(("f1_low", "f1_high"), np.quantile(resampled, [0.025, 0.975]), strict=True)),
        "mask_f1": 2 * sums.mask_hits / max(sums["mask"] + sums.wanted, 1),
        "same_plan_share": table.same.mean(),
        "cuts_that_break_no_rule": sums.needless / max(sums.cuts, 1),
        "light_gain": table.light.mean(),
        "expert_light_gain": table.expert_light.mean(),
    }
    counts = {"expert_cuts": int(sums.wanted), "plans_past_a_limit": int(sums.broken)}
    return {name: round(float(x), 3) for name, x in found.items() if x == x} | counts


def _past_limits(plan: Plan) -> bool:
    cap = MOST_SHARE if len(plan.cuts) == 1 else plan.rules["most_removed"] / 100
    return bool(plan.removed_share > cap + 1e-9 or plan.protected[plan.tree.node_limb[plan.taken]].any())


def _moves(weights: Weights, reading: Reading) -> Iterator[dict[str, Any]]:
    """Only the text changes. Of the limbs that lie between the two values, more should go under the stricter."""
    for rule, (*steps, measure, side) in NUMBERS.items():
        if np.isnan(value := reading.rules[rule]):
            continue
        texts = (replace(reading.rules, values={**reading.rules.values, rule: value + step}) for step in steps)
        strict, lax = (replace(reading, rules=rules).states(weights, NO_HISTORY)[:, 0] > 0 for rules in texts)
        counted: Floats = reading.limbs["wood"]
        if measure:
            past = [side * (reading.limbs[measure] - value - step) > 0 for step in steps]
            counted = 1.0 * (past[0] & ~past[1])
        change = counted @ (1.0 * strict - lax)
        yield {"rule": rule, "right": int(change > 0), "wrong": int(change < 0), "unmoved": int(change == 0)}
