"""Each crown's width, volume and leaf wall area, measured alike in dense scans and in sparse ones."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints, group_means
from engine.names import CANOPY, Part
from engine.orchard.headings import along_and_across, headings
from engine.scan.thinning import cells_of

CANOPY_PARTS = (Part.LEAF, Part.FRUIT, Part.BRANCH)
CELL_M = 0.25  # as coarse as the sparsest map, so that every scan gives about the same cells
LAYERS = 4
LEAST_CELLS = 8
STRAYS = 0.02  # of the cells, left out at each end of a width or height


def measure_canopies(xyz_m: Floats, owners: Callable[[Ints], Ints], place_m: Floats) -> pd.DataFrame:
    """A row of CANOPY for each of the (T, 2) trees; NaN where too little of a crown is seen.

    Args:
        xyz_m: Points on leaves, fruit and limbs.
        owners: Gives the tree of some rows of those; -1 for none.

    The volume is the crown's envelope: a stack of ellipses, each with the same spread as its layer of the crown.
    Leaf wall area is both sides of the row, as in EPPO standard PP 1/239: 2 x canopy height x length.
    """
    cell, a_point = cells_of(xyz_m, CELL_M)
    tree = owners(a_point)
    cells_m, tree = group_means(xyz_m, cell)[tree >= 0], tree[tree >= 0]
    along_m, across_m = along_and_across(cells_m[:, :2] - place_m[tree], headings(place_m)[tree])
    crowns = pd.DataFrame({"along": along_m, "across": across_m, "up": cells_m[:, 2]}).groupby(tree)
    low_m, high_m = (crowns.quantile(share).reindex(range(len(place_m))) for share in (STRAYS, 1 - STRAYS))
    length_m, width_m, depth_m = (high_m - low_m).to_numpy(float).T

    risen = (cells_m[:, 2] - low_m.up.to_numpy()[tree]) / np.maximum(depth_m[tree], 1e-6)
    layer = tree * LAYERS + np.clip(risen * LAYERS, 0, LAYERS - 1).astype(int)
    area_m2 = _ellipse_areas_m2(along_m, across_m, layer, len(place_m) * LAYERS).reshape(-1, LAYERS)
    room_m = KDTree(place_m).query(place_m, [2])[0][:, 0]  # Crowns that overlap make one wall, not two.
    figures = (width_m, area_m2.mean(axis=1) * depth_m, 2 * depth_m * np.minimum(length_m, room_m))
    table = pd.DataFrame(dict(zip(CANOPY, figures, strict=True)))
    return table.round(3).where(pd.Series(np.bincount(tree, minlength=len(place_m)) >= LEAST_CELLS), axis=0)


def _ellipse_areas_m2(x: Floats, y: Floats, group: Ints, groups: int) -> Floats:
    """A filled ellipse with half-axes a and b has variances a²/4 and b²/4."""
    mean_x, mean_y, xx, yy, xy = group_means(np.column_stack([x, y, x * x, y * y, x * y]), group, groups).T
    spread = (xx - mean_x**2) * (yy - mean_y**2) - (xy - mean_x * mean_y) ** 2
    cells = np.bincount(group, minlength=groups)
    return 4 * np.pi * np.sqrt(np.maximum(spread, 0)) * cells / np.maximum(cells - 2, 1)  # unbiased for few cells
