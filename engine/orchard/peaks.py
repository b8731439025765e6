"""Where a sparse map's votes gather, and how likely each such place is to be a tree."""

import numpy as np
from scipy.sparse import coo_array
from scipy.spatial import KDTree

from engine.arrays import Floats, group_means
from engine.scan.thinning import cells_of

CELL_M, BLUR_M, APART_M = 0.05, 0.09, 0.27
SURE_M = 0.2  # A vote with this expected error counts half.
CROWN_M, EVEN_M = 0.5, 0.2
ODDS = np.array([1.0, 1.0, 0.0, 0.0])


def find_peaks(xyz_m: Floats, votes_m: Floats, error_m: Floats) -> tuple[Floats, Floats]:
    """(P, 2) places, and the log odds that a tree stands at each."""
    place_m, signs = describe_peaks(xyz_m, votes_m, error_m)
    return place_m, signs @ ODDS


def describe_peaks(xyz_m: Floats, votes_m: Floats, error_m: Floats) -> tuple[Floats, Floats]:
    cube = cells_of(xyz_m, EVEN_M)[0]
    share = 1 / np.bincount(cube)[cube]  # A cube of canopy has one vote in all, however the map was thinned.
    weight = share / (1 + (error_m / SURE_M) ** 2)
    cells_m, (support, voters) = _gathered(votes_m, CELL_M, weight, share)
    first, second = KDTree(cells_m).query_pairs(APART_M, output_type="ndarray").T
    first, second = np.r_[first, second, : len(support)], np.r_[second, first, : len(support)]
    nearness = np.exp(-np.square(cells_m[first] - cells_m[second]).sum(axis=1) / (2 * BLUR_M**2))
    blur = coo_array((nearness, (first, second)), shape=(len(support),) * 2).tocsr()
    density = blur @ support
    peaks = density > 0.3
    peaks[first[(density[second] > density[first]) | ((density[second] == density[first]) & (second < first))]] = False
    blur, density = blur[peaks], density[peaks]
    place_m = blur @ (cells_m * support[:, None]) / density[:, None]

    plan_m, (canopy,) = _gathered(xyz_m[:, :2], 2 * CELL_M, share)
    around = np.array([canopy[near].sum() for near in KDTree(plan_m).query_ball_point(place_m, CROWN_M)])
    return place_m, np.column_stack(
        [np.log([density, density / (around + 3), density / (blur @ voters)]).T, 0 * density + 1]
    )


def _gathered(xy_m: Floats, cell_m: float, *weights: Floats) -> tuple[Floats, list[Floats]]:
    cell = cells_of(np.pad(xy_m, ((0, 0), (0, 1))), cell_m)[0]
    return group_means(xy_m, cell), [np.bincount(cell, each) for each in weights]
