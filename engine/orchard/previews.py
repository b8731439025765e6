"""Small clouds of each tree and of the whole scan, so that no page reads a scan."""

import numpy as np

from engine.arrays import Floats, Ints, members
from engine.names import Part
from engine.orchard.inventory import Found

TREE_POINTS, SCAN_POINTS = 40_000, 90_000
POINT = np.dtype([("xyz_m", "f4", 3), ("rgb", "u1", 3)])
PART_COLOURS = np.array(  # for scans with no colour of their own, in the order of `Part`
    [
        (170, 170, 170),
        (150, 135, 105),
        (85, 135, 75),
        (205, 70, 50),
        (105, 80, 60),
        (150, 150, 160),
        (125, 100, 75),
        (60, 60, 70),
        (220, 60, 160),
        (240, 170, 30),
    ]
)


def make_previews(found: Found) -> dict[str, np.ndarray]:
    """Arrays `points_N` (POINT) and `fruit_N` (x, y, z, diameter, all in metres) for tree N; 0 is the whole scan."""
    rng, labels, fruit = np.random.default_rng(0), found.labels, found.fruit
    fruit_m = np.column_stack([fruit.x, fruit.y, fruit.z, fruit.diameter_mm / 1000]).astype(np.float32)
    count = len(found.trees) + 1
    point_rows, fruit_rows = members(labels.tree_id, count), members(fruit.tree_id.fillna(0).to_numpy(int), count)
    point_rows[0] = np.flatnonzero((labels.part != Part.GROUND) | (np.arange(len(labels.part)) % 4 == 0))
    fruit_rows[0] = np.arange(len(fruit))
    previews: dict[str, Floats] = {}
    for number, rows in enumerate(point_rows):
        shown = rng.choice(rows, min(len(rows), TREE_POINTS if number else SCAN_POINTS), replace=False)
        previews[f"points_{number}"], previews[f"fruit_{number}"] = _points(found, shown), fruit_m[fruit_rows[number]]
    return previews


def _points(found: Found, rows: Ints) -> np.ndarray:
    points = np.empty(len(rows), POINT)
    points["xyz_m"] = found.scan.xyz_m[rows]
    points["rgb"] = PART_COLOURS[found.labels.part[rows]] if found.scan.rgb is None else found.scan.rgb[rows]
    return points
