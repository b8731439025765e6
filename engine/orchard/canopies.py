"""Each crown's width, volume and leaf wall area, measured alike in dense scans and in sparse ones."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from engine.arrays import Bools, Floats, Ints, group_means
from engine.names import CANOPY, Part
from engine.orchard.crowns import WIDEST_CROWN_M
from engine.orchard.ground import Ground
from engine.orchard.headings import along_and_across, headings
from engine.orchard.nearest import nearest
from engine.scan.thinning import cells_of

CANOPY_PARTS = (Part.LEAF, Part.FRUIT, Part.BRANCH)
CELL_M = 0.25  # as coarse as the sparsest map, so that every scan gives about the same cells
GRIDS = 3  # staggered, since on one grid a thin wall's volume hangs on whether it straddles two cells
SWELL = 1.1  # Cells that the rim only clips count in full, which adds about this to a solid of known volume.
LAYERS = 4
LEAST_CELLS = 8
LEAF_M = 0.05  # the least spread of a layer, so that a flat wall has some thickness
OUTSIDE = 2.7  # standard deviations; the rim is at 2
STRAYS = 0.02  # of the cells, left out at each end of a width or height
COMPANY_M = 0.5
GRASS_M = 0.25  # above the soil


def foliage(xyz_m: Floats, part: Ints, ground: Ground) -> Floats:
    """Of a dense scan's points. A few blades of grass that pass for leaves would treble a crown's envelope."""
    xyz_m = xyz_m[np.isin(part, CANOPY_PARTS)]
    column, a_point = cells_of(xyz_m[:, :2], CELL_M)
    xyz_m = xyz_m[~(xyz_m[:, 2] < ground.height_m(xyz_m[a_point, :2])[column] + GRASS_M)]
    return xyz_m[in_company(xyz_m)]


def in_company(xyz_m: Floats) -> Bools:
    """False for a stray: a point that is alone in its cube on both of two staggered grids."""
    cubes = (cells_of(xyz_m + np.float32(shift_m), COMPANY_M)[0] for shift_m in (0, COMPANY_M / 2))
    return np.any([np.bincount(cube)[cube] > 1 for cube in cubes], axis=0)


def measure_canopies(xyz_m: Floats, place_m: Floats, blur_m: float = 0.0) -> pd.DataFrame:
    """A row of CANOPY for each of the (T, 2) trees; NaN where too little of a crown is seen.

    `xyz_m` are points on leaves, fruit and limbs. Each goes to the nearest trunk, whichever tree bears it: that is the
    stretch of row that a sprayer doses, and it does not depend on how well a scan shows the limbs.
    The volume is the crown's envelope: a stack of ellipses, each with the same spread as its layer of the crown,
    less the scanner's own `blur_m`, which must be under LEAF_M.
    Leaf wall area is both sides of the row, as in EPPO standard PP 1/239: 2 x canopy height x length.
    """
    cells = np.vstack([_cells(xyz_m, shift * CELL_M / GRIDS) for shift in range(GRIDS)])
    tree = nearest(cells[:, :2], place_m, WIDEST_CROWN_M)
    cells_m, within_m2, tree = cells[tree >= 0, :3], cells[tree >= 0, 3:], tree[tree >= 0]
    along_m, across_m = along_and_across(cells_m[:, :2] - place_m[tree], headings(place_m)[tree])
    crowns = pd.DataFrame({"along": along_m, "across": across_m, "up": cells_m[:, 2]}).groupby(tree)
    low_m, high_m = (crowns.quantile(share).reindex(range(len(place_m))) for share in (STRAYS, 1 - STRAYS))
    length_m, width_m, depth_m = (high_m - low_m).to_numpy(float).T

    risen = (cells_m[:, 2] - low_m.up.to_numpy()[tree]) / np.maximum(depth_m[tree], 1e-6)
    layer = tree * LAYERS + np.clip(risen * LAYERS, 0, LAYERS - 1).astype(int)
    within_m2 += np.array([1, 1, 0]) * (LEAF_M**2 - blur_m**2)
    area_m2 = _ellipse_areas_m2(cells_m[:, :2], within_m2, layer, len(place_m) * LAYERS).reshape(-1, LAYERS)
    room_m = KDTree(place_m).query(place_m, [2])[0][:, 0]  # Crowns that overlap make one wall, not two.
    figures = (width_m, area_m2.mean(axis=1) * depth_m / SWELL, 2 * depth_m * np.minimum(length_m, room_m))
    table = pd.DataFrame(dict(zip(CANOPY, figures, strict=True)))
    return table.round(3).where(pd.Series(np.bincount(tree, minlength=len(place_m)) >= GRIDS * LEAST_CELLS), axis=0)


def _cells(xyz_m: Floats, shift_m: float) -> Floats:
    """Each cell's mean x, y and z, and the spread of its points in plan: xx, yy and xy."""
    cell = cells_of(xyz_m + np.float32(shift_m), CELL_M)[0]
    middle_m = group_means(xyz_m, cell)
    return np.hstack([middle_m, group_means(_products(xyz_m[:, :2] - middle_m[cell, :2]), cell)])


def _products(xy: Floats) -> Floats:
    return np.array([xy[:, 0] ** 2, xy[:, 1] ** 2, xy[:, 0] * xy[:, 1]]).T


def _ellipse_areas_m2(xy_m: Floats, within_m2: Floats, group: Ints, groups: int) -> Floats:
    """A filled ellipse with half-axes a and b has variances a²/4 and b²/4. Cells far outside it are left out."""
    kept = np.ones(len(xy_m), bool)
    for _ in range(3):
        off_m2 = _products(xy_m - group_means(xy_m[kept], group[kept], groups)[group])
        xx, yy, xy = group_means((off_m2 + within_m2)[kept], group[kept], groups).T
        determinant = xx * yy - xy**2
        kept = (off_m2 * np.column_stack([yy, xx, -2 * xy])[group]).sum(axis=1) < OUTSIDE**2 * determinant[group]
    return 4 * np.pi * np.sqrt(determinant)
