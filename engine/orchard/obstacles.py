"""What stands in the alleys."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints, group_means
from engine.names import Part, Spot
from engine.orchard.ground import Ground
from engine.orchard.headings import along_and_across, headings
from engine.scan.thinning import cells_of

KINDS = {Part.PERSON: Spot.PERSON, Part.SIGN: Spot.SIGN, Part.OTHER: Spot.OBJECT}
CELL_M, LINK_M = 0.2, 0.4
LEAST_CELLS = 8
IN_ROW_M = 0.35  # What stands on the line of the trunks is in no alley, and mostly a post.
LOWEST_TOP_M, HIGHEST_FOOT_M = 0.25, 1.5  # A tractor drives over what is lower, and dust hangs higher.
LEAST_OWN_SHARE = 0.6  # of all that is above the ground there; less is a few mislabelled leaves


def find_obstacles(xyz_m: Floats, part: Ints, ground: Ground, trees_m: Floats) -> pd.DataFrame:
    """Columns: kind, x, y, z (on the ground), height_m, width_m."""
    odd = np.isin(part, list(KINDS))
    cell, a_point = cells_of(xyz_m[odd], CELL_M)
    cells_m = group_means(xyz_m[odd], cell)
    pairs = KDTree(cells_m).query_pairs(LINK_M, output_type="ndarray")
    thing = connected_components(coo_array((np.ones(len(pairs)), pairs.T), shape=(len(cells_m),) * 2), directed=False)[
        1
    ]
    plants = KDTree(xyz_m[np.isin(part, (Part.LEAF, Part.TRUNK))][::2], balanced_tree=False, compact_nodes=False)
    clear = np.isinf(plants.query(cells_m, distance_upper_bound=CELL_M)[0])
    cells = pd.DataFrame(cells_m, columns=["x", "y", "z"]).assign(part=part[odd][a_point], clear=clear)
    things = cells[np.bincount(thing)[thing] >= LEAST_CELLS].groupby(thing[np.bincount(thing)[thing] >= LEAST_CELLS])
    low, high, table = things.min(), things.max(), things[["x", "y", "clear"]].mean()
    soil_m = pd.Series(ground.height_m(table[["x", "y"]].to_numpy()), table.index).fillna(low.z)
    table = table.assign(
        kind=things.part.agg(lambda parts: KINDS[parts.mode()[0]]).astype("str"),
        z=soil_m,
        height_m=(high.z - soil_m).round(2),
        width_m=np.maximum(high.x - low.x, high.y - low.y).round(2),
    )
    real = (table.height_m > LOWEST_TOP_M) & (low.z - soil_m < HIGHEST_FOOT_M) & (table.clear >= LEAST_OWN_SHARE)
    if len(trees_m) > 1:
        beside = KDTree(trees_m).query(xy_m := table[["x", "y"]].to_numpy())[1]
        along_m, across_m = np.abs(along_and_across(xy_m - trees_m[beside], headings(trees_m)[beside]))
        real &= (across_m > IN_ROW_M) | (along_m > 3)
    return table.loc[real, ["kind", "x", "y", "z", "height_m", "width_m"]].reset_index(drop=True)
