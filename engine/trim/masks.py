"""A user's pictures with their masks: NAME.mask.png beside each."""

from pathlib import Path

import cv2
import numpy as np
from skimage.morphology import skeletonize

from engine.arrays import Bytes
from engine.errors import PomariumError
from engine.names import PHOTO_SUFFIXES
from engine.trim.examples import Example
from engine.trim.photos import read_mask
from engine.trim.sources import Source, read_source, resized, working_size

MASK = ".mask.png"
ANY_WOOD = 255  # in place of a limb's number, where a mask does not tell the trunk from the branches


def find_masked(paths: list[Path]) -> list[Path]:
    """The given pictures, and those in the given folders that have a mask."""
    pictures = []
    for path in paths:
        given = sorted(path.iterdir()) if path.is_dir() else [path]
        own = [x for x in given if x.suffix.lower() in (*PHOTO_SUFFIXES, ".hdr") and x.with_suffix(MASK).is_file()]
        if not own and not path.name.endswith(MASK):
            raise PomariumError(f"{path}: there is no picture with a mask here. Put NAME{MASK} beside each NAME.jpg.")
        pictures += own
    if paths and not pictures:
        raise PomariumError(f"{paths[0]}: this is a mask. Give its picture, or their folder.")
    return pictures


def read_masked(path: Path) -> tuple[Source, Bytes]:
    source, mask = read_source(path), read_mask(path.with_suffix(MASK))
    if mask.shape[::-1] != source.size:
        raise PomariumError(
            f"{path.with_suffix(MASK)}: it is {mask.shape[1]} by {mask.shape[0]} pixels, and its picture is "
            f"{source.size[0]} by {source.size[1]} when upright. Draw the mask at the picture's size."
        )
    return source, mask


def own_example(path: Path) -> Example:
    """In a mask with several values, 1 is the trunk. Shoots too thin for the working size are widened."""
    source, mask = read_masked(path)
    size = working_size(source.size)
    wood, trunk = (
        cv2.resize(x * np.uint8(255), size, interpolation=cv2.INTER_AREA) > 50 for x in (mask > 0, mask == 1)
    )
    line = skeletonize(wood)
    wood |= cv2.dilate(line.astype(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > 0
    truth = np.zeros((*wood.shape, 7), np.float16)
    truth[..., 0] = wood * (2 - trunk if trunk.any() and mask.max() > 1 else ANY_WOOD)
    truth[..., 1] = line
    return Example(resized(source.detail, size), truth)
