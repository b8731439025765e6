"""ENVI cubes: a text header beside a file of raw values."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from spectral import SpyException
from spectral.io import envi

from engine.arrays import Bools, Floats
from engine.errors import PomariumError
from engine.names import CUBE_SUFFIXES

MOST_PIXELS, MOST_BANDS, MOST_HEADER_BYTES = 30_000_000, 4096, 1 << 20
STRIP_VALUES, MOST_LINE_VALUES = 1 << 23, 20_000_000  # A strip is at least one line.
AXES = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}  # the order of lines, samples and bands in the file


@dataclass(frozen=True, eq=False)
class Cube:
    path: Path
    shape: tuple[int, int, int]  # lines, samples, bands
    interleave: str
    dtype: np.dtype[Any]
    offset: int
    wavelengths_nm: Floats | None
    good: Bools  # (bands,), all but those that the header lists as bad
    no_data: float
    scale: float  # the stored value of a reflectance of 1

    def strips(self) -> list[slice]:
        step = max(STRIP_VALUES // (self.shape[1] * self.shape[2]), 1)
        return [slice(start, min(start + step, self.shape[0])) for start in range(0, self.shape[0], step)]

    def values(self, lines: slice) -> Floats:
        """(lines, samples, bands) as stored, with NaN for no data. The file is mapped anew, so it is never all held."""
        axes = AXES[self.interleave]
        stored = np.memmap(self.path, self.dtype, "r", self.offset, tuple(self.shape[axis] for axis in axes))
        values = np.array(stored.transpose(np.argsort(axes))[lines], np.float32)
        values[(values == self.no_data) | np.isinf(values)] = np.nan
        return values


def header_of(path: Path) -> Path | None:
    """The header of the cube that this file is, or is part of."""
    if path.suffix.lower() == ".hdr":
        return path
    stems = [path.name, path.stem] if path.suffix.lower() in CUBE_SUFFIXES else [path.name]
    return next(
        (found for stem in stems for end in (".hdr", ".HDR") if (found := path.parent / (stem + end)).is_file()), None
    )


def open_cube(path: Path) -> Cube:
    """From its header or its data file."""
    if (header := header_of(path)) is None or header.stat().st_size > MOST_HEADER_BYTES:
        raise PomariumError(f"{path}: this is not an ENVI cube. Give its .hdr file, with the data file beside it.")
    beside = (header.parent / (header.stem + end) for known in CUBE_SUFFIXES for end in (known, known.upper()))
    data = path if path != header else next((each for each in beside if each.is_file() and each != header), None)
    if data is None:
        raise PomariumError(f"{path}: its data file is missing. Put {header.stem}.raw, .img or .dat beside it.")
    try:
        with warnings.catch_warnings(action="ignore"):  # of capitals in the names of fields
            cube = _described({"byte order": "0", **envi.read_envi_header(header)}, data)
    except (SpyException, KeyError, ValueError, TypeError) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise PomariumError(
            f"{header}: this header cannot be read ({cause}). Export the cube again as ENVI."
        ) from error
    lines, samples, bands = cube.shape
    if not (0 < lines * samples <= MOST_PIXELS and lines > 0 and 0 < bands <= MOST_BANDS):
        raise PomariumError(
            f"{header}: it has {lines:,} lines, {samples:,} samples and {bands:,} bands. "
            f"Give a cube of up to {MOST_PIXELS:,} pixels and {MOST_BANDS:,} bands."
        )
    if samples * bands > MOST_LINE_VALUES:
        raise PomariumError(
            f"{header}: a line has {samples:,} samples of {bands:,} bands, which is over {MOST_LINE_VALUES:,} values. "
            "Crop it, or export fewer bands."
        )
    if (size := data.stat().st_size) < (needed := cube.offset + lines * samples * bands * cube.dtype.itemsize):
        raise PomariumError(f"{data}: it is cut short, with {size:,} of {needed:,} bytes. Copy it again.")
    return cube


def _described(fields: dict[str, Any], data: Path) -> Cube:
    envi.check_compatibility(fields)
    if fields.get("file compression", "0") != "0":
        raise ValueError("its data is compressed, and must not be")
    layout, interleave = envi.gen_params(fields), fields["interleave"].lower()
    wavelengths, good = (np.array([x for x in fields.get(name, []) if x], float) for name in ("wavelength", "bbl"))
    if {len(wavelengths), len(good)} - {0, layout.nbands}:
        raise ValueError(f"its lists do not have {layout.nbands} bands")
    if interleave not in AXES or np.dtype(layout.dtype).kind == "c" or layout.offset < 0:
        raise ValueError("its interleave, data type or offset is not that of an image")
    if not 0 < (scale := float(fields.get("reflectance scale factor", 1))) < np.inf:
        raise ValueError(f"its scale factor is {scale}")
    return Cube(
        data,
        (layout.nrows, layout.ncols, layout.nbands),
        interleave,
        np.dtype(layout.dtype),
        layout.offset,
        _in_nm(wavelengths, str(fields.get("wavelength units", "")).lower()),
        good > 0 if len(good) else np.ones(np.clip(layout.nbands, 0, MOST_BANDS), bool),
        float(fields.get("data ignore value", "nan")),
        scale,
    )


def _in_nm(wavelengths: Floats, units: str) -> Floats | None:
    if not len(wavelengths) or not (wavelengths > 0).all() or units in ("index", "wavenumber", "ghz", "mhz"):
        return None
    return wavelengths * (1000 if wavelengths.max() < 30 else 1)  # No camera sees 30 nm, so those are micrometres.


def write_cube(
    header: Path, strips: Iterable[Floats], wavelengths_nm: Floats | None, good: Bools | None = None
) -> None:
    """As 32-bit BIP, in a .img file beside the header."""
    lines, unfinished = 0, header.with_suffix(".part")
    with unfinished.open("wb") as file:
        for strip in strips:
            np.ascontiguousarray(strip, "<f4").tofile(file)
            lines += len(strip)
    unfinished.replace(header.with_suffix(".img"))
    fields = {"lines": lines, "samples": strip.shape[1], "bands": strip.shape[2], "header offset": 0}
    fields |= {"data type": 4, "interleave": "bip", "byte order": 0}
    if wavelengths_nm is not None:
        fields |= {"wavelength units": "Nanometers", "wavelength": wavelengths_nm.tolist()}
    envi.write_envi_header(header, fields | ({} if good is None else {"bbl": good.astype(int).tolist()}))
