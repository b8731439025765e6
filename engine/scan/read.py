"""Bring a scan file into local metres, with z up and 8-bit colour."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS
from scipy.spatial.transform import Rotation

from engine.arrays import Bytes, Floats
from engine.errors import ScanError
from engine.names import Units, Up
from engine.scan.cloud import Frame, Scan
from engine.scan.formats import CHUNK_POINTS, read_raw
from engine.scan.relay import bits_of

METRES = {Units.M: 1.0, Units.CM: 0.01, Units.MM: 0.001, Units.FT: 0.3048, Units.IN: 0.0254}
UPRIGHT_DEG = {  # the turn, as a rotation vector, that puts each axis upright
    Up.Z: (0, 0, 0),
    Up.MINUS_Z: (180, 0, 0),
    Up.Y: (90, 0, 0),
    Up.MINUS_Y: (-90, 0, 0),
    Up.X: (0, -90, 0),
    Up.MINUS_X: (0, 90, 0),
}
MAX_REACH_M = 4000  # from the middle of a scan; 32-bit floats still hold half a millimetre there
SAMPLE_POINTS = 20_000


def read_scan(path: Path, units: Units | None = None, up: Up | None = None) -> Scan:
    """Read LAS, LAZ or PLY. Unless given, units are those of the file's CRS, or else metres, and z is up."""
    return read_with_fields(path, (), units, up)[0]


def read_with_fields(
    path: Path, fields: tuple[str, ...], units: Units | None = None, up: Up | None = None
) -> tuple[Scan, dict[str, NDArray[Any]]]:
    """The scan, and the named per-point fields in step with its points."""
    raw = read_raw(path, fields)
    if missing := [name for name in fields if name not in raw.fields]:
        raise ScanError(f"{path}: the points have no {', '.join(missing)}. Use a labelled scan, as `simulate` writes.")
    finite = np.logical_and.reduce(np.isfinite(raw.xyz))
    if not finite.any():
        raise ScanError(f"{path}: no point has valid coordinates. Export the scan again.")
    kept = slice(None) if finite.all() else finite
    xyz = raw.xyz[:, kept]
    origin = np.median(xyz[:, :: xyz.shape[1] // SAMPLE_POINTS + 1], axis=1)
    frame = make_frame(origin, raw.crs, raw.las_grid, units, up)

    xyz_m = np.empty(xyz.T.shape, np.float32)
    for start in range(0, len(xyz_m), CHUNK_POINTS):
        xyz_m[start : start + CHUNK_POINTS] = frame.to_local(xyz[:, start : start + CHUNK_POINTS].T)
    if (reach_m := max(xyz_m.max(), -xyz_m.min())) > MAX_REACH_M:
        raise ScanError(
            f"{path}: points lie up to {reach_m / 1000:,.0f} km from the middle of the scan, and the limit is "
            f"{MAX_REACH_M // 1000} km. If it is not in metres, say so, for example --units mm; or cut off the strays."
        )
    rgb = None if raw.colour is None else _colour_bytes(raw.colour[kept])
    scan = Scan(xyz_m, rgb, frame, skipped_points=len(finite) - len(xyz_m))
    return scan, {name: column[kept] for name, column in raw.fields.items()}


def make_frame(
    origin: Floats, crs: CRS | None, las_grid: tuple[Floats, Floats] | None, units: Units | None, up: Up | None
) -> Frame:
    turn = Rotation.from_rotvec(UPRIGHT_DEG[up or Up.Z], degrees=True).as_matrix().round()
    return Frame(origin, _metres_per_unit(crs, origin, units)[:, None] * turn.T, crs, las_grid)


def _metres_per_unit(crs: CRS | None, origin: Floats, units: Units | None) -> Floats:
    """For each of x, y and z. A map's own scale error, large in Web Mercator, is measured on the ellipsoid."""
    if units or crs is None or not crs.axis_info:
        return np.full(3, METRES[units or Units.M])
    stated = [axis.unit_conversion_factor for axis in crs.axis_info]
    height = stated[2] if len(stated) > 2 else 1.0 if crs.is_geographic else stated[0]
    step = 1e-5 if crs.is_geographic else 1.0
    lon, lat = Frame(origin, crs=crs).to_lon_lat(step * np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]])).T
    measured = np.array(CRS(4326).get_geod().inv(lon[[0, 0]], lat[[0, 0]], lon[1:], lat[1:])[2]) / step  # type: ignore[union-attr]
    if np.isnan(measured).any() or np.allclose(measured, stated[0], rtol=0.01):
        return np.array([stated[0], stated[0], height])
    return np.append(measured, height)


def _colour_bytes(colour: NDArray[Any]) -> Bytes | None:
    """Colour from 8 bits, 16 bits or floats."""
    if colour.dtype.kind == "f":
        colour = np.nan_to_num(colour)
        colour = (colour * (255 if colour.max() <= 1 else 1)).round().astype(np.uint16)
    bits = bits_of(colour)
    return (colour >> bits - 8).astype(np.uint8) if bits else None
