"""Where each tree is drawn."""

import numpy as np
import pandas as pd

from engine.arrays import Floats
from engine.orchard.poses import apply, flatten, to_degrees

APART_M, ROW_GAP_M, TREE_GAP_M = 8.0, 3.5, 1.2
LOOSE_ROW_TREES = 40


def lay_out(trees: pd.DataFrame, blocks: pd.DataFrame) -> pd.DataFrame:
    """Add `map_lon` and `map_lat` to trees in walking order.

    Those with no place on Earth are set out below the rest: to scale if they were scanned, or else by their numbers.
    """
    lon_lat = trees[["lon", "lat"]].to_numpy(copy=True)
    placed = ~np.isnan(lon_lat[:, 0]) & ~trees.floating.to_numpy()
    fixed = lon_lat[placed] if placed.any() else blocks[["lon", "lat"]].dropna().to_numpy()
    corner, top_m = to_degrees(fixed.min(axis=0) if len(fixed) else (0, 0)), -APART_M * placed.any()
    loose = trees.reset_index()[~placed]
    for (_, floating), group in loose.groupby(["block_id", "floating"]):
        plan_m = flatten(group[["lon", "lat"]]) if floating else _by_numbers(group)
        plan_m += (-plan_m[:, 0].min(), top_m - plan_m[:, 1].max())
        lon_lat[group.index], top_m = apply(corner, plan_m), plan_m[:, 1].min() - APART_M
    return trees.assign(map_lon=lon_lat[:, 0], map_lat=lon_lat[:, 1])


def _by_numbers(trees: pd.DataFrame) -> Floats:
    row, position = pd.factorize(trees.row)[0], trees.position.to_numpy(float, na_value=np.nan)
    unnumbered = row < 0
    more, position[unnumbered] = np.divmod(np.arange(unnumbered.sum()), LOOSE_ROW_TREES)
    row[unnumbered] = row.max() + 1 + more
    return np.column_stack([position * TREE_GAP_M, row * ROW_GAP_M])


def mark_radius_m(trees: pd.DataFrame) -> float:
    """So that neighbours in a row nearly touch."""
    steps_m = np.linalg.norm(np.diff(flatten(trees[["map_lon", "map_lat"]].head(500)), axis=0), axis=1)
    return float(np.clip(0.47 * np.median(steps_m), 0.2, 1.5)) if len(steps_m) else 0.5
