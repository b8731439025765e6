"""From frames to one file: reflectance, then fewer bands, then stitching."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from engine.arrays import Floats
from engine.errors import PomariumError
from engine.names import Reduction
from engine.trim.cubes.read import header_of, open_cube, write_cube
from engine.trim.cubes.reduction import MOST_VALUES, Projection, band_means, camera_bands, fit_reduction
from engine.trim.cubes.reflectance import References, Reflectance, calibrate
from engine.trim.cubes.stitching import stitch
from engine.trim.photos import photo_size, read_mask, read_photo
from engine.trim.picture import BANDS_NM, from_bands

PICTURES = (".png", ".jpg", ".jpeg")
MOST_PHOTO_PIXELS = 15_000_000  # in all of the frames; larger ones are shrunk to it


@dataclass(frozen=True)
class Keeping:
    """Which bands to keep. By default, all of one frame, and a camera's of several."""

    wavelengths_nm: list[float] = field(default_factory=list)
    method: Reduction | None = None
    count: int = 3
    mask: Path | None = None


def prepare_frames(paths: list[Path], out: Path, references: References, keeping: Keeping) -> None:
    cubes, as_picture = [open_cube(path) for path in paths if header_of(path)], out.suffix.lower() in PICTURES
    given = [*paths, *(open_cube(x).path for x in (references.white, references.dark) if x), *(x.path for x in cubes)]
    written = [out] if as_picture else [out, out.with_suffix(".img")]
    if {x.resolve() for x in written} & {x.resolve() for path in given for x in (path, header_of(path) or path)}:
        raise PomariumError(f"{out}: writing it would replace a file that was given. Choose another name.")
    if not as_picture and (out.suffix.lower() != ".hdr" or not cubes):
        raise PomariumError(f"{out}: end the name in .png or .jpg for a picture, or in .hdr for a cube made of cubes.")
    if len(cubes) < len(paths) and (cubes or references != References() or keeping != Keeping()):
        raise PomariumError("Photos can only be stitched, to other photos. References and bands are for cubes.")
    out.parent.mkdir(parents=True, exist_ok=True)
    if not cubes:
        sizes = np.array([photo_size(path) for path in paths])
        sizes = np.ceil(sizes * min((MOST_PHOTO_PIXELS / sizes.prod(axis=1).sum()) ** 0.5, 1)).astype(int).tolist()
        frames = [read_photo(path, tuple(size)).astype(np.float32) for path, size in zip(paths, sizes, strict=True)]
        rgb = _joined(paths, frames)
        Image.fromarray(np.nan_to_num(rgb).round().astype(np.uint8)).save(out, quality=95)
        return
    if odd := [x for x in cubes if x.shape[2] != cubes[0].shape[2]]:
        raise PomariumError(f"{odd[0].path}: its bands are not those of {cubes[0].path}. Give frames from one camera.")
    sources = [calibrate(cube, references) for cube in cubes]
    projection = _projection(sources[0], keeping, several=len(cubes) > 1 and not as_picture)
    if projection is None and not as_picture:
        write_cube(out, sources[0].strips(), cubes[0].wavelengths_nm, cubes[0].good)
        return
    _check_room(paths, sum(x.shape[0] * x.shape[1] for x in cubes) * (projection.weights.shape[1] if projection else 4))
    whole = _joined(paths, [projection.apply(x) if projection else camera_bands(x) for x in sources])
    if projection and not as_picture:
        write_cube(out, [whole], projection.wavelengths_nm)
        return
    if projection:  # in false colour
        whole = whole[..., np.arange(3) % whole.shape[2]]
        whole = whole - np.nanquantile(whole, 0.005, axis=(0, 1))
    Image.fromarray(from_bands(whole).rgb).save(out, quality=95)


def _projection(source: Reflectance, keeping: Keeping, several: bool) -> Projection | None:
    """It is fitted to the first frame, so that all frames have the same bands."""
    if keeping.method:
        return fit_reduction(
            source, keeping.method, keeping.count, read_mask(keeping.mask) > 0 if keeping.mask else None
        )
    if keeping.wavelengths_nm:
        if projection := band_means(source.cube, [(nm, nm) for nm in keeping.wavelengths_nm]):
            return projection
        raise PomariumError(
            f"{source.cube.path}: it has no sound band near one of those. `pomarium inspect` lists them."
        )
    if not several:
        return None
    return band_means(source.cube, sorted(BANDS_NM)) or fit_reduction(
        source, Reduction.PCA, min(3, source.cube.shape[2])
    )


def _check_room(paths: list[Path], values: int) -> None:
    if values > MOST_VALUES:
        raise PomariumError(
            f"{paths[0]}: that is {values:,} values to hold, of {MOST_VALUES:,}. Use fewer frames or bands."
        )


def _joined(paths: list[Path], frames: list[Floats]) -> Floats:
    return stitch(dict(zip(map(str, paths), frames, strict=True))) if len(frames) > 1 else frames[0]
