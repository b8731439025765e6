"""Scans of one tree or one branch with no ground, where the network's labels and trees are least to be trusted."""

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Floats, group_means
from engine.pruning.web import weave

SLICE_M = 0.05
LEAST_WIDTH_M = 0.007  # as a standard deviation; a thinner slice is the flat face of a trunk seen from one side
SMEARED = 1.8  # times as deep as wide
LEAST_FOOT_SHARE = 0.005  # of the wood; a smaller island is a stray, and no place to start a tree


def unsmearing(xyz_m: Floats) -> Floats:
    """The (3, 3) squeeze that makes a trunk round again, where a depth camera has smeared it along its rays."""
    low_m = xyz_m[
        xyz_m[:, 2] < np.quantile(xyz_m[:, 2], 0.002) + 0.25 * np.ptp(np.quantile(xyz_m[:, 2], [0.002, 0.998]))
    ]
    level = np.unique(low_m[:, 2] // SLICE_M, return_inverse=True)[1]
    flat_m = low_m[:, :2] - group_means(low_m[:, :2], level)[level]
    products = group_means(np.einsum("ni,nj->nij", flat_m, flat_m).reshape(-1, 4), level)
    variances, axes = np.linalg.eigh(np.median(products, axis=0).reshape(2, 2))  # Slices with limbs are outvoted.
    depth = np.sqrt(abs(variances[1]) / max(variances[0], LEAST_WIDTH_M**2))
    ray = np.append(axes[:, 1], 0)
    return np.eye(3) - np.outer(ray, ray) * (1 - 1 / depth if depth > SMEARED else 0)


def find_foot(xyz_m: Floats) -> Floats:
    """The lowest of the wood, strays apart."""
    web = weave(xyz_m)
    island = web.islands(web.length_m < 2 * web.touch_m)
    sizes = np.bincount(island)
    solid_m = web.xyz_m[sizes[island] >= min(LEAST_FOOT_SHARE * len(island), sizes.max())]
    # A limb may hang below the foot, but it is thinner.
    low_m = solid_m[solid_m[:, 2] < solid_m[:, 2].min() + 0.1]
    crowd = KDTree(web.xyz_m).query_ball_point(low_m, 0.1, return_length=True)
    low_m = low_m[crowd >= 0.3 * crowd.max()]
    return low_m[low_m[:, 2].argmin()]
