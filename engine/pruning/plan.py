"""A tree's pruning plan: its cuts, and what they do to light and crop."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from engine.arrays import Bools, Floats
from engine.errors import PomariumError
from engine.pruning.choosing import Chosen, Mark, choose_cuts
from engine.pruning.cuts import Cut
from engine.pruning.faults import heights_m, limb_to_trunk_ratio, protected_limbs
from engine.pruning.light import WELL_LIT, crown_of
from engine.pruning.lines import points_at
from engine.pruning.rules import SETTINGS, Rules
from engine.pruning.tree import Tree
from engine.pruning.wording import MEASURES, learned_measure, reason

CUT_COLUMNS = {
    **{"limb_id": "int64", "tree_id": "int64", "rule": "str", "reason": "str", "action": "str"},
    **{"figure": "float64", "limit": "float64", "unit": "str", "check_at_tree": "bool", "side": "str"},
    **dict.fromkeys(("height_m", "diameter_mm", "along_m", "x", "y", "z"), "float64"),
}
SIDES = ("ahead", "left", "behind", "right")  # of the trunk, walking along the row
SEEN_SHARES, NOISE_SHARES = (0.5, 0.8), (0.1, 0.15)  # where sureness changes; noise is against the trunk's diameter

Chooser = Callable[[Tree, Rules, Mapping[int, Mark], float, Floats], Chosen]


@dataclass(frozen=True, eq=False)
class Plan:
    """For a tree with K spots, the first of which are its nodes."""

    tree: Tree
    rules: Rules
    cuts: pd.DataFrame  # CUT_COLUMNS, in the order chosen
    deferred: pd.DataFrame  # the same, for cuts that must wait for another year
    taken: Bools  # (K,)
    leaf_area_m2: Floats  # (K,), with none on dead wood
    removed_share: float  # of the live wood, by this plan alone
    refusals: list[str]
    departures: dict[int, str]  # by limb id: why a learned plan differs there from the rules' own

    @cached_property
    def light_before(self) -> Floats:
        """(K,) shares of full sun."""
        return crown_of(self.tree).light(self.leaf_area_m2, self.tree.sky[0])

    @cached_property
    def light_after(self) -> Floats:
        """(K,) with the neighbours pruned too; NaN on what is cut off."""
        return np.where(
            self.taken, np.nan, crown_of(self.tree).light(self.leaf_area_m2 * ~self.taken, self.tree.sky[1])
        )

    @property
    def protected(self) -> Bools:
        """(L,) the limbs that are never cut."""
        return protected_limbs(self.tree, self.rules)

    @property
    def crop_lost_share(self) -> float:
        """Of the fruit in leaf, and of the fruiting wood when dormant."""
        crop = self.tree.fruit if self.tree.in_leaf and not self.tree.flat else self.leaf_area_m2
        return _ratio(crop[self.taken].sum(), crop.sum()) if crop.sum() else 0.0

    @property
    def warnings(self) -> list[str]:
        tree, lost = self.tree, self.crop_lost_share
        crop, limit = ("fruit", "summer_crop_loss") if tree.in_leaf else ("fruiting wood", "winter_crop_loss")
        doubt = "much of the wood is out of view"
        if tree.seen_share >= SEEN_SHARES[0]:
            doubt = "the scan is too noisy to measure limbs well"
        if tree.flat:
            doubt = "a picture shows no depth, so a limb that points at the camera looks steeper than it is"
        said = {
            f"The cuts take {lost:.0%} of the {crop}, which endangers the crop.": 100 * lost > self.rules[limit],
            f"Check every cut at the tree: {doubt}.": sureness(tree) == "low",
        }
        return self.refusals + [sentence for sentence, applies in said.items() if applies]

    def summary(self) -> dict[str, Any]:
        """The plan's figures, as one row. What cannot be known is NaN."""
        tree, area_m2, left_m2 = self.tree, self.leaf_area_m2, self.leaf_area_m2 * ~self.taken
        before, after = self.light_before, np.nan_to_num(self.light_after)
        lit_m2 = area_m2 @ (before >= WELL_LIT), left_m2 @ (after >= WELL_LIT)
        standing = ~np.isin(tree.limb_ids, self.cuts.limb_id[self.cuts.action != "shorten"])
        figures = {
            "removed_share": self.removed_share,
            "ltr_before": limb_to_trunk_ratio(tree, np.ones_like(standing)),
            "ltr_after": limb_to_trunk_ratio(tree, standing),
            "leaf_area_m2": area_m2.sum(),
            "lit_before_m2": lit_m2[0],
            "lit_after_m2": lit_m2[1],
            "lit_share_before": _ratio(lit_m2[0], area_m2.sum()),
            "lit_share_after": _ratio(lit_m2[1], left_m2.sum()),
            "light_gain": _ratio(left_m2 @ after, left_m2 @ before) - 1,  # on the same leaves: those that stay
            "crop_lost_share": self.crop_lost_share,
            "fruit_lost": tree.fruit[self.taken].sum() if tree.in_leaf else np.nan,
            "seen_share": tree.seen_share,
        }
        if tree.flat:
            figures |= {name: np.nan for name in figures if name.startswith(("leaf", "li", "fruit", "seen"))}
        return {
            "tree_id": tree.tree_id,
            "season": "summer" if tree.in_leaf else "dormant",
            "cuts": len(self.cuts),
            "deferred": len(self.deferred),
            **{name: round(float(value), 3) for name, value in figures.items()},
            "sureness": sureness(tree),
            "warnings": " ".join(self.warnings),
        }


