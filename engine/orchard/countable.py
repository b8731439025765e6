"""Whether a scan shows enough of a tree, and at the right time of year, for its fruit to be counted."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from engine.arrays import Bools, Bytes, Ints
from engine.haenet.prediction import SAMPLE_STEP, Prediction
from engine.names import Flag, Part
from engine.orchard.fruit import Crop
from engine.orchard.rows import find_rows
from engine.orchard.trees import Stand
from engine.scan.cloud import Scan
from engine.sparse.keys import VOXEL_M

LEAST_DENSITY = 5  # voxels in a 4 cm cube, about one point every 15 mm; below it fruit cannot be told from leaves
DORMANT_LEAF_SHARE = 0.3
LEAFY_M2 = 1.0  # A tree with no fruit and less leaf than this has only the last tufts of autumn.
BLOOM_SHARE = 0.08  # of the foliage has the colour of petals
NEIGHBOURS = 7  # trees, its own self included, that show together what the season is
SURE = 0.9  # confidence
LEAST_SURE_PER_M2 = (0.2, 1.0)  # of foliage; the second where most finds are doubtful, as curled leaves' are
LEAST_DIAMETER_M = 0.05  # of fruit that has the colour of the leaves, or no colour


def is_too_sparse(density: Ints) -> bool:
    return not len(density) or bool(np.median(density) < LEAST_DENSITY)


def crown_views(scan: Scan, prediction: Prediction, crowns: list[Ints], stand: Stand) -> pd.DataFrame:
    """How each tree was seen, from its rows of the prediction's sample. `cover` is against a well-seen tree."""
    part = prediction.part[prediction.sample]
    rgb = np.zeros((len(part), 3), np.uint8) if scan.rgb is None else scan.rgb[prediction.sample]
    leaf, fruit = part == Part.LEAF, part == Part.FRUIT
    kinds = {"seen_m2": part >= 0, "leaf_m2": leaf, "petal_m2": leaf & _is_petal(rgb)}
    kinds |= {"fruit_m2": fruit, "ripe_m2": fruit & (rgb[:, 0] > 1.15 * rgb[:, 1])}
    views = pd.DataFrame({name: [kind[crown].sum() for crown in crowns] for name, kind in kinds.items()}, dtype=float)
    views *= SAMPLE_STEP * VOXEL_M**2
    views["density"] = np.array([prediction.density[crown].sum() / max(len(crown), 1) for crown in crowns])
    views["sparse"] = np.array([is_too_sparse(prediction.density[crown]) for crown in crowns], bool)

    own = views[["seen_m2", "density"]]
    row = own.groupby(find_rows(stand.place_m).row).transform("median")
    own, row = own / row.max(), row / row.max()
    # Behind another row, or far off, a tree is both part hidden and thinly scanned. A young one is only small.
    behind = (row.seen_m2 < 0.5) & (row.density < 0.85)
    slight = (own.seen_m2 < 0.35) & ((own.density < 0.7) | ~stand.has_trunk)
    return views.assign(cover=own.seen_m2, glimpsed=behind | slight)


def reasons_not_to_count(views: pd.DataFrame, stand: Stand, crop: Crop) -> pd.DataFrame:
    """A column for each reason. A tree with no fruit counts as 0 only where its neighbours' fruit shows."""
    fruit = pd.DataFrame({"found": 1, "sure": crop.confidence >= SURE, "small": crop.diameter_m < LEAST_DIAMETER_M})
    own = views.join(fruit.groupby(stand.of_fruit).sum()).fillna(0).astype(float)
    near = KDTree(stand.place_m).query(stand.place_m, range(1, min(NEIGHBOURS, max(len(own), 1)) + 1))[1]
    around = pd.DataFrame(own.to_numpy()[near].sum(axis=1), columns=own.columns)

    least_per_m2 = np.where(around.sure > around.found / 2, *LEAST_SURE_PER_M2)
    barren = around.sure < np.maximum(least_per_m2 * around.leaf_m2, 2)
    # Pink blossom can pass for cherries, but hardly ever surely.
    barren |= (around.small > around.found / 2) & (around.sure < 0.15 * around.found)
    bare = (own.leaf_m2 < DORMANT_LEAF_SHARE * own.seen_m2) & ((own.found < 3) | barren)
    blooming = barren & (around.petal_m2 > BLOOM_SHARE * around.leaf_m2)
    dormant = bare | barren & (own.leaf_m2 < LEAFY_M2)
    fruitlets = (around.small > around.found / 2) & (around.ripe_m2 < around.fruit_m2 / 2)
    seasons = {Flag.DORMANT: dormant, Flag.IN_BLOOM: blooming, Flag.FRUITLETS: fruitlets, Flag.NO_FRUIT_SEEN: barren}
    season = np.select(list(seasons.values()), list(seasons), "")
    # Too thin a scan shows bare wood, but says nothing of fruit.
    told = {flag: (season == flag) & (~views["sparse"] | bare) for flag in seasons}
    return pd.DataFrame({Flag.TOO_SPARSE: views["sparse"], **told, Flag.GLIMPSED: views.glimpsed})


def _is_petal(rgb: Bytes) -> Bools:
    """White to pink. Sky on the rim of a leaf is white to blue."""
    red, green, blue = rgb.T.astype(float)
    return (red > 90) & (red > 1.03 * green) & (blue > 0.85 * green)
