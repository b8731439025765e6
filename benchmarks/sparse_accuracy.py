"""DFSNet on scenes that it has not seen, and beside the shipped HAE-Net where the choice between them is made."""

import json
from collections.abc import Iterable
from dataclasses import replace
from itertools import product

import typer

from engine.dfsnet.weights import load_sparse_model
from engine.haenet.weights import load_model
from engine.names import Sensor, System
from engine.orchard.inventory import take_inventory
from engine.orchard.networks import CLOSEST_SHARE, suited_network
from engine.orchard.segment import segment_scan
from engine.scan.labelled import LabelledScan
from engine.scan.spacing import point_spacing_m
from engine.simulate.maps import mixed_drive, simulate_map, usual_drive
from engine.simulate.row import RowPlan
from engine.simulate.truth import Visit, simulate
from engine.training.map_metrics import MapTally

TREES = {System.OPEN_VASE: 4, System.CENTRAL_LEADER: 5, System.UFO: 6}


def score(name: str, scans: Iterable[LabelledScan]) -> None:
    model, tally = load_sparse_model(), MapTally()
    for truth in scans:
        tally.add(truth, take_inventory(truth.scan, model))
    print(name, json.dumps(tally.summary()), flush=True)


def compare(name: str, scans: Iterable[LabelledScan]) -> None:
    sparse, dense, tallies = load_sparse_model(), load_model(), (MapTally(), MapTally())
    chosen, spacings_mm, counted = [], [], 0
    for truth in scans:
        tallies[0].add_trees(truth.trees, take_inventory(truth.scan, sparse).trees)
        tallies[1].add_trees(truth.trees, trees := segment_scan(truth.scan, dense).trees)
        chosen.append(suited_network(truth.scan).value)
        spacings_mm.append(round(1000 * point_spacing_m(truth.scan.xyz_m, CLOSEST_SHARE)))
        counted += trees.fruit_count.count()
    print(name, f"nearest points {spacings_mm} mm, chose {chosen}, HAE-Net counted fruit on {counted} trees")
    for network, tally in zip(("DFSNet", "HAE-Net"), tallies, strict=True):
        print(
            " ", network, {key: tally.summary()[key] for key in ("tree_f1", "height_mae_m", "volume_error")}, flush=True
        )


def main(seed: int = 941_000, scenes: int = 20, repeats: int = 1, haenet: bool = True) -> None:
    score("mixed scenes", (simulate_map(mixed_drive(seed + number)) for number in range(scenes)))
    plans = [RowPlan(system, TREES.get(system, 10)) for _, system in product(range(repeats), System)]
    score("mapped rows", (simulate_map(usual_drive(plan, seed + number)) for number, plan in enumerate(plans)))
    visits = [Visit(plan, Sensor.MOBILE_LIDAR, seed + number) for number, plan in enumerate(plans)]
    score("mobile-lidar rows", (simulate(visit).truth for visit in visits))
    if not haenet:
        return
    for mm in (20, 40):
        short = [replace(visit, plan=replace(visit.plan, trees=4), spacing_m=mm / 1000) for visit in visits[:3:2]]
        compare(f"mobile-lidar at {mm} mm", (simulate(visit).truth for visit in short))
    drives = [replace(usual_drive(plan, seed), thinning_m=0.05, rows=1) for plan in plans[:3:2]]
    compare("maps at 5 cm", map(simulate_map, drives))


if __name__ == "__main__":
    typer.run(main)
