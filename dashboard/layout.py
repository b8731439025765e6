"""Where each tree is drawn."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

METRES_PER_DEGREE = 111_320
STRIP_GAP_M = 3.0


def lay_out(trees: pd.DataFrame) -> pd.DataFrame:
    """Add `map_lon`, `map_lat` and `radius_m`.

    Scans with no place on Earth may all start at zero, so each gets a strip of its own, south of the placed trees.
    """
    placed = trees.lon.notna()
    lon, lat = (trees.lon.min(), trees.lat.min()) if placed.any() else (0.0, 0.0)
    east_per_degree_m = METRES_PER_DEGREE * np.cos(np.radians(lat))
    scans = trees[~placed].groupby("scan_id")
    depth_m = scans.north_m.max() - scans.north_m.min() + STRIP_GAP_M
    bottom_m = -depth_m.cumsum() - 2 * STRIP_GAP_M * placed.any()
    loose_east_m = trees.east_m - scans.east_m.transform("min")
    loose_north_m = trees.north_m - scans.north_m.transform("min") + trees.scan_id.map(bottom_m)
    map_lon = trees.lon.fillna(lon + loose_east_m / east_per_degree_m)
    map_lat = trees.lat.fillna(lat + loose_north_m / METRES_PER_DEGREE)

    plan_m = np.column_stack([map_lon * east_per_degree_m, map_lat * METRES_PER_DEGREE]).astype(float)
    gap_m = np.median(KDTree(plan_m).query(plan_m, k=2)[0][:, 1]) if len(trees) > 1 else 1.0
    return trees.assign(map_lon=map_lon, map_lat=map_lat, radius_m=np.clip(0.47 * gap_m, 0.2, 1.5))
