"""What the demo orchard holds, and the queueing of its rows."""

from dataclasses import dataclass

from db import jobs
from db.connect import writing
from engine.names import FruitColour
from scheduler.farm import Farm

SIMULATE_ROW = "simulate_row"


@dataclass(frozen=True)
class DemoBlock:
    rows: int
    trees: int  # planting places in a row
    colour: FruitColour
    fruit_diameter_mm: float
    east_m: float
    north_m: float
    seed: int


DEMO_BLOCKS = {
    "Demo Gala": DemoBlock(6, 23, FruitColour.RED, 73, 358_000, 5_610_000, seed=7_000_000),
    "Demo Granny Smith": DemoBlock(2, 12, FruitColour.GREEN, 78, 358_045, 5_610_000, seed=7_000_100),
}


def queue_demo(farm: Farm) -> None:
    """Queue the rows that are not yet made. They yield to any scan, so each is counted before the next is made."""
    with writing(farm.database) as conn:
        for name, block in DEMO_BLOCKS.items():
            for row in range(1, block.rows + 1):
                title = f"Simulating {name}, row {row}"
                if not jobs.has_key(conn, title):
                    jobs.enqueue(conn, SIMULATE_ROW, title, title, {"block": name, "row": row}, priority=1)
