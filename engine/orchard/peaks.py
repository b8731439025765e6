"""Where a sparse map's votes gather, and how likely each such place is to be a tree."""

import numpy as np
from scipy.sparse import coo_array
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints, group_means
from engine.dfsnet.predict import Ballot
from engine.names import Part
from engine.scan.thinning import cells_of

CELL_M, BLUR_M, APART_M = 0.06, 0.08, 0.25
SURE_M = 0.2  # A vote with this expected error counts half.
CUBE_M = 0.2
FOOT_M, FOOT_VOTES = 0.7, 8  # Trunk below this height is worth so many leaves.
CROWN_M, POST_M = 0.45, 0.15
# Log odds for each unit of the signs that `describe_peaks` gives: a logistic regression on simulated maps.
ODDS = np.array([0.3, -0.7, 0.8, 0.1, 1.9, -2.1, -0.6, 1.4, -0.9, 1.0])
FLOORS = np.array([0.5, 0.1, 0.05, 1, 2, 4, 1, 0, 0])  # added to the signs, so that none has no log


def find_peaks(xyz_m: Floats, part: Ints, ballot: Ballot) -> tuple[Floats, Floats]:
    """(P, 2) places, and the log odds that a tree stands at each."""
    place_m, signs = describe_peaks(xyz_m, part, ballot)
    return place_m, signs @ ODDS


def describe_peaks(xyz_m: Floats, part: Ints, ballot: Ballot) -> tuple[Floats, Floats]:
    """The places, and the logs of each one's signs.

    Those are: its leaves' votes, its trunk's, its foot, the leaves within three reaches, any post, its whole
    support, and that of its rivals beside its own. A last column of ones takes the base rate.
    """
    cube = cells_of(xyz_m, CUBE_M)[0]
    share = 1 / np.bincount(cube)[cube]  # A cube has one vote in all, however the map was thinned.
    leaf, pole = part == Part.LEAF, part == Part.POLE
    trunk = share * ballot.trunk_chance
    foot = trunk * (ballot.height_m < FOOT_M)
    votes = share * leaf / (1 + (ballot.error_m / SURE_M) ** 2)
    voters, feet = leaf | (ballot.trunk_chance > 0.05), foot > 0.01
    cells_m, sums = _gathered(
        np.vstack([ballot.tree_m[voters], xyz_m[feet, :2]]),
        np.block([[votes[voters], 0 * foot[feet]], [trunk[voters], 0 * foot[feet]], [0 * votes[voters], foot[feet]]]),
    )
    support = np.array([1, 2, FOOT_VOTES]) @ sums
    first, second = KDTree(cells_m).query_pairs(APART_M, output_type="ndarray").T
    first, second = np.r_[first, second, : len(support)], np.r_[second, first, : len(support)]
    nearness = np.exp(-np.square(cells_m[first] - cells_m[second]).sum(axis=1) / (2 * BLUR_M**2))
    blur = coo_array((nearness, (first, second)), shape=(len(support),) * 2).tocsr()
    density = blur @ support
    peaks, rank = density > 0.5, density.argsort().argsort()
    peaks[first[rank[second] > rank[first]]] = False
    place_m = blur[peaks] @ (cells_m * support[:, None]) / density[peaks, None]

    high = pole & (ballot.height_m > FOOT_M)
    round_it = [
        *sums_within(xyz_m[leaf], share[leaf], place_m, POST_M, CROWN_M, 2 * CROWN_M),
        *sums_within(xyz_m[high], share[high], place_m, POST_M),
    ]
    rivals = sums_within(place_m, density[peaks], place_m, 3 * CROWN_M)[0] / density[peaks]
    signs = np.column_stack([blur[peaks] @ sums.T, *round_it, density[peaks], rivals]) + FLOORS
    return place_m, np.insert(np.log(signs), signs.shape[1], 1, axis=1)


def _gathered(xy_m: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The middles of the cells that hold some points, and the (W, cells) sums of their (W, N) weights."""
    cell = cells_of(np.pad(xy_m, ((0, 0), (0, 1))), CELL_M)[0]
    return group_means(xy_m, cell), np.array([np.bincount(cell, each) for each in weights])


def sums_within(xyz_m: Floats, weight: Floats, place_m: Floats, *reaches_m: float) -> list[Floats]:
    """For each reach, the weight of the points that near to each place, in plan."""
    cells_m, (sums,) = _gathered(xyz_m[:, :2], weight[None])
    near = KDTree(place_m).sparse_distance_matrix(KDTree(cells_m), max(reaches_m), output_type="ndarray")
    return [np.bincount(near["i"], sums[near["j"]] * (near["v"] <= m), len(place_m)).astype(float) for m in reaches_m]
