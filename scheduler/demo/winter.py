"""The demo's dormant block: scanned, planned, pruned by two crews and scanned again. Its last row is still to do."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from db import audits
from engine.names import System
from engine.orchard.sightings import plan_origin_m
from engine.pruning.lines import points_at
from engine.scan.labelled import XYZ
from engine.simulate.pruned import simulate_pruned
from engine.simulate.row import RowPlan
from engine.simulate.truth import Simulation, Visit, simulate
from scheduler.demo.plan import HEADING_DEG, TREE_GAP_M, UTM_32N, WINTER, WINTER_BLOCK
from scheduler.demo.records import give
from scheduler.demo.rows import give_scan
from scheduler.details import Details
from scheduler.farm import Farm
from scheduler.orchard.blocks import named_block
from scheduler.plans import files
from scheduler.plans.giving import give_plans, mark_done
from scheduler.plans.listing import cuts_of, planned_trees
from scheduler.plans.rules import save_rules
from scheduler.worker import plan_now, see_through

CREWS = {1: ("Home crew", 1.0, 0.0), 2: ("Contract crew", 0.4, 0.08)}  # shares cut: of the plan, and of other limbs
ALONG_M = np.array([0.0, 0.1, 0.2, 0.3])


def simulate_winter(
    farm: Farm, request: dict[str, Any], report: Callable[[float], None]
) -> Callable[[Connection], None]:
    scanned, given, pruned, checked = (date(request["year"], 2, day) for day in (2, 5, 10, 16))
    give(farm, "simulated-winter.csv", f"block,system,timezone\n{WINTER},{System.TALL_SPINDLE},Europe/Berlin")
    give(farm, "simulated-winter-season.csv", f"block,year,full_bloom\n{WINTER},{scanned.year},{scanned.year}-04-24")
    with farm.database.connect() as conn:
        block_id = named_block(conn, WINTER)
        done = audits.handouts(conn, block_id=block_id).crew.tolist()
    save_rules(farm, block_id, {"in_alley": None})  # The simulator takes whole limbs only.
    visits = {row: _visit(row) for row in range(1, WINTER_BLOCK.rows + 1)}
    bare = {row: simulate(visit) for row, visit in visits.items()}
    for row, simulation in bare.items():
        _import(farm, simulation, f"simulated-winter-row-{row}.laz", scanned)
    plan_now(farm, lambda share: report(0.3 + 0.2 * share), only="winter")
    for row, (crew, follows, strays) in CREWS.items():
        with farm.database.connect() as conn:
            planned = planned_trees(conn, block_id, scanned).loc[lambda trees, name=str(row): trees.row == name]
            cuts = cuts_of(conn, planned)
        if crew not in done:  # It is, if this job was cut off and has begun again.
            mark_done(farm, give_plans(farm, block_id, crew, given, [str(row)], scanned), pruned)
        rng, wood = np.random.default_rng(row), bare[row].skeleton
        wanted, others = true_limbs(farm, bare[row], planned, cuts), wood.limb_id[wood.order == 1].unique()
        cut = [*wanted[rng.random(len(wanted)) < follows], *others[rng.random(len(others)) < strays]]
        after = simulate_pruned(visits[row], cut, replace(visits[row], seed=visits[row].seed + 50))
        _import(farm, after, f"simulated-winter-row-{row}-pruned.laz", checked)
        report(0.5 + 0.5 * row / len(CREWS))
    return lambda conn: None


def _visit(row: int) -> Visit:
    plan = RowPlan(trees=WINTER_BLOCK.trees, dormant=True, tree_gap_m=TREE_GAP_M)
    origin_m = (*WINTER_BLOCK.place_m(0, row), 180.0)
    place: dict[str, Any] = {"heading_deg": HEADING_DEG, "origin_m": origin_m, "epsg": UTM_32N}
    return Visit(plan, seed=WINTER_BLOCK.seed + row, spacing_m=0.006, **place)


def _import(farm: Farm, simulation: Simulation, name: str, day: date) -> None:
    receipt = give_scan(farm, simulation.truth, Details(name, WINTER, day))
    if receipt.job_id:
        see_through(farm, receipt.job_id, lambda share: None)


def true_limbs(farm: Farm, simulation: Simulation, planned: pd.DataFrame, cuts: pd.DataFrame) -> np.ndarray:
    """The simulator's own id for each limb that is to be cut: the nearest that is as much a limb of the trunk."""
    wood, found = simulation.skeleton.query("order > 0").groupby("limb_id"), []
    true_m = np.array([points_at(nodes[XYZ].to_numpy(), ALONG_M) for _, nodes in wood])
    true_m += plan_origin_m(simulation.truth.scan.frame)
    for name, limb_id in zip(planned.skeleton[cuts.tree_id], cuts.limb_id, strict=True):
        tree, frame = files.load_skeleton(farm, name), files.frame_of(farm, files.folder_of(name))
        line_m = points_at(tree.polylines()[limb_id - tree.first_limb_id], ALONG_M) + plan_origin_m(frame)
        unlike = (wood.order.first().to_numpy() == 1) != (tree.order[limb_id - tree.first_limb_id] == 1)
        found.append((np.linalg.norm(true_m - line_m, axis=2).sum(axis=1) + unlike).argmin())
    return np.array(list(wood.groups))[found]
