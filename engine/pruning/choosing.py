"""Choose a tree's cuts: a person's marks, then size, then whatever gains most light for its wood."""

from collections.abc import Mapping
from dataclasses import replace
from enum import StrEnum

import numpy as np

from engine.arrays import Floats
from engine.pruning.cuts import Cut, Tally, make_cut
from engine.pruning.faults import Fault, protected_limbs, shape_faults, size_fault
from engine.pruning.light import FRUIT_LIT, RAYS, crown_of
from engine.pruning.rules import MOST_SHARE, SIZE_RULES, USUAL_PERCENT, Rules
from engine.pruning.tree import Tree

LEAST_COST = 0.005  # of the wood: a cut takes a worker's time, however thin the shoot


class Mark(StrEnum):
    KEEP = "keep"
    CUT = "cut"
    DEAD = "dead"


def choose_cuts(
    tree: Tree, rules: Rules, marks: Mapping[int, Mark], spent: float, area_m2: Floats
) -> tuple[Tally, list[Cut], list[str]]:
    """The cuts to make, those that must wait, and a sentence for each mark (by row) that cannot be followed."""
    spared = protected_limbs(tree, rules)
    spared[[limb for limb, mark in marks.items() if mark == Mark.KEEP]] = True
    tally, refusals = Tally(tree, np.pad(spared[tree.node_limb], (0, len(tree.loose_m))), spent), []
    for wanted, rule in ((Mark.DEAD, "dead"), (Mark.CUT, "chosen")):
        for limb in sorted(limb for limb, mark in marks.items() if mark == wanted):
            cut, name = make_cut(tree, Fault(limb, rule)), f"Limb {tree.limb_ids[limb]} is not cut"
            if (cut.taken & tally.spared).any():
                refusals.append(f"{name}: it is protected, or bears a limb that is kept.")
            elif tally.may_take(cut) and not tally.add(cut, MOST_SHARE):
                refusals.append(f"{name}: the tree would lose over a third of its wood this year.")
    cuts = [] if tree.in_leaf else _cut_for_size(tally, rules)
    faults = [*shape_faults(tree, rules), *(_shading_fruit(tree, rules, area_m2) if tree.in_leaf else [])]
    if not tree.in_leaf and np.isfinite(rules["shades_leaves"]):
        faults += [Fault(limb, "shades_leaves") for limb in _shoots(tree, rules)]
    waiting = _cut_for_light(tally, rules, cuts + [make_cut(tree, fault) for fault in faults], area_m2)
    standing = tally.standing
    waiting = [cut for cut in waiting if tally.may_take(cut) and standing[cut.fault.limb]]
    return tally, list({cut.fault.limb: cut for cut in reversed(waiting)}.values())[::-1], refusals


def _cut_for_size(tally: Tally, rules: Rules) -> list[Cut]:
    """Largest first, until one must wait. Returns that one, and the smaller limbs that are too thick themselves.

    The year's only cut may pass the usual cap, or a tree's worst limb could never go.
    """
    tree, limbs = tally.tree, np.flatnonzero(tally.tree.order == 1)
    left: list[Cut] = []
    lowered = rules["most_removed"] < USUAL_PERCENT  # A grower's own limit is firm.
    for limb in limbs[np.argsort(-tree.diameter_mm[limbs], kind="stable")].tolist():
        if not (fault := size_fault(tree, rules, limb, tally.standing)) or (left and fault.rule == "limb_to_trunk"):
            continue
        if tally.may_take(cut := make_cut(tree, fault, rules["stub"] / 1000)):
            cap = MOST_SHARE if not (tally.spent or tally.share() or lowered) else rules["most_removed"] / 100
            if left or not _may_count(tally, rules, cut) or not tally.add(cut, cap):
                left.append(cut)
    return left


def _may_count(tally: Tally, rules: Rules, cut: Cut) -> bool:
    made = sum(made.fault.rule in SIZE_RULES for made in tally.cuts)
    return cut.fault.rule not in SIZE_RULES or made + 1 <= rules["most_size_cuts"]


def _cut_for_light(tally: Tally, rules: Rules, cuts: list[Cut], area_m2: Floats) -> list[Cut]:
    """Greedily, by the light gained on the leaves that stay. The light on those that go counts for nothing."""
    cuts = [cut for cut in cuts if tally.may_take(cut)]
    if not cuts:
        return []
    tree, crown, waiting = tally.tree, crown_of(tally.tree), []
    first, column = np.unique([cut.node for cut in cuts], return_index=True, return_inverse=True)[1:]
    brightening = crown.brightening(area_m2 * ~tally.taken, np.array([cuts[i].taken for i in first]), staying=True)
    left = dict(enumerate(cuts))
    while left:
        standing, share, left_m2 = tally.standing, tally.share(), area_m2 * ~tally.taken
        caught = crown.by_voxel(crown.rays(left_m2, tree.sky[0]) * left_m2[:, None])
        gain = 100 * (brightening.T @ caught)[column] / max(caught.sum(), 1e-12)
        left = {i: c for i, c in left.items() if tally.may_take(c) and (c.fault.rival < 0 or standing[c.fault.rival])}
        worth = {i: gain[i] / (tally.share(cut) - share + LEAST_COST) for i, cut in left.items()}
        for index in sorted(left, key=lambda i: -worth[i]):
            cut = left.pop(index)
            if optional := cut.fault.rule == "shades_leaves":
                cut = replace(cut, fault=replace(cut.fault, figure=gain[index]))
                if gain[index] <= rules["shades_leaves"]:
                    continue
            if _may_count(tally, rules, cut) and tally.add(cut, rules["most_removed"] / 100):
                break
            waiting += [] if optional else [index]
    return [cuts[index] for index in sorted(waiting)]


def _shoots(tree: Tree, rules: Rules) -> list[int]:
    return np.flatnonzero((tree.order > 0) & (tree.length_m >= rules["shortest"])).tolist()


def _shading_fruit(tree: Tree, rules: Rules, area_m2: Floats) -> list[Fault]:
    """Shoots without fruit whose removal would give a shaded fruit a useful share of full sun."""
    crown, fruit = crown_of(tree), np.nan_to_num(tree.fruit)
    cuts = [cut for limb in _shoots(tree, rules) if not fruit[(cut := make_cut(tree, Fault(limb, ""))).taken].any()]
    rays = crown.rays(area_m2, tree.sky[0])
    shaded = np.flatnonzero((fruit > 0) & (rays.sum(axis=1) < FRUIT_LIT))
    if not cuts or not len(shaded):
        return []
    rows = crown.of_spot[shaded, None] + crown.depth.shape[1] * np.arange(len(RAYS))
    brightening = crown.brightening(area_m2, np.array([cut.taken for cut in cuts])).tocsr()[rows.ravel()].toarray()
    gains = 100 * np.einsum("fr,frc->fc", rays[shaded], brightening.reshape(*rows.shape, -1)).max(axis=0)
    limit = rules["shades_fruit"]
    return [
        Fault(cut.fault.limb, "shades_fruit", gain, gain < 1.5 * limit)
        for cut, gain in zip(cuts, gains, strict=True)
        if gain > limit
    ]
