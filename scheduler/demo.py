"""The demo orchard: simulated rows, which then go the way of any other scan."""

import math
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import Connection

from engine.scan.write import write_labelled
from engine.simulate.row import RowPlan
from engine.simulate.truth import Visit, simulate
from scheduler.demo_plan import DEMO_BLOCKS
from scheduler.details import Details
from scheduler.farm import Farm
from scheduler.importing import take_in

UTM_32N = 32632
HEADING_DEG, TREE_GAP_M, ROW_GAP_M = 12.0, 1.15, 3.4


def simulate_row(farm: Farm, request: dict[str, Any], report: Callable[[float], None]) -> Callable[[Connection], None]:
    block, row = DEMO_BLOCKS[request["block"]], request["row"]
    plan = RowPlan(
        trees=block.trees,
        colour=block.colour,
        fruit_diameter_mm=block.fruit_diameter_mm + 3 * math.sin(row),
        tree_gap_m=TREE_GAP_M,
    )
    across_m, heading = -row * ROW_GAP_M, math.radians(HEADING_DEG)
    origin_m = (block.east_m - across_m * math.sin(heading), block.north_m + across_m * math.cos(heading), 180.0)
    truth = simulate(
        Visit(plan, seed=block.seed + row, spacing_m=0.006, heading_deg=HEADING_DEG, origin_m=origin_m, epsg=UTM_32N)
    ).truth
    report(0.7)
    with TemporaryDirectory(dir=farm.folder) as scratch:
        path = Path(scratch) / f"simulated-{block.colour}-row-{row}.laz"
        write_labelled(path, truth.scan, truth.labels)
        with path.open("rb") as file:
            take_in(farm, file, Details(path.name, request["block"]))
    return lambda conn: None
