"""Bring a scan file into local metres, with z up and 8-bit colour."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bytes, Floats
from engine.errors import ScanError
from engine.names import Scale, Up
from engine.scan.bearings.patch import sample_rows
from engine.scan.cloud import Frame, Scan
from engine.scan.formats import read_raw
from engine.scan.formats.raw import CHUNK_POINTS, RawCloud
from engine.scan.framing import Framing, as_usual, check_settled
from engine.scan.relay import bits_of

MAX_REACH_M = 4000  # from the middle of a scan; 32-bit floats still hold half a millimetre there
ORIGIN_POINTS = 20_000


def read_scan(path: Path, units: Scale | None = None, up: Up | None = None) -> Scan:
    """Unless given, units and up are those that the file states or its points show. If neither does, it is refused."""
    return to_scan(path, read_raw(path), units, up)[0]


def to_scan(
    path: Path, raw: RawCloud, units: Scale | None, up: Up | None, *, usual: bool = False
) -> tuple[Scan, dict[str, NDArray[Any]]]:
    """The scan, and the fields in step with its points. With `usual`, metres and z get the benefit of any doubt."""
    stored, raw = raw.xyz.shape[1], only_finite(raw)
    check_any(path, raw.xyz.shape[1])
    xyz, rgb = raw.xyz, colour_bytes(raw.colour, raw.colour)
    framing = Framing(units, up, raw.crs, raw.unit_m, raw.las_grid)
    rows = sample_rows(xyz.shape[1])
    sample = xyz[:, rows].T
    bearings = framing.bearings(sample)
    bearings = as_usual(bearings, sample) if usual else bearings
    check_settled(path, bearings, sample, None if rgb is None else rgb[rows])
    frame = framing.frame(np.median(xyz[:, :: xyz.shape[1] // ORIGIN_POINTS + 1], axis=1), bearings)
    return Scan(to_local(path, frame, xyz), rgb, frame, skipped_points=stored - xyz.shape[1]), raw.fields


def to_local(path: Path, frame: Frame, xyz: Floats) -> Floats:
    """(N, 3) float32, from (3, N) in the file's frame."""
    xyz_m = np.empty(xyz.T.shape, np.float32)
    for start in range(0, len(xyz_m), CHUNK_POINTS):
        xyz_m[start : start + CHUNK_POINTS] = frame.to_local(xyz[:, start : start + CHUNK_POINTS].T)
    if (reach_m := max(xyz_m.max(initial=0), -xyz_m.min(initial=0))) > MAX_REACH_M:
        raise ScanError(
            f"{path}: points lie up to {reach_m / 1000:,.0f} km from the middle of the scan, and the limit is "
            f"{MAX_REACH_M // 1000} km. If it is not in metres, say so, for example --units mm; or cut off the strays."
        )
    return xyz_m


def only_finite(raw: RawCloud) -> RawCloud:
    finite = np.logical_and.reduce(np.isfinite(raw.xyz))
    return raw if finite.all() else raw.only(finite)


def check_any(path: Path, finite_points: int) -> None:
    if not finite_points:
        raise ScanError(f"{path}: no point has valid coordinates. Export the scan again.")


def colour_bytes(colour: NDArray[Any] | None, whole: NDArray[Any] | None) -> Bytes | None:
    """Colour from 8 bits, 16 bits or floats. The whole scan's, or a sample with its brightest, shows which."""
    if colour is None or whole is None or (whole.dtype.kind == "f" and np.isnan(whole).all(axis=0).any()):
        return None
    if whole.dtype.kind == "f":
        scale = 255 if np.nanmax(whole) <= 1 else 1
        colour, whole = ((scale * np.nan_to_num(x).clip(0, 65535)).round().astype(np.uint16) for x in (colour, whole))
    bits = bits_of(whole)
    return (colour >> bits - 8).astype(np.uint8) if bits else None
