"""Each tree's figures, and the reasons to doubt them."""

import numpy as np
import pandas as pd

from engine.arrays import Floats, Ints, members
from engine.haenet.predict import Prediction, Votes
from engine.names import Flag, Part
from engine.orchard.clusters import nearest
from engine.orchard.ground import Ground
from engine.orchard.spheres import fit_spheres
from engine.orchard.trees import Stand
from engine.scan.cloud import Scan
from engine.sparse.keys import first_in_each_cell

CROWN_PARTS = (Part.LEAF, Part.FRUIT, Part.TRUNK, Part.BRANCH)
CROWN_REACH_M = 2.6
CALLIPER_HEIGHT_M = 0.4  # 30 cm above a graft union that is 10 cm above the soil
LEAST_DENSITY = 5  # voxels in a 4 cm cube, about one point every 15 mm; below it fruit cannot be told from leaves
DORMANT_LEAF_SHARE = 0.3
COLUMNS = ["tree_id", "x", "y", "z", "height_m", "trunk_diameter_mm", "fruit_count", "flags"]


def crown_owners(xyz_m: Floats, votes: Votes, stand: Stand) -> Ints:
    """The tree whose trunk is nearest to each point, seen from above; -1 if none is near."""
    owned = np.flatnonzero(stand.of_vote >= 0)
    owned = owned[first_in_each_cell(votes.xyz_m[owned] * np.array([1, 1, 0]), 0.1)]
    tree = np.concatenate([stand.of_vote[owned], np.arange(len(stand.place_m)), [-1]])
    return tree[nearest(xyz_m[:, :2], np.vstack([votes.xyz_m[owned, :2], stand.place_m]), CROWN_REACH_M)]


def is_too_sparse(density: Ints) -> bool:
    return not len(density) or bool(np.median(density) < LEAST_DENSITY)


def measure_trees(scan: Scan, prediction: Prediction, stand: Stand, ground: Ground) -> pd.DataFrame:
    """One row a tree, with COLUMNS; x, y and z are in local metres."""
    count, votes = len(stand.place_m), prediction.votes
    in_crown = np.isin(prediction.part[prediction.sample], CROWN_PARTS)
    sample, density = prediction.sample[in_crown], prediction.density[in_crown]
    crowns = members(crown_owners(scan.xyz_m[sample], votes, stand), count)
    fruit_counts = np.bincount(stand.of_fruit + 1, minlength=count + 1)[1:]
    soil_m = ground.height_m(stand.place_m)
    rows = []
    for tree, (crown, trunk) in enumerate(zip(crowns, members(stand.of_vote, count), strict=True)):
        z_m = scan.xyz_m[sample[crown], 2]
        low_m, top_m = np.quantile(z_m, [0.001, 0.999]) if len(crown) else (0.0, np.nan)
        leaves = (prediction.part[sample[crown]] == Part.LEAF).sum()
        doubts = {
            Flag.NO_TRUNK: not stand.has_trunk[tree],
            Flag.NO_GROUND: np.isnan(soil_m[tree]),
            Flag.TOO_SPARSE: is_too_sparse(density[crown]),
            Flag.DORMANT: leaves < DORMANT_LEAF_SHARE * len(crown) and fruit_counts[tree] < 3,
        }
        base_m = low_m if doubts[Flag.NO_GROUND] else soil_m[tree]
        diameter_mm = np.nan if doubts[Flag.TOO_SPARSE] else _trunk_diameter_mm(votes, trunk, soil_m[tree])
        fruit_count = None if doubts[Flag.TOO_SPARSE] or doubts[Flag.DORMANT] else fruit_counts[tree]
        flags = " ".join(flag for flag, raised in doubts.items() if raised)
        rows.append((tree + 1, *stand.place_m[tree], base_m, top_m - base_m, diameter_mm, fruit_count, flags))
    kinds = dict.fromkeys(COLUMNS, "float64") | {"tree_id": "int64", "fruit_count": "Int64", "flags": "str"}
    return pd.DataFrame(rows, columns=COLUMNS).astype(kinds).round({"height_m": 2, "trunk_diameter_mm": 1})


def _trunk_diameter_mm(votes: Votes, trunk: Ints, soil_m: float) -> float:
    """A circle fitted across the trunk at calliper height; NaN if that stretch is not in view."""
    band = trunk[np.abs(votes.xyz_m[trunk, 2] - soil_m - CALLIPER_HEIGHT_M) < 0.1]
    if len(band) < 30:
        return np.nan
    axis_m = votes.centre_m[band]
    middle_m = np.median(axis_m, axis=0)
    across = np.linalg.svd(axis_m - middle_m, full_matrices=False)[2][1:]  # Trunks lean, and cordons bend.
    _, radius_m = fit_spheres((votes.xyz_m[band] - middle_m) @ across.T, np.zeros(len(band), int), np.zeros((1, 2)))
    return 2000 * float(radius_m[0])
