"""Simulated blocks, scanned from one side and counted row by row, with each tree's true count."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.lasting import ORIGIN_M, PLACE, counted
from engine.names import FruitColour, Sensor
from engine.scan.cloud import Scan
from engine.simulate.row import RowPlan
from engine.simulate.truth import Visit, simulate
from scheduler.farm import Farm
from scheduler.scans.counting import Findings

ROW_TREES, TREE_GAP_M, ROW_GAP_M = 20, 1.1, 3.5


@dataclass(frozen=True)
class Block:
    rows: int
    colour: FruitColour
    sensor: Sensor
    seed: int


BLOCKS = {
    "Laser, red": Block(20, FruitColour.RED, Sensor.LASER, 960_000),
    "Laser, green": Block(8, FruitColour.GREEN, Sensor.LASER, 960_100),
    "Phone, red": Block(8, FruitColour.RED, Sensor.PHONE, 960_200),
}


def counted_rows(folder: Path, block: Block) -> dict[str, tuple[Findings, pd.DataFrame]]:
    """Each row has its own crop, leafiness and daylight, so rows differ more than a real block's do."""

    def scan_of(row: int) -> tuple[Scan, pd.DataFrame]:
        plan = RowPlan(trees=ROW_TREES, colour=block.colour, fruit_diameter_mm=70, tree_gap_m=TREE_GAP_M)
        place: dict[str, Any] = PLACE | {"origin_m": tuple(np.add(ORIGIN_M, (0, row * ROW_GAP_M, 0)))}
        truth = simulate(Visit(plan, block.sensor, block.seed + row, side=1, **place)).truth
        return truth.scan, truth.trees.assign(y=truth.trees.y + row * ROW_GAP_M)

    names = {f"row-{block.seed + row}": row for row in range(block.rows)}
    return {name: counted(Farm(folder), name, lambda row=row: scan_of(row)) for name, row in names.items()}
