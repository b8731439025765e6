"""Each tree's figures, and the reasons to doubt them."""

import numpy as np
import pandas as pd

from engine.arrays import Ints, members
from engine.haenet.prediction import Prediction
from engine.names import WHY_UNCOUNTED, Flag
from engine.orchard.countable import crown_views, reasons_not_to_count
from engine.orchard.crowns import CROWN_PARTS
from engine.orchard.fruit import Crop
from engine.orchard.ground import Ground
from engine.orchard.trees import Stand
from engine.orchard.trunks import trunk_diameter_mm
from engine.scan.cloud import Scan


def measure_trees(scan: Scan, prediction: Prediction, stand: Stand, crop: Crop, ground: Ground) -> pd.DataFrame:
    """One row a tree; x, y and z are in local metres."""
    count = len(stand.place_m)
    in_crown = np.flatnonzero(np.isin(prediction.part[prediction.sample], CROWN_PARTS))
    owner = stand.crowns.owners(scan.xyz_m[prediction.sample[in_crown]])
    crowns: list[Ints] = [in_crown[own] for own in members(owner, count)]
    views = crown_views(scan, prediction, crowns, stand)
    soil_m = ground.height_m(stand.place_m)
    doubts = pd.DataFrame({Flag.NO_TRUNK: ~stand.has_trunk, Flag.NO_GROUND: np.isnan(soil_m)})
    doubts = doubts.join(reasons_not_to_count(views, stand, crop))

    z_m = [scan.xyz_m[prediction.sample[crown], 2] for crown in crowns]
    low_m, top_m = np.reshape([np.quantile(z, [0.001, 0.999]) if len(z) else (0, np.nan) for z in z_m], (-1, 2)).T
    base_m = np.where(np.isnan(soil_m), low_m, soil_m)
    trunks = zip(members(stand.of_vote, count), np.where(doubts[Flag.TOO_SPARSE], np.nan, soil_m), strict=True)
    fruit_count = pd.Series(np.bincount(stand.of_fruit + 1, minlength=count + 1)[1:], dtype="Int64")
    return pd.DataFrame(
        {
            "tree_id": np.arange(1, count + 1),
            **dict(zip("xyz", (*stand.place_m.T.astype(float), base_m), strict=True)),
            "height_m": (top_m - base_m).round(2),
            "trunk_diameter_mm": np.round([trunk_diameter_mm(prediction.votes.xyz_m[own], z) for own, z in trunks], 1),
            "fruit_count": fruit_count.mask(doubts[list(WHY_UNCOUNTED)].any(axis=1)),
            "flags": pd.Series([" ".join(doubts.columns[raised]) for raised in doubts.to_numpy(bool)], dtype="str"),
            "seen_m2": views.seen_m2.round(2),
            "cover": views.cover.round(2),
        }
    )
