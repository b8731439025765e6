"""Count each fruit once, however many of a survey's scans saw it."""

from collections import defaultdict
from itertools import product

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints

PLACE = ["east_m", "north_m", "up_m"]
OUT_OF_TRUE_M = 0.2  # between two scans' views of a crown, once its trunk is lined up
SAME_FRUIT = 0.7  # diameters; touching fruit are a whole one apart
LEAST_SHARED = 4  # fruit that must agree on a shift
SQUARE_M = 1.0


def pool_fruit(fruit: pd.DataFrame, trunks: pd.DataFrame) -> pd.DataFrame:
    """One row for each real fruit.

    Args:
        fruit: scan, tree, diameter_mm and PLACE, in one frame. Earlier scans' rows are the ones kept.
        trunks: east_m and north_m, indexed by tree. Where scans disagree on a fruit's tree, the nearer has it.
    """
    xyz_m, tree, kept = fruit[PLACE].to_numpy(copy=True), fruit.tree.to_numpy(copy=True), np.ones(len(fruit), bool)
    diameter_m, trunks = fruit.diameter_mm.to_numpy() / 1000, trunks[PLACE[:2]]
    earlier: dict[tuple[int, int], list[Ints]] = defaultdict(
        list
    )  # by square, so that a scan meets only its neighbours
    for scan in sorted(fruit.groupby("scan").indices.values(), key=lambda rows: rows[0]):
        squares = pd.DataFrame((xyz_m[scan, :2] // SQUARE_M).astype(int)).groupby([0, 1]).indices
        around = {(x + east, y + north) for x, y in squares for east, north in product((-1, 0, 1), repeat=2)}
        if near := [rows for square in around & earlier.keys() for rows in earlier[square]]:
            pool = np.sort(np.concatenate(near))
            same_m = SAME_FRUIT * float(np.nanmedian(diameter_m[scan]))
            xyz_m[scan], twin = _lined_up(xyz_m[scan], tree[scan], KDTree(xyz_m[pool]), same_m)
            ours, theirs = pool[twin[twin >= 0]], scan[twin >= 0]
            reach_m = [
                np.linalg.norm(xyz_m[rows, :2] - trunks.loc[tree[rows]].to_numpy(), axis=1) for rows in (ours, theirs)
            ]
            tree[ours], kept[theirs] = np.where(reach_m[1] < reach_m[0], tree[theirs], tree[ours]), False
        for square, rows in squares.items():
            earlier[square].append(scan[rows][kept[scan[rows]]])
    return fruit.assign(tree=tree)[kept]


def _lined_up(xyz_m: Floats, tree: Ints, known: KDTree, same_m: float) -> tuple[Floats, Ints]:
    """A scan's fruit with each crown shifted onto the known fruit, and each one's twin among those, or -1."""
    for crown in pd.Series(tree).groupby(tree).indices.values():
        miss_m, near = known.query(xyz_m[crown], k=6, distance_upper_bound=OUT_OF_TRUE_M)
        if (close := np.isfinite(miss_m)).sum() >= LEAST_SHARED:
            xyz_m[crown] += _commonest(known.data[near[close]] - xyz_m[crown][np.nonzero(close)[0]], same_m / 2)
    pairs = KDTree(xyz_m).sparse_distance_matrix(known, same_m, output_type="ndarray")
    twin, taken = np.full(len(xyz_m), -1), set()
    for ours, theirs, _ in np.sort(pairs, order="v").tolist():
        if twin[ours] < 0 and theirs not in taken:
            twin[ours] = theirs
            taken.add(theirs)
    return xyz_m, twin


def _commonest(steps_m: Floats, within_m: float) -> Floats:
    """The shift that most pairs agree on; none if too few do."""
    agreeing: list[int] = max(KDTree(steps_m).query_ball_point(steps_m, within_m), key=len, default=[])
    return steps_m[agreeing].mean(axis=0) if len(agreeing) >= LEAST_SHARED else np.zeros(3)
