"""Scans of one tree or one branch with no ground, where the network's labels and trees are least to be trusted."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from engine.arrays import Floats, group_means
from engine.names import Flag, Part
from engine.orchard.countable import LEAFY_M2
from engine.pruning.web import weave
from engine.pruning.wood import LEAST_POINTS
from engine.scan.cloud import Labels
from engine.sparse.keys import first_in_each_cell

WIDEST_SPECIMEN_M = 12.0
SLICE_M = 0.05
LEAST_WIDTH_M = 0.007  # as a standard deviation; a thinner slice is the flat face of a trunk seen from one side
SMEARED = 1.8  # times as deep as wide
LEAST_FOOT_SHARE = 0.005  # of the wood; a smaller island is a stray, and no place to start a tree


def is_specimen(xyz_m: Floats, labels: Labels, table: pd.DataFrame) -> bool:
    """Whether the scan is of one plant with no ground. The steep limbs of a long branch can pass for further trees."""
    plant = np.isin(labels.part, (Part.LEAF, Part.TRUNK, Part.BRANCH))
    if plant.sum() < max(LEAST_POINTS, 0.15 * len(plant)) or not table["flags"].str.contains(Flag.NO_GROUND).all():
        return False
    low_m, high_m = np.quantile(xyz_m[plant], [0.002, 0.998], axis=0)
    standing = (table.z < low_m[2] + 0.2 * (high_m[2] - low_m[2])).sum()
    return bool(standing < 2 and (high_m - low_m).max() < WIDEST_SPECIMEN_M)


def as_one_tree(
    xyz_m: Floats, labels: Labels, fruit: pd.DataFrame
) -> tuple[Labels, pd.DataFrame, pd.DataFrame, Floats]:
    """On a bare specimen all that stands is wood, though the network may call noisy wood leaf, or a whip a pole."""
    part, leaves_m = labels.part.copy(), xyz_m[labels.part == Part.LEAF]
    leafy = len(first_in_each_cell(leaves_m, 0.01)) * 0.01**2 > LEAFY_M2 and len(leaves_m) > 0.3 * len(part)
    dormant = not leafy
    if dormant:
        part[np.isin(part, (Part.OTHER, Part.LEAF, Part.POLE))] = Part.BRANCH
    wood = np.isin(part, (Part.TRUNK, Part.BRANCH))
    plant = wood | np.isin(part, (Part.LEAF, Part.FRUIT))
    wood_m = xyz_m[wood if wood.sum() >= LEAST_POINTS else plant].astype(float)
    upright = np.ptp(np.quantile(wood_m, [0.01, 0.99], axis=0), axis=0).argmax() == 2
    squeeze = unsmearing(wood_m) if upright else np.eye(3)
    foot_m = find_foot(wood_m @ squeeze) @ np.linalg.inv(squeeze)
    row = {"tree_id": 1, **dict(zip("xyz", foot_m, strict=True))}
    row |= {"height_m": round(float(np.quantile(xyz_m[plant, 2], 0.999) - foot_m[2]), 2), "trunk_diameter_mm": np.nan}
    row |= {"fruit_count": None if dormant else len(fruit), "flags": Flag.NO_GROUND + f" {Flag.DORMANT}" * dormant}
    table = pd.DataFrame([row]).astype({"fruit_count": "Int64"})
    return Labels(part, plant.astype(np.uint32), labels.fruit_id), table, fruit.assign(tree_id=1), squeeze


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
