"""Where a sparse map's votes gather, and how likely each such place is to be a tree."""

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import coo_array
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints, group_means
from engine.dfsnet.columns import stem_share
from engine.dfsnet.predict import Ballot
from engine.names import Part
from engine.scan.thinning import cells_of

CELL_M, BLUR_M, APART_M = 0.06, 0.08, 0.25
SURE_M = 0.12  # A vote with this expected error counts half.
CUBE_M = 0.2
FOOT_M = 0.7
LEAFY_STEM = 0.15  # An upright run of leaves may be a feathered stem, or only a skirt.
STEM = 5  # its column among the signs
CROWN_M, POST_M, RIVALS_M = 0.45, 0.15, (0.6, 1.5)
SUPPORT = np.array([0.1, 1, 1, 2, 1, 4])  # what each kind of vote is worth in placing a peak
# Log odds for each unit of the signs that `describe_peaks` gives, from `python -m benchmarks.sparse_odds`.
ODDS = np.array([0.64, 0.03, 1.29, -0.14, -0.13, -0.43, 0.38, 0.03, -0.83, 0.08, -0.19, -0.4, -0.62])
FLOORS = np.array([0.2, 0.05, 0.05, 0.05, 0.1, 0.2, 2, 1, 1, 0, 0, 0])  # added to the signs, so that none has no log


def find_peaks(xyz_m: Floats, part: Ints, ballot: Ballot) -> tuple[Floats, Floats, Floats]:
    """(P, 2) places, the log odds that a tree stands at each, and the log of how much stem shows there."""
    place_m, signs = describe_peaks(xyz_m, part, ballot)
    return place_m, signs @ ODDS, signs[:, STEM]


def describe_peaks(xyz_m: Floats, part: Ints, ballot: Ballot) -> tuple[Floats, Floats]:
    """The places, and the logs of each one's signs.

    Those are: the good votes from the crown, from below it and from the trunk, all votes from the trunk's foot, the
    sure votes, any stem, the leaves near it, a post's top and foot, its whole support, and that of its near and far
    rivals beside its own. A last column of ones takes the base rate.
    """
    cube = cells_of(xyz_m, CUBE_M)[0]
    share = 1 / np.bincount(cube)[cube]  # A cube has one vote in all, however the map was thinned.
    leaf, pole, low = part == Part.LEAF, part == Part.POLE, ballot.height_m < FOOT_M
    aim, trunk, sure = ballot.aim, ballot.trunk_chance, 1 / (1 + (ballot.error_m / SURE_M) ** 4)
    votes, voters = share * np.array([aim * ~low, aim * low, aim * trunk, trunk * low, aim * sure]), aim > 0.02
    # Real trunks are often taken for stakes, so any upright counts.
    stem = (share * np.where(leaf, LEAFY_STEM, 1))[low] * stem_share(xyz_m[low], ballot.height_m[low])
    cells_m, sums = _gathered(
        np.vstack([ballot.tree_m[voters], xyz_m[low, :2]]), block_diag(votes[:, voters], stem[None])
    )
    support = SUPPORT @ sums
    first, second = KDTree(cells_m).query_pairs(APART_M, output_type="ndarray").T
    first, second = np.r_[first, second, : len(support)], np.r_[second, first, : len(support)]
    nearness = np.exp(-np.square(cells_m[first] - cells_m[second]).sum(axis=1) / (2 * BLUR_M**2))
    blur = coo_array((nearness, (first, second)), shape=(len(support),) * 2).tocsr()
    density = blur @ support
    peaks, rank = density > 0.1, density.argsort().argsort()
    peaks[first[rank[second] > rank[first]]] = False
    place_m = blur[peaks] @ (cells_m * support[:, None]) / density[peaks, None]

    round_it = [
        *sums_within(xyz_m[leaf], share[leaf], place_m, CROWN_M),
        *(sums_within(xyz_m[post], share[post], place_m, POST_M)[0] for post in (pole & ~low, pole & low)),
    ]
    rivals = np.array(sums_within(place_m, density[peaks], place_m, *RIVALS_M)) / density[peaks]
    signs = np.column_stack([blur[peaks] @ sums.T, *round_it, density[peaks], *rivals]) + FLOORS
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
