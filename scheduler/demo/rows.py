"""The demo's simulated rows, which then go the way of any other scan."""

import math
from collections.abc import Callable
from datetime import date
from typing import Any

from sqlalchemy import Connection

from engine.crop.forecast import weight_g
from engine.scan.labelled import LabelledScan
from engine.scan.write import write_labelled
from engine.simulate.row import RowPlan
from engine.simulate.truth import Visit, simulate
from scheduler.demo.plan import DEMO_BLOCKS, HEADING_DEG, TREE_GAP_M, UTM_32N, truth_file
from scheduler.details import Details
from scheduler.disk import scratch
from scheduler.farm import Farm
from scheduler.importing import take_in
from scheduler.scans.intake import Receipt


def simulate_row(farm: Farm, request: dict[str, Any], report: Callable[[float], None]) -> Callable[[Connection], None]:
    """A year ago, a few more trees stood, and the rows were scanned from one side."""
    block, row, ago = DEMO_BLOCKS[request["block"]], request["row"], request["ago"]
    plan = RowPlan(
        trees=block.trees,
        colour=block.colour,
        fruit_diameter_mm=block.fruit_diameter_mm + 3 * math.sin(row),
        tree_gap_m=TREE_GAP_M,
        season=ago,
        felled=(3 * row,) * (row % 3 == 2 and not ago),
    )
    origin_m, year = (*block.place_m(0, row), 180.0), request["year"] - ago
    place: dict[str, Any] = {"heading_deg": HEADING_DEG, "origin_m": origin_m, "epsg": UTM_32N}
    truth = simulate(Visit(plan, seed=block.seed + row, spacing_m=0.006, side=ago, **place)).truth
    report(0.7)
    fruit_g = truth.fruit.groupby("tree_id").diameter_mm.agg(lambda each_mm: weight_g(each_mm).sum())
    trees = truth.trees.assign(east_m=truth.trees.x + origin_m[0], north_m=truth.trees.y + origin_m[1])
    (kept := truth_file(farm, request["block"], year, row)).parent.mkdir(exist_ok=True)
    trees.assign(fruit_g=trees.tree_id.map(fruit_g)).to_csv(kept)
    name = f"simulated-{block.colour}-row-{row}-{year}.laz"
    give_scan(farm, truth, Details(name, request["block"], date(year, 8, 20)))
    return lambda conn: None


def give_scan(farm: Farm, truth: LabelledScan, details: Details) -> Receipt:
    with scratch(farm.folder, "simulated") as own:
        write_labelled(path := own / details.name, truth.scan, truth.labels)
        with path.open("rb") as file:
            return take_in(farm, file, details)