def plan_tree(
    tree: Tree,
    rules: Rules,
    choices: Mapping[int, str] | None = None,
    removed_this_year: float = 0.0,
    choose: Chooser = choose_cuts,
) -> Plan:
    """Plan one tree: dormant pruning if it is bare, and summer pruning in leaf.

    Args:
        choices: A person's `Mark` for some limbs, by limb id.
        removed_this_year: The share of its wood that the tree has lost already, from 0 to 1.
        choose: Another way to choose the cuts than by the rules.
    """
    if not 0 <= removed_this_year < np.inf:
        raise PomariumError(f"The share removed this year cannot be {removed_this_year}. Give one from 0 to 1.")
    marks = {limb_id - tree.first_limb_id: Mark(mark) for limb_id, mark in (choices or {}).items()}
    if strays := [limb + tree.first_limb_id for limb in marks if not 0 <= limb < len(tree.parent)]:
        raise PomariumError(f"Tree {tree.tree_id} has no limb {strays[0]}. Mark the limb again on the present plan.")
    rules, area_m2 = rules.for_tree(tree), tree.leaf_area_m2.astype(float)
    for limb in (limb for limb, mark in marks.items() if mark == Mark.DEAD and not tree.in_leaf):
        area_m2[np.flatnonzero(tree.beyond(tree.first_node[limb]))] = 0
    chosen = choose(tree, rules, marks, removed_this_year, area_m2)
    cuts, deferred = (_table(tree, rules, some) for some in (chosen.tally.cuts, chosen.waiting))
    tally, departures = chosen.tally, {tree.first_limb_id + limb: why for limb, why in chosen.departures.items()}
    return Plan(tree, rules, cuts, deferred, tally.taken, area_m2, tally.share(), chosen.refusals, departures)


def sureness(tree: Tree) -> str:
    """High, medium or low, by how much of the wood is in view and how clean its points are. Never high in leaf."""
    seen = sum(tree.seen_share >= share for share in SEEN_SHARES)
    clean = sum(tree.noise_mm <= share * tree.diameter_mm[0] for share in NOISE_SHARES)
    return ("low", "medium", "high")[min(seen, clean, 2 - tree.in_leaf)]


def _ratio(part: Floats | float, whole: Floats | float) -> float:
    return float(part / whole) if whole else np.nan


def _table(tree: Tree, rules: Rules, cuts: list[Cut]) -> pd.DataFrame:
    lines_m, rows = tree.polylines(), []
    ahead = complex(*tree.along_row) if np.isfinite(tree.along_row).all() else 1
    for cut in cuts:
        limb, rule, figure = cut.fault.limb, cut.fault.rule, round(float(cut.fault.figure), 2)
        measured = rule in SETTINGS
        limit, unit = (rules[rule], SETTINGS[rule].unit) if measured else (np.nan, "")
        if measure := learned_measure(rule):
            measured, limit, unit = True, cut.fault.limit, MEASURES[measure][0]
        if unit in ("m", "mm") and not tree.scaled:
            figure, limit, unit = np.nan, np.nan, ""
        at_m, out_m = points_at(lines_m[limb], cut.along_m + np.array([0, 0.2]))
        turn = np.angle(complex(*(out_m - tree.base_m[tree.scaffold[limb]])[:2]) / ahead)
        check = measured and (cut.fault.doubtful or sureness(tree) == "low")
        why = reason(rule, figure, limit) + " Check at the tree." * bool(check)
        named = (tree.limb_ids[limb], tree.tree_id, rule, why, cut.action, figure, limit, unit, check)
        sized = (round(float(heights_m(tree, at_m)), 2), round(cut.diameter_mm, 1), round(cut.along_m, 3))
        side = SIDES[round(2 * turn / np.pi) % 4] if not tree.flat else "right" if abs(turn) < np.pi / 2 else "left"
        rows.append((*named, side, *(sized if tree.scaled else [np.nan] * 3), *at_m))
    return pd.DataFrame(rows, columns=list(CUT_COLUMNS)).astype(CUT_COLUMNS)
