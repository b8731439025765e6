"""The demo's simulated rows, which then go the way of any other scan."""

import math
from collections.abc import Callable
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import Connection

from engine.scan.write import write_labelled
from engine.simulate.row import RowPlan
from engine.simulate.truth import Visit, simulate
from scheduler.demo.plan import DEMO_BLOCKS, HEADING_DEG, TREE_GAP_M, UTM_32N
from scheduler.details import Details
from scheduler.farm import Farm
from scheduler.importing import take_in


def simulate_row(farm: Farm, request: dict[str, Any], report: Callable[[float], None]) -> Callable[[Connection], None]:
    block, row = DEMO_BLOCKS[request["block"]], request["row"]
    plan = RowPlan(
        trees=block.trees,
        colour=block.colour,
        fruit_diameter_mm=block.fruit_diameter_mm + 3 * math.sin(row),
        tree_gap_m=TREE_GAP_M,
    )
    origin_m = (*block.place_m(0, row), 180.0)
    truth = simulate(
        Visit(plan, seed=block.seed + row, spacing_m=0.006, heading_deg=HEADING_DEG, origin_m=origin_m, epsg=UTM_32N)
    ).truth
    report(0.7)
    with TemporaryDirectory(dir=farm.folder) as scratch:
        path = Path(scratch) / f"simulated-{block.colour}-row-{row}.laz"
        write_labelled(path, truth.scan, truth.labels)
        with path.open("rb") as file:
            take_in(farm, file, Details(path.name, request["block"], date(request["year"], 8, 20)))
    return lambda conn: None
