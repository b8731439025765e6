"""What the demo orchard holds, and the queueing of its rows."""

import math
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from db import jobs
from db.connect import writing
from engine.names import FruitColour
from engine.orchard.poses import apply, turn
from scheduler.farm import Farm

SIMULATE_ROW, SIMULATE_RECORDS, SIMULATE_SENSORS = "simulate_row", "simulate_records", "simulate_sensors"
SIMULATE_WINTER = "simulate_winter"
UTM_32N = 32632
HEADING_DEG, TREE_GAP_M, ROW_GAP_M = 12.0, 1.15, 3.4


@dataclass(frozen=True)
class DemoBlock:
    rows: int
    trees: int  # planting places in a row
    colour: FruitColour
    fruit_diameter_mm: float
    east_m: float
    north_m: float
    seed: int

    def place_m(self, along_m: float, rows: float) -> tuple[float, float]:
        """On the map, from the block's corner."""
        east_m, north_m = apply(
            turn(math.radians(HEADING_DEG), (0, 0), (self.east_m, self.north_m)), (along_m, rows * ROW_GAP_M)
        )
        return east_m, north_m


DEMO_BLOCKS = {
    "Demo Gala": DemoBlock(6, 23, FruitColour.RED, 73, 358_000, 5_610_000, seed=7_000_000),
    "Demo Granny Smith": DemoBlock(2, 12, FruitColour.GREEN, 78, 358_034, 5_610_000, seed=7_000_100),
}
WINTER, WINTER_BLOCK = "Demo Winter", DemoBlock(3, 6, FruitColour.RED, 73, 358_034, 5_610_016, seed=7_000_200)


def truth_file(farm: Farm, block: str, year: int, row: int | str) -> Path:
    """What the simulator put on a row's trees: east_m, north_m, fruit_count and fruit_g, all of its fruit together."""
    return farm.folder / "simulated" / f"{block}-{year}-{row}.csv"


def queue_demo(farm: Farm) -> None:
    """Queue what is not yet made. It yields to any scan, so each row is counted before the next is made."""
    today = date.today()
    year = {"year": today.year - (today.month < 10)}  # the last whole season
    work: list[tuple[str, str, dict[str, object]]] = [
        (
            SIMULATE_ROW,
            f"Simulating {name}, row {row}{', a year before' * ago}",
            {"block": name, "row": row, "ago": ago},
        )
        for ago in (0, 1)
        for name, block in DEMO_BLOCKS.items()
        for row in range(1, block.rows + 1)
    ]
    work.append((SIMULATE_RECORDS, "Simulating the farm's other records", {}))
    work.append((SIMULATE_SENSORS, "Simulating prunings and their sensors", {}))
    work.append((SIMULATE_WINTER, "Simulating a winter's pruning", {}))
    with writing(farm.database) as conn:
        for kind, title, request in work:
            if not jobs.has_key(conn, title):
                jobs.enqueue(conn, kind, title, title, request | year, priority=1)
