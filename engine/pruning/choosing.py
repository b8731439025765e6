"""Choose a tree's cuts: a person's marks, then size, then whatever gains most light for its wood."""

from collections.abc import Mapping
from enum import StrEnum

import numpy as np

from engine.arrays import Floats
from engine.pruning.cuts import Cut, Tally, make_cut
from engine.pruning.faults import Fault, protected_limbs, shape_faults, size_fault
from engine.pruning.light import FRUIT_LIT, RAYS, crown_of
from engine.pruning.rules import MOST_SHARE, SETTINGS, Rules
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
    waiting = [] if tree.in_leaf else _cut_for_size(tally, rules)
    faults = [*shape_faults(tree, rules), *(_shading_fruit(tree, rules, area_m2) if tree.in_leaf else [])]
    waiting += _cut_for_light(tally, rules, [make_cut(tree, fault) for fault in faults], area_m2)
    standing = tally.standing
    waiting = [cut for cut in waiting if tally.may_take(cut) and standing[cut.fault.limb]]
    return tally, list({cut.fault.limb: cut for cut in reversed(waiting)}.values())[::-1], refusals


def _cut_for_size(tally: Tally, rules: Rules) -> list[Cut]:
    """Largest first. The year's only cut may pass the usual cap, or a tree's worst limb could never go."""
    tree, made, waiting = tally.tree, 0, []
    cap = rules["most_removed"] / 100
    lowered = rules["most_removed"] < (SETTINGS["most_removed"].defaults[0] or 0)  # A grower's own limit is firm.
    limbs = np.flatnonzero(tree.order == 1)
    for limb in limbs[np.argsort(-tree.diameter_mm[limbs], kind="stable")].tolist():
        if not (fault := size_fault(tree, rules, limb, tally.standing)):
            continue
        cut = make_cut(tree, fault, rules["stub"] / 1000)
        if tally.may_take(cut):
            lone = not (tally.spent or tally.share() or lowered)
            if made < int(rules["most_size_cuts"]) and tally.add(cut, MOST_SHARE if lone else cap):
                made += 1
                continue
            if fault.rule != "limb_to_trunk" or not waiting:
                waiting.append(cut)
    return waiting


def _cut_for_light(tally: Tally, rules: Rules, cuts: list[Cut], area_m2: Floats) -> list[Cut]:
    """Greedily, by the light gained on the leaves that stay. The light on those that go counts for nothing."""
    cuts = [cut for cut in cuts if tally.may_take(cut)]
    if not cuts:
        return []
    tree, crown, waiting = tally.tree, crown_of(tally.tree), []
    nodes, first, choice = np.unique([cut.node for cut in cuts], return_index=True, return_inverse=True)
    taken = np.array([cuts[index].taken for index in first])
    brightening = crown.brightening(area_m2 * ~tally.taken, taken)
    voxels = crown.depth.shape[1]
    lost_m2 = np.array([np.bincount(crown.of_spot, area_m2 * spots, voxels) for spots in taken])
    staying = 1 - lost_m2 / np.maximum(np.bincount(crown.of_spot, area_m2), 1e-12)
    brightening.data *= staying[
        np.repeat(np.arange(len(nodes)), np.diff(brightening.indptr)), brightening.indices % voxels
    ]
    left = dict(enumerate(cuts))
    while left:
        standing, share, left_m2 = tally.standing, tally.share(), area_m2 * ~tally.taken
        gain = brightening.T @ crown.by_voxel(crown.rays(left_m2, tree.sky[0]) * left_m2[:, None])
        left = {i: c for i, c in left.items() if tally.may_take(c) and (c.fault.rival < 0 or standing[c.fault.rival])}
        worth = {i: gain[choice[i]] / (tally.share(cut) - share + LEAST_COST) for i, cut in left.items()}
        for index in sorted(left, key=lambda i: -worth[i]):
            if tally.add(cut := left.pop(index), rules["most_removed"] / 100):
                break
            waiting.append(cut)
    return waiting


def _shading_fruit(tree: Tree, rules: Rules, area_m2: Floats) -> list[Fault]:
    """Shoots without fruit whose removal would give a shaded fruit a useful share of full sun."""
    crown, fruit = crown_of(tree), np.nan_to_num(tree.fruit)
    limbs = np.flatnonzero((tree.order > 0) & (tree.length_m >= rules["shortest"])).tolist()
    cuts = [cut for limb in limbs if not fruit[(cut := make_cut(tree, Fault(limb, ""))).taken].any()]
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
