"""From a picture to the trunk and branches of the tree in front."""

import cv2
import numpy as np

from engine.arrays import Floats
from engine.errors import PomariumError
from engine.pruning.flat import Branch
from engine.pruning.lines import distances_m
from engine.trim.found import Found
from engine.trim.network import Segmenter
from engine.trim.picture import Picture
from engine.trim.predict import Maps, predict
from engine.trim.sources import Source, resized, working_size
from engine.trim.tracing import LEAST_CHANCE, trace, values_at

LEAST_SPAN = 0.25  # of the picture's height
LEAST_SURENESS = 0.6  # the mean chance of wood along all that was traced
LEAST_BRANCHES = 3
LEAFY = 0.5  # leaf pixels for each of wood


def find_tree(network: Segmenter, source: Source) -> Found:
    if found := tree_in(network, resized(source.detail, working_size(source.size))):
        return found
    raise PomariumError(
        f"{source.name}: no tree was found in this picture. Photograph one tree from the alley, in daylight, "
        "upright and in the middle, so that it fills most of the frame from its foot to its top."
    )


def tree_in(network: Segmenter, picture: Picture) -> Found | None:
    """For a picture at the working size."""
    maps = predict(network, picture)
    branches = trace(maps)
    in_leaf = bool((maps.leaf > 0.5).sum() > LEAFY * (maps.wood > 0.5).sum())
    return (
        Found.of(_own_wood(maps, branches, in_leaf), branches, in_leaf) if _is_tree(maps, branches, in_leaf) else None
    )


def _is_tree(maps: Maps, branches: list[Branch], in_leaf: bool) -> bool:
    """A post or a table's leg can pass for a trunk, but it bears no branches that the network is sure of."""
    if not branches:
        return False
    node_px = np.vstack([branch.line_px for branch in branches])
    sure = values_at(maps.wood + maps.leaf, node_px).clip(0, 1).mean() > LEAST_SURENESS
    if in_leaf:
        node_px = np.vstack([node_px, np.argwhere(maps.leaf[::8, ::8] > 0.5)[:, ::-1] * 8])
    span_px = np.ptp(node_px, axis=0).max()
    borne_px = sum(distances_m(branch.line_px)[-1] for branch in branches[1:])
    branched = in_leaf or (len(branches) > LEAST_BRANCHES and borne_px > 0.3 * span_px)
    return bool(sure and branched and span_px > LEAST_SPAN * len(maps.wood))


def _own_wood(maps: Maps, branches: list[Branch], in_leaf: bool) -> Floats:
    """The chance of wood, rescaled to pass a half at LEAST_CHANCE. On a bare tree, what leads to no trunk is left out."""
    chance = np.interp(maps.wood, [0, LEAST_CHANCE, 1], [0, 0.5, 1]).astype(np.float32)
    if in_leaf:  # Leaves break the wood into pieces that cannot all be followed.
        return chance
    near = np.zeros(chance.shape, np.uint8)
    for branch in branches:
        cv2.polylines(near, [branch.line_px.round().astype(np.int32)], False, 1, int(1.3 * branch.width_px.max()) + 7)
    return chance * near
