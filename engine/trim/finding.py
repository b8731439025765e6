"""From a picture to the trunk and branches of the tree in front."""

import cv2
import numpy as np

from engine.arrays import Floats, Ints
from engine.pruning.flat import Branch
from engine.pruning.lines import distances_m
from engine.trim.found import Found
from engine.trim.network import Segmenter
from engine.trim.photos import PhotoError
from engine.trim.picture import Picture
from engine.trim.predict import Maps, predict
from engine.trim.sources import Source, resized, scaled, working_size
from engine.trim.tracing import LEAST_CHANCE, trace, values_at

LEAST_SPAN, SMALL = 0.2, 0.55  # of the picture's height
MARGIN = 0.15  # of the tree's height, round a closer look
# The least shares of likely pixels that are nearly certain. A tripod has few branches, so few must be surer.
SURE_FEW, SURE_MANY, SURE_IN_LEAF, SURE_LEAF = 0.36, 0.27, 0.1, 0.02
LEAST_BRANCHES, MANY_BRANCHES = 3, 20
LEAFY = 0.5  # leaf pixels for each of wood


def find_tree(network: Segmenter, source: Source) -> Found:
    if found := tree_in(network, source.detail):
        return found
    raise PhotoError(
        f"{source.name}: no tree was found in this picture. Photograph one tree from the alley, in daylight, "
        "upright and in the middle, so that it fills most of the frame from its foot to its top."
    )


def tree_in(network: Segmenter, picture: Picture) -> Found | None:
    """A tree that fills too little of the picture is looked at again, closer."""
    maps, branches = _look(network, picture)
    if not branches:
        return None
    in_leaf = bool((maps.leaf > 0.5).sum() > LEAFY * (maps.wood > 0.5).sum())
    low_px, high_px = _extent(maps, branches, in_leaf)
    if LEAST_SPAN < (high_px - low_px)[1] / len(maps.wood) < SMALL:
        margin_px, zoom = MARGIN * (high_px - low_px)[1], len(picture.rgb) / len(maps.wood)
        corners = (np.maximum([low_px - margin_px, high_px + margin_px], 0) * zoom).astype(int)
        return _closer(network, picture, corners, in_leaf)
    return (
        Found.of(_own_wood(maps, branches, in_leaf), branches, in_leaf) if _is_tree(maps, branches, in_leaf) else None
    )


def _look(network: Segmenter, picture: Picture) -> tuple[Maps, list[Branch]]:
    maps = predict(network, resized(picture, working_size((picture.rgb.shape[1], len(picture.rgb)))))
    return maps, trace(maps)


def _closer(network: Segmenter, picture: Picture, corners: Ints, in_leaf: bool) -> Found | None:
    window = np.s_[corners[0, 1] : corners[1, 1], corners[0, 0] : corners[1, 0]]
    part = Picture(picture.rgb[window], None if picture.infrared is None else picture.infrared[window])
    maps, branches = _look(network, part)
    if not _is_tree(maps, branches, in_leaf):
        return None
    chance, shrink = np.zeros(picture.rgb.shape[:2], np.float32), len(part.rgb) / len(maps.wood)
    chance[window] = scaled(_own_wood(maps, branches, in_leaf), (part.rgb.shape[1], len(part.rgb))).clip(0, 1)
    moved = [Branch((x.line_px + 0.5) * shrink - 0.5 + corners[0], x.width_px * shrink, x.parent) for x in branches]
    return Found.of(chance, moved, in_leaf)


def _extent(maps: Maps, branches: list[Branch], in_leaf: bool) -> tuple[Floats, Floats]:
    leaf_px = np.argwhere(in_leaf & (maps.leaf[::8, ::8] > 0.5))[:, ::-1] * 8
    place_px = np.vstack([leaf_px, *(branch.line_px for branch in branches)])
    return place_px.min(axis=0), place_px.max(axis=0)


def _is_tree(maps: Maps, branches: list[Branch], in_leaf: bool) -> bool:
    """A post bears no branches. In a room or a lawn the network sees wood and leaves too, but is sure of little."""
    if not branches:
        return False
    wood, leaf = ((chance > 0.8).sum() / max((chance > 0.2).sum(), 1) for chance in (maps.wood, maps.leaf))
    low_px, high_px = _extent(maps, branches, in_leaf)
    span_px = (high_px - low_px).max()
    borne_px = sum(distances_m(branch.line_px)[-1] for branch in branches[1:])
    branched = len(branches) > LEAST_BRANCHES and borne_px > 0.3 * span_px
    bare = branched and wood > (SURE_MANY if len(branches) > MANY_BRANCHES else SURE_FEW)
    sure = bare or (in_leaf and wood > SURE_IN_LEAF and leaf > SURE_LEAF)
    return bool(sure and span_px > LEAST_SPAN * len(maps.wood))


def _own_wood(maps: Maps, branches: list[Branch], in_leaf: bool) -> Floats:
    """Rescaled to pass a half at LEAST_CHANCE. On a bare tree, wood that leads to no trunk is left out."""
    chance = np.interp(maps.wood, [0, LEAST_CHANCE, 1], [0, 0.5, 1]).astype(np.float32)
    if in_leaf:  # Leaves break the wood into pieces that cannot all be followed.
        return chance
    near = np.zeros(chance.shape, np.uint8)
    for branch in branches:
        cv2.polylines(near, [branch.line_px.round().astype(np.int32)], False, 1, int(1.3 * branch.width_px.max()) + 7)
    trunk, line = branches[0], branches[0].line_px.round().astype(int).tolist()
    for node in np.flatnonzero(values_at(chance, trunk.line_px[1:]) < 0.5):  # A trunk has no gaps.
        cv2.line(chance, line[node], line[node + 1], 0.6, max(round(0.8 * trunk.width_px[node]), 1))
    return chance * near
