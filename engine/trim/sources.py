"""Bring a photo or a cube to the size at which the segmenter works."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
from numpy.typing import NDArray

from engine.errors import PomariumError
from engine.trim.cubes.read import header_of, open_cube
from engine.trim.cubes.reduction import camera_bands
from engine.trim.cubes.reflectance import References, calibrate
from engine.trim.photos import LEAST_SIDE, PhotoError, photo_size, read_photo
from engine.trim.picture import Picture, from_bands

HEIGHT, MOST_WIDTH = 736, 1312  # The network learnt from pictures of this height.
MOST_DETAIL = 2  # times that, kept for a closer look at a small tree and for the overlay


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    size: tuple[int, int]  # the file's width and height, upright
    detail: Picture  # at up to MOST_DETAIL times the working size


def working_size(size: tuple[int, int], times: int = 1) -> tuple[int, int]:
    """One that is nearly right is left alone, since resampling blurs thin shoots."""
    scale = times * min(HEIGHT / size[1], MOST_WIDTH / size[0])
    if 0.95 < scale < 1.1 or (times > 1 and scale > 1):
        return size
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def resized(picture: Picture, size: tuple[int, int]) -> Picture:
    return Picture(scaled(picture.rgb, size), None if picture.infrared is None else scaled(picture.infrared, size))


def scaled(values: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    return cv2.resize(values, size, interpolation=cv2.INTER_AREA if size[1] < len(values) else cv2.INTER_CUBIC)


def read_source(path: Path, references: References = References(), name: str = "") -> Source:  # noqa: B008
    name = name or str(path)
    if header_of(path):
        bands = camera_bands(calibrate(open_cube(path), references))
        size = _checked((bands.shape[1], bands.shape[0]), name)
        return Source(name, size, from_bands(scaled(bands, working_size(size, MOST_DETAIL))))
    if references != References():
        raise PomariumError(f"{name}: white and dark references are for cubes. Leave them out for a photo.")
    size = _checked(photo_size(path, name), name)
    return Source(name, size, Picture(read_photo(path, working_size(size, MOST_DETAIL), name)))


def _checked(size: tuple[int, int], name: str) -> tuple[int, int]:
    if min(size) < LEAST_SIDE:
        raise PhotoError(
            f"{name}: at {size[0]} by {size[1]} pixels it is too small to show a tree's branches. "
            "Give a picture that is at least 600 pixels high."
        )
    return size
