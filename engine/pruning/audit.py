"""What a crew cut from a tree, against the plan that it was given."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.pruning.changes import compare, fate, find_cuts
from engine.pruning.cuts import removed_share
from engine.pruning.faults import heights_m
from engine.pruning.rules import MOST_SHARE
from engine.pruning.tree import Tree

OVER_PRUNED_SCORE = 0.25
SAME_CUT_M = 0.2  # a limb shortened this near the planned place is cut as planned
COLUMNS = {"limb_id": "int64", "tree_id": "int64", "status": "str", "rule": "str", "action": "str"}
COLUMNS |= dict.fromkeys(("diameter_mm", "height_m", "x", "y", "z"), "float64")


@dataclass(frozen=True, eq=False)
class Audit:
    """Ids and places in `cuts` are those of the earlier scan."""

    cuts: pd.DataFrame  # COLUMNS. The status is made, missed, unplanned or unseen; with no plan it is "cut".
    matched: bool  # whether the two scans could be laid over each other; if not, nothing is known
    removed_share: float  # NaN if unknown
    rule_score: float  # from 0 to 1; NaN with no plan, or none of it in view


def audit_tree(before: Tree, after: Tree, planned: pd.DataFrame | None = None) -> Audit:
    """Compare one tree's two scans. `planned` is the cuts of a plan for `before`, if the crew was given one."""
    change = compare(before, after)
    found = find_cuts(before, change) if change.matched else []
    gone = {node: before.beyond(node) for node in found}
    rows, explained, dead = [], set(), set()
    for cut in [] if planned is None else planned.itertuples():
        limb = cut.limb_id - before.first_limb_id
        from_m = cut.along_m if cut.action == "shorten" else 0.0
        first, stop = before.first_node[limb : limb + 2]
        node = int(first + np.searchsorted(before.along_m[first : stop - 1], from_m))
        same = [n for n in found if first <= n < stop and abs(before.along_m[n] - from_m) < SAME_CUT_M]
        if same or any(taken[node] for taken in gone.values()):
            status = "made"
        else:
            seen = fate(before, change, limb, from_m) if change.matched else "unseen"
            status = {"gone": "made", "there": "missed", "unseen": "unseen"}[seen]
            if status == "made":  # too small to have been looked for, or cut further out
                same = [node, *(n for n in found if before.beyond(node)[n])]
                gone = {n: taken for n, taken in gone.items() if n not in same} | {node: before.beyond(node)}
        explained.update(same)
        dead.update(same if cut.rule == "dead" else [])
        rows.append(_row(before, node, status, cut.rule))
    rows += [
        _row(before, node, "cut" if planned is None else "unplanned", None) for node in gone if node not in explained
    ]
    cuts = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
    live = [node for node in gone if node not in dead]
    share = removed_share(before, live, [_diameter_mm(before, node) for node in live]) if change.matched else np.nan
    score = rule_score(cuts, share) if planned is not None and change.matched else np.nan
    return Audit(cuts, change.matched, share, score)


def rule_score(cuts: pd.DataFrame, share: float) -> float:
    """2·made / (2·made + missed + unplanned), each a sum of d². Leaving alone a tree that needed nothing scores 1."""
    made, missed, unplanned = ((cuts.diameter_mm[cuts.status == s] ** 2).sum() for s in ("made", "missed", "unplanned"))
    if not made + missed + unplanned:
        return 1.0 if cuts.empty else np.nan
    return float(min(2 * made / (2 * made + missed + unplanned), OVER_PRUNED_SCORE if share > MOST_SHARE + 1e-9 else 1))


def _diameter_mm(tree: Tree, node: int) -> float:
    return float(tree.node_diameter_mm[node] if tree.along_m[node] else tree.diameter_mm[tree.node_limb[node]])


def _row(tree: Tree, node: int, status: str, rule: str | None) -> tuple[object, ...]:
    named = (
        tree.limb_ids[tree.node_limb[node]],
        tree.tree_id,
        status,
        rule,
        "shorten" if tree.along_m[node] else "remove",
    )
    at_m = tree.node_m[node]
    return *named, round(_diameter_mm(tree, node), 1), round(float(heights_m(tree, at_m)), 2), *at_m
