"""Small clouds of each tree and of the whole scan, so that no page reads a scan."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from engine.arrays import Floats, Ints, members
from engine.names import Part
from engine.orchard.inventory import Found
from engine.orchard.parcels import Parcel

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


def tree_previews(found: Found, tree_ids: Ints) -> Iterator[tuple[np.ndarray, Floats]]:
    """Each one's points and `fruit_marks`."""
    count, marks = len(found.trees) + 1, fruit_marks(found.fruit)
    owner = found.labels.tree_id.astype(np.min_scalar_type(count))  # Small integers sort in one pass.
    point_rows, fruit_rows = members(owner, count), members(found.fruit.tree_id.fillna(0).to_numpy(int), count)
    return ((_points(found, point_rows[own], TREE_POINTS), marks[fruit_rows[own]]) for own in tree_ids)


def overview(parcel: Parcel) -> np.ndarray:
    """Its share of the whole scan's preview, with little of the ground."""
    shown = parcel.found.labels.part != Part.GROUND
    shown[::4] = True
    rows = np.flatnonzero(shown & parcel.box.holds(parcel.found.scan.xyz_m))
    return _points(parcel.found, rows, SCAN_POINTS // (len(parcel.spool.parcels) if parcel.spool else 1))


def fruit_marks(fruit: pd.DataFrame) -> Floats:
    """(F, 4): x, y, z and diameter, all in metres."""
    return np.column_stack([fruit.x, fruit.y, fruit.z, fruit.diameter_mm / 1000]).astype(np.float32)


def _points(found: Found, rows: Ints, most: int) -> np.ndarray:
    rows = np.random.default_rng(0).choice(rows, min(len(rows), most), replace=False)
    points = np.empty(len(rows), POINT)
    points["xyz_m"] = found.scan.xyz_m[rows]
    points["rgb"] = PART_COLOURS[found.labels.part[rows]] if found.scan.rgb is None else found.scan.rgb[rows]
    return points
