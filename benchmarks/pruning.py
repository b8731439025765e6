"""Skeletons, light, audit and speed on simulated dormant laser rows, through the shipped network's labels."""

import json
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from benchmarks.pruning_truth import audit_counts, largest_first, limb_errors, true_light_gains
from engine.haenet.model import Model
from engine.haenet.weights import load_model
from engine.names import System
from engine.orchard.segment import segment_scan
from engine.pruning.light import crown_of
from engine.pruning.neighbours import plan_trees
from engine.pruning.plan import plan_tree
from engine.pruning.results import plan_scan
from engine.pruning.rules import Rules
from engine.pruning.survey import survey_scan
from engine.pruning.tree import Tree
from engine.scan.cloud import Scan
from engine.scan.read import read_scan
from engine.simulate.pruned import simulate_pruned
from engine.simulate.row import RowPlan, plant_row
from engine.simulate.truth import Visit, simulate

ROWS = {  # trees in a row, and rows
    System.TALL_SPINDLE: (5, 10),
    System.CENTRAL_LEADER: (3, 4),
    System.FRUITING_WALL: (5, 4),
    System.OPEN_VASE: (2, 3),
    System.UFO: (3, 3),
}
CROWDED = [RowPlan(System.TALL_SPINDLE, 6, dormant=True, tree_gap_m=0.9, foliage=1.5)] * 4
CROWDED += [RowPlan(System.CENTRAL_LEADER, 4, dormant=True, tree_gap_m=1.5, foliage=1.5)] * 2
SETTINGS = {"default rules": {}, "shade rule, one size cut": {"shades_leaves": 1, "most_size_cuts": 1}}
CUT_SHARE = 0.2  # of the limbs, drawn at random


def traced(scan: Scan, model: Model, system: System) -> tuple[list[Tree], float]:
    """The trees, and the CPU seconds that their skeletons took."""
    found = segment_scan(scan, model)
    labels, start = found.labels, time.process_time()
    return survey_scan(scan.xyz_m, labels, found.trees, found.fruit, system).trees, time.process_time() - start


def measure_row(visit: Visit, model: Model) -> pd.DataFrame:
    system, truth = visit.plan.system, simulate(visit)
    trees, seconds = traced(truth.truth.scan, model, system)
    start = time.process_time()
    plans = plan_trees(trees, Rules.of(system))
    for plan in plans:
        plan.summary()
    planned = time.process_time()
    crown_of.cache_clear()
    for plan in plans:
        plan_tree(replace(plan.tree), plan.rules).summary()
    times = {"trees": len(trees), "tree_s": seconds + planned - start, "replan_s": time.process_time() - planned}

    limbs = truth.skeleton[truth.skeleton.order == (2 if system is System.OPEN_VASE else 1)].groupby("limb_id").first()
    limb_ids = limbs.groupby("tree_id").sample(frac=CUT_SHARE, random_state=visit.seed).index.tolist()
    pruned = simulate_pruned(visit, limb_ids, replace(visit, seed=visit.seed + 50, heading_deg=visit.heading_deg + 3))
    shift_m = np.array([0.3, -0.2, 0.1], np.float32)
    later, _ = traced(replace(pruned.truth.scan, xyz_m=pruned.truth.scan.xyz_m + shift_m), model, system)
    pruned.truth.trees[["x", "y", "z"]] += shift_m
    counts = audit_counts(trees, later, [truth, pruned], limb_ids)
    return pd.concat([limb_errors(trees, truth), pd.DataFrame([times | counts])])


def summarise(rows: pd.DataFrame) -> dict[str, float]:
    total = rows.sum()
    return {
        "limbs": total.true,
        "found_%": 100 * total.matched / total.true,
        "invented_%": 100 - 100 * total.matched / total.listed,
        **rows[["trunk_mm", "limb_mm", "angle_deg"]].mean(),
        "cuts": total.cuts,
        "cuts_found_%": 100 * total.cuts_found / total.cuts,
        "false_cuts_%": 100 - 100 * total.cuts_found / total.cuts_listed,
        **(total[["tree_s", "replan_s"]] / total.trees),
    }


def measure_light(model: Model, seed: int) -> pd.DataFrame:
    """Plans are made from bare rows, and judged on the leaves that the simulator then grows on them."""
    rows = []
    for number, planting in enumerate(CROWDED):
        trees, _ = traced(simulate(Visit(planting, seed=seed + number)).truth.scan, model, planting.system)
        leafy = plant_row(np.random.default_rng(seed + number).spawn(2)[0], replace(planting, dormant=False))
        for name, changes in SETTINGS.items():
            plans = plan_trees(trees, Rules.of(planting.system, changes))
            peers = [largest_first(plan) for plan in plans]
            shares = pd.DataFrame([plan.summary() for plan in plans])[
                ["light_gain", "removed_share", "crop_lost_share"]
            ]
            gains = {"true_gain": true_light_gains(plans, leafy), "largest_first_gain": true_light_gains(peers, leafy)}
            rows.append(pd.DataFrame(gains).assign(rules=name, **shares.mean()))
    return 100 * pd.concat(rows).groupby("rules").mean()


def measure_real(folder: Path, model: Model) -> pd.DataFrame:
    expected, rows = json.loads((folder / "expected.json").read_text()), {}
    for kind in ("branches", "dormant"):
        for name, facts in expected[kind].items():
            found = segment_scan(read_scan(folder / kind / f"{name}.laz"), model)
            pruning = plan_scan(found, Rules.of(System.TALL_SPINDLE))
            length_m = pruning.limbs.length_m.sum()
            error = 100 * (length_m / facts.get("total_length_m", np.nan) - 1)
            figures = pruning.trees[["cuts", "removed_share", "sureness"]].iloc[0].to_dict()
            rows[name] = {"trees": len(pruning.trees), "length_m": length_m, "error_%": error, **figures}
    return pd.DataFrame.from_dict(rows, orient="index")


def main(seed: int = 870_000, real_wood: Path | None = None) -> None:
    """Run it on one thread: OMP_NUM_THREADS=1. REAL_WOOD holds expected.json, branches/ and dormant/."""
    model, rows = load_model(device="cpu"), {}
    for case, (system, (trees, count)) in enumerate(ROWS.items()):
        visits = [Visit(RowPlan(system, trees, dormant=True), seed=seed + 100 * case + row) for row in range(count)]
        rows[str(system)] = pd.concat([measure_row(replace(v, heading_deg=v.seed % 7 * 25), model) for v in visits])
    rows["all"] = pd.concat(rows.values())
    tables = [
        pd.DataFrame({name: summarise(table) for name, table in rows.items()}).T,
        measure_light(model, seed + 900),
    ]
    for table in tables + ([measure_real(real_wood, model)] if real_wood else []):
        print(table.to_string(float_format="{:.4g}".format), end="\n\n")


if __name__ == "__main__":
    typer.run(main)
