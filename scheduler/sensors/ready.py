"""What the sensors now in place could score, if a block or a tree were pruned."""

from collections import defaultdict
from datetime import date
from functools import cache

import pandas as pd

from db.frames import records
from engine.scoring.readiness import readiness
from scheduler.scores.serving import SHARED
from scheduler.sensors.placements import in_place

COLUMNS = ["block_id", "tree", "sensors", "ready"]


def readiness_table(block_ids: pd.Index, channels: pd.DataFrame, placed: pd.DataFrame, day: date) -> pd.DataFrame:
    """A row for each block, with no `tree`, and for each tree with sensors of its own. `ready` is a Readiness."""
    reported = defaultdict(list)
    for sensor_id, quantity in zip(channels.sensor_id, channels.quantity, strict=True):
        reported[sensor_id].append(quantity)
    Kit = list[tuple[str, tuple[str, ...]]]
    shared: dict[int, Kit] = defaultdict(list)
    own: dict[tuple[int, str | None], Kit] = {(block_id, None): [] for block_id in block_ids}
    for row in records(in_place(placed, day)):
        block_id, sensor = row["block_id"], (row["role"], tuple(reported[row["sensor_id"]]))
        if row["role"] in SHARED:
            shared[block_id].append(sensor)
        else:
            for tree in {None, row["tree"]}:  # A block that has too few of its own draws on its trees'.
                own.setdefault((block_id, tree), []).append(sensor)
    judge = cache(readiness)  # Most trees are fitted out alike.
    rows = [
        (*key, len(kit) + len(shared[key[0]]), judge(tuple(sorted(kit + shared[key[0]])))) for key, kit in own.items()
    ]
    return pd.DataFrame(rows, columns=COLUMNS).sort_values("block_id", kind="stable", ignore_index=True)
