"""Each crown's width, volume and leaf wall area, measured alike in dense scans and in sparse ones."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints, group_means
from engine.names import CANOPY, Part
from engine.orchard.clusters import nearest
from engine.orchard.crowns import WIDEST_CROWN_M
from engine.orchard.headings import along_and_across, headings
from engine.scan.thinning import cells_of

CANOPY_PARTS = (Part.LEAF, Part.FRUIT, Part.BRANCH)
CELL_M = 0.25  # as coarse as the sparsest map, so that every scan gives about the same cells
LAYERS = 4
LEAST_CELLS = 8
LEAF_M = 0.05  # the least spread of a layer, so that a flat wall has some thickness
OUTSIDE = 2.7  # standard deviations; the rim is at 2
STRAYS = 0.02  # of the cells, left out at each end of a width or height


def measure_canopies(xyz_m: Floats, place_m: Floats) -> pd.DataFrame:
    """A row of CANOPY for each of the (T, 2) trees; NaN where too little of a crown is seen.

    `xyz_m` are points on leaves, fruit and limbs. Each goes to the nearest trunk, whichever tree bears it: that is the
    stretch of row that a sprayer doses, and it does not depend on how well a scan shows the limbs.
    The volume is the crown's envelope: a stack of ellipses, each with the same spread as its layer of the crown.
    Leaf wall area is both sides of the row, as in EPPO standard PP 1/239: 2 x canopy height x length.
    """
    cells_m = group_means(xyz_m, cells_of(xyz_m, CELL_M)[0])
    tree = nearest(cells_m[:, :2], place_m, WIDEST_CROWN_M)
    cells_m, tree = cells_m[tree >= 0], tree[tree >= 0]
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
    """A filled ellipse with half-axes a and b has variances a²/4 and b²/4. Cells far outside it are left out."""
    kept = np.ones(len(x), bool)
    for _ in range(3):
        cells = np.bincount(group[kept], minlength=groups)
        dx, dy = (np.column_stack([x, y]) - group_means(np.column_stack([x, y])[kept], group[kept], groups)[group]).T
        spreads = group_means(np.column_stack([dx * dx, dy * dy, dx * dy])[kept], group[kept], groups)
        xx, yy, xy = spreads.T + np.array([[LEAF_M**2], [LEAF_M**2], [0]])
        determinant = xx * yy - xy**2
        kept = dx * dx * yy[group] + dy * dy * xx[group] - 2 * dx * dy * xy[group] < OUTSIDE**2 * determinant[group]
    return 4 * np.pi * np.sqrt(determinant) * (cells > 0)
