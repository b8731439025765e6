"""Bring a scan file into local metres, with z up and 8-bit colour."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bytes
from engine.errors import ScanError
from engine.names import Scale, Up
from engine.scan.bearings.patch import sample_rows
from engine.scan.cloud import Scan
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
    stored, raw = raw.xyz.shape[1], only_finite(path, raw)
    xyz, rgb, framing = raw.xyz, colour_bytes(raw.colour), Framing(units, up, raw.crs, raw.unit_m, raw.las_grid)
    rows = sample_rows(xyz.shape[1])
    sample = xyz[:, rows].T
    bearings = framing.bearings(sample)
    bearings = as_usual(bearings, sample) if usual else bearings
    check_settled(path, bearings, sample, None if rgb is None else rgb[rows])
    frame = framing.frame(np.median(xyz[:, :: xyz.shape[1] // ORIGIN_POINTS + 1], axis=1), bearings)

    xyz_m = np.empty(xyz.T.shape, np.float32)
    for start in range(0, len(xyz_m), CHUNK_POINTS):
        xyz_m[start : start + CHUNK_POINTS] = frame.to_local(xyz[:, start : start + CHUNK_POINTS].T)
    if (reach_m := max(xyz_m.max(), -xyz_m.min())) > MAX_REACH_M:
        raise ScanError(
            f"{path}: points lie up to {reach_m / 1000:,.0f} km from the middle of the scan, and the limit is "
            f"{MAX_REACH_M // 1000} km. If it is not in metres, say so, for example --units mm; or cut off the strays."
        )
    return Scan(xyz_m, rgb, frame, skipped_points=stored - len(xyz_m)), raw.fields


def only_finite(path: Path, raw: RawCloud) -> RawCloud:
    finite = np.logical_and.reduce(np.isfinite(raw.xyz))
    if finite.all():
        return raw
    if not finite.any():
        raise ScanError(f"{path}: no point has valid coordinates. Export the scan again.")
    fields = {name: column[finite] for name, column in raw.fields.items()}
    return replace(
        raw, xyz=raw.xyz[:, finite], colour=None if raw.colour is None else raw.colour[finite], fields=fields
    )


def colour_bytes(colour: NDArray[Any] | None) -> Bytes | None:
    """Colour from 8 bits, 16 bits or floats."""
    if colour is None or (colour.dtype.kind == "f" and np.isnan(colour).all(axis=0).any()):
        return None
    if colour.dtype.kind == "f":
        colour = np.nan_to_num(colour).clip(0, 65535)
        colour = (colour * (255 if colour.max() <= 1 else 1)).round().astype(np.uint16)
    bits = bits_of(colour)
    return (colour >> bits - 8).astype(np.uint8) if bits else None
