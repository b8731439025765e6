"""Each tree's figures, and the reasons to doubt them."""

import numpy as np
import pandas as pd

from engine.arrays import Ints, members
from engine.haenet.predict import Prediction
from engine.names import Flag, Part
from engine.orchard.crowns import CROWN_PARTS
from engine.orchard.ground import Ground
from engine.orchard.trees import Stand
from engine.orchard.trunks import trunk_diameter_mm
from engine.scan.cloud import Scan

LEAST_DENSITY = 5  # voxels in a 4 cm cube, about one point every 15 mm; below it fruit cannot be told from leaves
DORMANT_LEAF_SHARE = 0.3
COLUMNS = ["tree_id", "x", "y", "z", "height_m", "trunk_diameter_mm", "fruit_count", "flags"]


def is_too_sparse(density: Ints) -> bool:
    return not len(density) or bool(np.median(density) < LEAST_DENSITY)


def measure_trees(scan: Scan, prediction: Prediction, stand: Stand, ground: Ground) -> pd.DataFrame:
    """One row a tree, with COLUMNS; x, y and z are in local metres."""
    count, votes = len(stand.place_m), prediction.votes
    in_crown = np.isin(prediction.part[prediction.sample], CROWN_PARTS)
    sample, density = prediction.sample[in_crown], prediction.density[in_crown]
    crowns = members(stand.crowns.owners(scan.xyz_m[sample]), count)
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
        diameter_mm = np.nan if doubts[Flag.TOO_SPARSE] else trunk_diameter_mm(votes.xyz_m[trunk], soil_m[tree])
        fruit_count = None if doubts[Flag.TOO_SPARSE] or doubts[Flag.DORMANT] else fruit_counts[tree]
        flags = " ".join(flag for flag, raised in doubts.items() if raised)
        rows.append((tree + 1, *stand.place_m[tree], base_m, top_m - base_m, diameter_mm, fruit_count, flags))
    kinds = dict.fromkeys(COLUMNS, "float64") | {"tree_id": "int64", "fruit_count": "Int64", "flags": "str"}
    return pd.DataFrame(rows, columns=COLUMNS).astype(kinds).round({"height_m": 2, "trunk_diameter_mm": 1})
