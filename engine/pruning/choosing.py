"""Choose a tree's cuts: a person's marks, then size, then whatever gains most light for its wood."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np

from engine.arrays import Floats
from engine.pruning.cuts import Cut, Tally, make_cut
from engine.pruning.faults import Fault, protected_limbs, shape_faults, shoots, size_fault
from engine.pruning.light import FRUIT_LIT, RAYS, crown_of
from engine.pruning.rules import MOST_SHARE, SIZE_RULES, USUAL_PERCENT, Rules
from engine.pruning.tree import Tree

LEAST_COST = 0.005  # of the wood: a cut takes a worker's time, however thin the shoot


class Mark(StrEnum):
    KEEP = "keep"
    CUT = "cut"
    DEAD = "dead"


@dataclass(frozen=True, eq=False)
class Chosen:
    tally: Tally  # the cuts to make
    waiting: list[Cut]
    refusals: list[str]  # a sentence for each mark that cannot be followed
    departures: dict[int, str] = field(default_factory=dict)  # by row: why the cuts differ from the rules' own


def choose_cuts(tree: Tree, rules: Rules, marks: Mapping[int, Mark], spent: float, area_m2: Floats) -> Chosen:
    """`marks` are by row."""
    tally, refusals = follow_marks(tree, rules, marks, spent)
    cuts = [] if tree.in_leaf else _cut_for_size(tally, rules)
    faults = [*shape_faults(tree, rules), *(shading_fruit(tree, rules, area_m2) if tree.in_leaf else [])]
    if not tree.in_leaf and np.isfinite(rules["shades_leaves"]):
        faults += [Fault(limb, "shades_leaves") for limb in _shoots(tree, rules)]
    waiting = _cut_for_light(tally, rules, cuts + [make_cut(tree, fault) for fault in faults], area_m2)
    return Chosen(tally, still_waiting(tally, waiting), refusals)


def follow_marks(tree: Tree, rules: Rules, marks: Mapping[int, Mark], spent: float) -> tuple[Tally, list[str]]:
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
    return tally, refusals


def still_waiting(tally: Tally, cuts: list[Cut]) -> list[Cut]:
    """The first of the cuts on each limb that stays."""
    standing = tally.standing
    cuts = [cut for cut in cuts if tally.may_take(cut) and standing[cut.fault.limb]]
    return list({cut.fault.limb: cut for cut in reversed(cuts)}.values())[::-1]


def take_within_limits(tally: Tally, rules: Rules, cut: Cut) -> bool:
    """The year's only cut may pass the usual cap if it is for size, or a tree's worst limb could never go."""
    for_size, lowered = cut.fault.rule in SIZE_RULES, rules["most_removed"] < USUAL_PERCENT  # A grower's limit is firm.
    if for_size and sum(made.fault.rule in SIZE_RULES for made in tally.cuts) + 1 > rules["most_size_cuts"]:
        return False
    lone = for_size and not (lowered or tally.spent or tally.share())
    return tally.add(cut, MOST_SHARE if lone else rules["most_removed"] / 100)


def _cut_for_size(tally: Tally, rules: Rules) -> list[Cut]:
    """Largest first, until one must wait. Returns that one, and the smaller limbs that are too thick themselves."""
    tree, limbs = tally.tree, np.flatnonzero(tally.tree.order == 1)
    left: list[Cut] = []
    for limb in limbs[np.argsort(-tree.diameter_mm[limbs], kind="stable")].tolist():
        if not (fault := size_fault(tree, rules, limb, tally.standing)) or (left and fault.rule == "limb_to_trunk"):
            continue
        cut = make_cut(tree, fault, rules["stub"] / 1000)
        if tally.may_take(cut) and (left or not take_within_limits(tally, rules, cut)):
            left.append(cut)
    return left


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
        standing, share = tally.standing, tally.share()
        gain = crown.gains_percent(brightening, area_m2 * ~tally.taken, tree.sky[0])[column]
        left = {i: c for i, c in left.items() if tally.may_take(c) and (c.fault.rival < 0 or standing[c.fault.rival])}
        worth = {i: gain[i] / (tally.share(cut) - share + LEAST_COST) for i, cut in left.items()}
        for index in sorted(left, key=lambda i: -worth[i]):
            cut = left.pop(index)
            if optional := cut.fault.rule == "shades_leaves":
                cut = replace(cut, fault=replace(cut.fault, figure=gain[index]))
                if gain[index] <= rules["shades_leaves"]:
                    continue
            if take_within_limits(tally, rules, cut):
                break
            waiting += [] if optional else [index]
    return [cuts[index] for index in sorted(waiting)]


def _shoots(tree: Tree, rules: Rules) -> list[int]:
    return np.flatnonzero(shoots(tree, rules)).tolist()


def shading_fruit(tree: Tree, rules: Rules, area_m2: Floats) -> list[Fault]:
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
