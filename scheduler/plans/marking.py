"""One tree's plan as it stands now, and people's marks on its limbs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from db import captures, plans, scores, trees
from db.connect import writing
from db.frames import records
from engine.arrays import Bools, Floats
from engine.errors import PomariumError
from engine.pruning.choosing import Mark
from engine.pruning.plan import SIDES, Plan
from engine.pruning.tree import Tree
from engine.trim.scheme.history import NO_HISTORY, History
from engine.trim.scheme.planning import plan_limbs
from scheduler.farm import Farm
from scheduler.learning.versions import stored_scheme
from scheduler.plans.book import Book, Inputs, Past
from scheduler.plans.episodes import Row
from scheduler.plans.files import load_skeleton

SAME_HEIGHT_M, SAME_LENGTH = 0.05, 0.6
GUESSED = (
    "It was pruned earlier this year by an unknown amount, so its cuts wait. "
    "Enter the wood removed on that pruning's page."
)


@dataclass(frozen=True, eq=False)
class Marked:
    view: Row
    inputs: Inputs
    plan: Plan
    marks: dict[int, list[Row]]  # by limb id, oldest first

    @property
    def choices(self) -> dict[int, str]:
        return {limb_id: rows[-1].mark for limb_id, rows in self.marks.items()}

    @property
    def warnings(self) -> list[str]:
        return warnings(self.plan, self.inputs)


def warnings(plan: Plan, inputs: Inputs) -> list[str]:
    return plan.warnings + [GUESSED] * inputs.guessed


def going(plan: Plan) -> Bools:
    """(L,) the limbs that a plan removes or shortens."""
    return plan.taken[plan.tree.first_node[1:] - 1]


def figures(plan: Plan, inputs: Inputs) -> dict[str, Any]:
    said = {"warnings": " ".join(warnings(plan, inputs)), "backwards": _backwards(plan.tree, inputs)}
    return (
        plan.summary()
        | said
        | {"stamp": inputs.stamp, "departures": len(plan.departures), "cut_rows": records(plan.cuts)}
    )


def history_of(farm: Farm, past: Past) -> History:
    if not past:
        return NO_HISTORY
    with farm.database.connect() as conn:
        return History.of(scores.history(conn, past[0][0]), [score for _, score in past])


def _planned(farm: Farm, tree: Tree, inputs: Inputs, choices: Mapping[int, str]) -> Plan:
    scheme = stored_scheme(farm, inputs.version) if inputs.version else None
    history = history_of(farm, inputs.past) if scheme else NO_HISTORY
    return plan_limbs(tree, inputs.rules, choices, inputs.spent, scheme=scheme, history=history)


def plan_view(farm: Farm, view: Row, inputs: Inputs, tree: Tree) -> Marked:
    marks: dict[int, list[Row]] = {}
    turn_rad = _turn_rad(farm, view) if inputs.marks else 0.0
    for mark in inputs.marks:
        own = mark.sha256 == view.sha256
        turn = Rotation.from_euler("z", 0.0 if own else mark.turn_rad - turn_rad)
        base_m = _foot_m(tree) + turn.apply(mark.base_m)
        limb_id = tree.find_limb(base_m, turn.apply(mark.direction))
        if limb_id and (own or _is_same(tree, limb_id - tree.first_limb_id, base_m, mark.length_m)):
            marks.setdefault(limb_id, []).append(mark)
    choices = {limb_id: rows[-1].mark for limb_id, rows in marks.items()}
    plan = _planned(farm, tree, inputs, choices)
    if _backwards(tree, inputs):
        plan.cuts["side"] = plan.cuts.side.map(dict(zip(SIDES, SIDES[2:] + SIDES[:2], strict=True)))
    return Marked(view, inputs, plan, marks)


def _is_same(tree: Tree, limb: int, base_m: Floats, length_m: float) -> bool:
    """In another scan, the nearest limb may be a neighbour of the marked one, or its stub."""
    lengths_m = tree.length_m[limb], length_m
    return bool(abs(tree.base_m[limb, 2] - base_m[2]) < SAME_HEIGHT_M and min(lengths_m) > SAME_LENGTH * max(lengths_m))


def _backwards(tree: Tree, inputs: Inputs) -> bool:
    return bool(tree.along_row @ inputs.ahead < 0)


def open_plan(farm: Farm, tree_id: int, skeleton: str) -> Marked:
    with farm.database.connect() as conn:
        book = Book(conn, [tree_id])
    if (view := next((x for x in book.views.itertuples() if x.skeleton == skeleton), None)) is None:
        raise PomariumError("This tree is being planned anew. Try again in a moment.")
    return plan_view(farm, view, book.inputs(view), load_skeleton(farm, skeleton))


def mark_limb(farm: Farm, tree_id: int, skeleton: str, limb_id: int, mark: Mark | None) -> None:
    """Have a limb kept, cut or taken as dead. None, or what the plan would do anyway, leaves it to the plan."""
    now = open_plan(farm, tree_id, skeleton)
    tree, inputs = now.plan.tree, now.inputs
    limb, others = limb_id - tree.first_limb_id, {key: each for key, each in now.choices.items() if key != limb_id}
    if mark in (Mark.KEEP, Mark.CUT) and limb_id in now.marks:
        unmarked = _planned(farm, tree, inputs, others)
        mark = None if going(unmarked)[limb] == (mark == Mark.CUT) else mark
    if mark:
        tried = _planned(farm, tree, inputs, others | {limb_id: mark})
        if refused := [why for why in tried.refusals if why not in now.plan.refusals]:
            raise PomariumError(refused[0])
    facts = {"base_m": (tree.base_m[limb] - _foot_m(tree)).tolist(), "direction": tree.direction[limb].tolist()}
    facts |= {"sha256": now.view.sha256, "turn_rad": _turn_rad(farm, now.view), "length_m": float(tree.length_m[limb])}
    with writing(farm.database) as conn:
        plans.delete_marks(conn, [row.id for row in now.marks.get(limb_id, [])])
        if mark:
            plans.add_mark(conn, tree_id=tree_id, mark=mark, **facts)
            trees.set_values(conn, [tree_id], kept=True)
    _store(farm, now)


def clear_marks(farm: Farm, tree_id: int, skeleton: str) -> None:
    now = open_plan(farm, tree_id, skeleton)
    with writing(farm.database) as conn:
        plans.delete_marks(conn, [row.id for row in now.inputs.marks])
    _store(farm, now)


def _store(farm: Farm, old: Marked) -> None:
    with farm.database.connect() as conn:
        inputs = replace(old.inputs, marks=list(plans.marks(conn, [old.view.tree_id]).itertuples()))
    row = figures(plan_view(farm, old.view, inputs, old.plan.tree).plan, inputs)
    with writing(farm.database) as conn:
        plans.store_plan(conn, old.view.skeleton, old.view.Index, row)


def _foot_m(tree: Tree) -> Floats:
    """At the soil, which two scans agree on better than on where the trunk begins."""
    return np.append(tree.node_m[0, :2], np.nan_to_num(tree.soil_m, nan=tree.node_m[0, 2]))


def _turn_rad(farm: Farm, view: Row) -> float:
    with farm.database.connect() as conn:
        lon, lat, _ = captures.find_captures(conn, [view.capture_id]).pose.iloc[0][0]
    return float(np.arctan2(lat, lon * np.cos(np.radians(view.lat))))
