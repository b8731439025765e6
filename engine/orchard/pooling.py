"""Count each fruit once, however many of a survey's scans saw it."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints

PLACE = ["east_m", "north_m", "up_m"]
OUT_OF_TRUE_M = 0.2  # between two scans' views of a crown, once its trunk is lined up
SAME_FRUIT = 0.7  # diameters; touching fruit are a whole one apart
LEAST_SHARED = 4  # fruit that must agree on a shift


def pool_fruit(fruit: pd.DataFrame, trunks: pd.DataFrame) -> pd.DataFrame:
    """One row for each real fruit.

    Args:
        fruit: scan, tree, diameter_mm and PLACE, in one frame. Earlier scans' rows are the ones kept.
        trunks: east_m and north_m, indexed by tree. Where scans disagree on a fruit's tree, the nearer has it.
    """
    scans = [scan for _, scan in fruit.groupby("scan", sort=False)]
    pool = scans[0].reset_index(drop=True) if scans else fruit
    for scan in scans[1:]:
        scan, twin = _lined_up(scan, pool)
        ours, theirs = pool.iloc[twin[twin >= 0]], scan[twin >= 0]
        nearer = _reach_m(theirs, trunks) < _reach_m(ours, trunks)
        pool.loc[ours.index[nearer], "tree"] = theirs.tree[nearer].to_numpy()
        pool = pd.concat([pool, scan[twin < 0]], ignore_index=True)
    return pool


def _lined_up(scan: pd.DataFrame, pool: pd.DataFrame) -> tuple[pd.DataFrame, Ints]:
    """The scan with each crown shifted onto the pool's, and each fruit's twin in the pool, or -1."""
    known, xyz_m = KDTree(pool[PLACE].to_numpy()), scan[PLACE].to_numpy(copy=True)
    same_m = SAME_FRUIT * scan.diameter_mm.median() / 1000
    for crown in scan.groupby("tree").indices.values():
        miss_m, near = known.query(xyz_m[crown], k=6, distance_upper_bound=OUT_OF_TRUE_M)
        close = np.isfinite(miss_m)
        xyz_m[crown] += _commonest(known.data[near[close]] - xyz_m[crown][np.nonzero(close)[0]], same_m / 2)
    pairs = KDTree(xyz_m).sparse_distance_matrix(known, same_m, output_type="ndarray")
    twin, taken = np.full(len(scan), -1), set()
    for ours, theirs, _ in np.sort(pairs, order="v").tolist():
        if twin[ours] < 0 and theirs not in taken:
            twin[ours] = theirs
            taken.add(theirs)
    return scan.assign(**dict(zip(PLACE, xyz_m.T, strict=True))), twin


def _commonest(steps_m: Floats, within_m: float) -> Floats:
    """The shift that most pairs agree on; none if too few do."""
    agreeing: list[int] = max(KDTree(steps_m).query_ball_point(steps_m, within_m), key=len, default=[])
    return steps_m[agreeing].mean(axis=0) if len(agreeing) >= LEAST_SHARED else np.zeros(3)


def _reach_m(fruit: pd.DataFrame, trunks: pd.DataFrame) -> Floats:
    return np.linalg.norm(fruit[PLACE[:2]].to_numpy() - trunks.loc[fruit.tree, PLACE[:2]].to_numpy(), axis=1)
