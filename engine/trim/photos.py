"""Read a photo upright, at no more than the size that is needed."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from engine.arrays import Bytes
from engine.errors import PomariumError

MOST_PIXELS, LEAST_SIDE = 110_000_000, 64
MOST_PIXELS_A_BYTE = 1100  # Deflate packs at most 1,032 to one, and a photo has under 100.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF")
UNSET_YEAR = 2000  # A clock that was never set starts in 1970, 1980 or 2000.


class PhotoError(PomariumError):
    """A file cannot be read as a photo, or shows no tree."""


@contextmanager
def _opened(path: Path, name: str) -> Iterator[Image.Image]:
    too_large = PhotoError(f"{name}: it has over {MOST_PIXELS // 10**6} megapixels. Save it at a smaller size.")
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            image = Image.open(file, formats=FORMATS)
            if image.width * image.height > MOST_PIXELS:
                raise too_large
            yield image
        except Image.DecompressionBombError as error:
            raise too_large from error
        except UnidentifiedImageError as error:
            raise PhotoError(
                f"{name}: this is not a JPEG, PNG, WebP or TIFF picture. Save it as a JPEG; on an iPhone, choose "
                "Most Compatible under Settings, Camera, Formats."
            ) from error
        except (OSError, SyntaxError, ValueError) as error:
            raise PhotoError(f"{name}: the picture is damaged or cut short. Copy it again.") from error


def _upright(image: Image.Image) -> Image.Image:
    image.load()
    image.getexif()  # Pillow keeps these tags. Left their bytes too, it rewrites them, and fails on any odd one.
    for key in ("exif", "Raw profile type exif"):
        image.info.pop(key, None)
    return ImageOps.exif_transpose(image)


def photo_size(path: Path, name: str = "") -> tuple[int, int]:
    """Its width and height when upright. Ask this first: it refuses what is not worth unpacking."""
    with _opened(path, name or str(path)) as image:
        if image.width * image.height > MOST_PIXELS_A_BYTE * (size := path.stat().st_size):
            raise PhotoError(
                f"{name or path}: it claims {image.width:,} by {image.height:,} pixels in only {size:,} bytes, "
                "so it is blank or cut short. Copy it again."
            )
        sideways = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8) and image.format != "TIFF"
        return (image.height, image.width) if sideways else image.size


def day_taken(path: Path, name: str = "") -> date | None:
    """By the camera's own clock, if it has a believable one."""
    with _opened(path, name or str(path)) as image, suppress(ValueError):  # Unknown is written as zeros or blanks.
        written = image.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
        day = date.fromisoformat(re.sub("[:/.]", "-", str(written)[:10]))
        if day.year > UNSET_YEAR and (day - date.today()).days <= 1:  # It may be tomorrow where the camera is.
            return day
    return None


def read_photo(path: Path, size: tuple[int, int] | None = None, name: str = "") -> Bytes:
    """(H, W, 3), upright, at the given width and height. What is transparent is white."""
    with _opened(path, name or str(path)) as image:
        if size:
            image.draft("RGB", (max(size), min(size)) if image.width > image.height else (min(size), max(size)))
        upright = _upright(image)
        if upright.mode.startswith("I"):  # 16 bits of grey, which would otherwise be clipped to white
            upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
        if upright.has_transparency_data:
            upright = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright.convert("RGBA"))
        return np.asarray(upright.convert("RGB").resize(size or upright.size, Image.Resampling.LANCZOS, reducing_gap=2))


def read_mask(path: Path) -> Bytes:
    """(H, W), 0 for the background. A grey or palette image keeps its numbers; any other colour is 255."""
    with _opened(path, str(path)) as image:
        upright = _upright(image)
        if upright.mode in ("L", "P"):
            return np.asarray(upright)
        rgba = np.asarray(upright.convert("RGBA"))
        return (rgba[..., :3].any(axis=2) & (rgba[..., 3] > 0)) * np.uint8(255)
