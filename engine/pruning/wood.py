"""Pick out the wood of a row, a plot of trees at a time."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Bools, Floats, Ints, group_means, members
from engine.names import Part
from engine.sparse.keys import cell_keys

PLOT_M = 16.0  # trees are traced together with those that border on their plot
CROWN_M = 3.5  # from a trunk
LITTER_M = 0.22  # above the soil, where only a trunk is wood
LEAST_POINTS = 200
CELL_M, NEIGHBOURS, REACH_M = 0.025, 14, 0.17  # over which a rod shows its direction
ROD = 0.3  # as wide as long, at most
WIRE_DEG, STAKE_DEG = 14, 25  # off the row, and off upright


def plots(xyz_m: Floats, part: Ints, feet_m: Floats, soil_m: Floats) -> Iterator[tuple[Ints, Ints, Ints]]:
    """For each plot: its trees, those and their neighbours, and the rows of all that may be their wood."""
    if not len(feet_m):
        return
    feet = KDTree(feet_m[:, :2])
    rows = np.flatnonzero(np.isin(part, (Part.TRUNK, Part.BRANCH, Part.POLE, Part.OTHER)))
    away_m, nearest = feet.query(xyz_m[rows, :2])
    litter = (xyz_m[rows, 2] < soil_m[nearest] + LITTER_M) & ((part[rows] != Part.TRUNK) | (away_m > 0.2))
    wood = members(np.where(litter | (away_m > 3 * CROWN_M), -1, nearest), len(feet_m))
    plot = np.unique((feet.data - feet.mins) // PLOT_M, axis=0, return_inverse=True)[1]
    for own in members(plot, plot.max() + 1):
        reach_m = min(1.5 * np.median(feet.query(feet.data[own], 2)[0][:, 1]), 2 * CROWN_M)
        near = np.unique(np.concatenate(feet.query_ball_point(feet.data[own], reach_m)))
        points = rows[np.concatenate([wood[tree] for tree in near])]
        if np.isin(part[points], (Part.TRUNK, Part.BRANCH)).sum() >= LEAST_POINTS:
            yield own, near, points


def is_wood(xyz_m: Floats, part: Ints, along_row: Floats, *, uprights: bool) -> Bools:
    """What the network calls wood, and the rods that it calls poles though they run like neither wire nor stake."""
    wood = np.isin(part, (Part.TRUNK, Part.BRANCH))
    cell = np.unique(cell_keys(xyz_m[~wood], CELL_M), return_inverse=True)[1]
    cells_m = group_means(xyz_m[~wood], cell)
    if len(cells_m) < NEIGHBOURS:
        return wood
    distance_m, near = KDTree(cells_m).query(cells_m, NEIGHBOURS)
    close = (distance_m < REACH_M)[..., None]
    offset_m = (
        cells_m[near] - (cells_m[near] * close).sum(axis=1, keepdims=True) / close.sum(axis=1, keepdims=True)
    ) * close
    variances, axes = np.linalg.eigh(offset_m.transpose(0, 2, 1) @ offset_m)
    level = np.abs(axes[:, :2, 2] @ along_row) if np.isfinite(along_row).all() else np.hypot(*axes[:, :2, 2].T)
    wire = level > np.cos(np.radians(WIRE_DEG))
    stake = (np.abs(axes[:, 2, 2]) > np.cos(np.radians(STAKE_DEG))) & (not uprights)
    rod = (variances[:, 1] < ROD**2 * variances[:, 2]) & (close.sum(axis=(1, 2)) >= 5) & ~wire & ~stake
    wood[~wood] = (rod & (rod[near[:, :6]].mean(axis=1) > 0.6))[cell]
    return wood
