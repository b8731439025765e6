"""E57, through pye57: every scan, each moved into the common frame by its own pose. Lengths are always metres."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from pye57 import E57, ScanHeader, libe57
from pye57.utils import convert_spherical_to_cartesian
from pyproj import CRS
from pyproj.exceptions import CRSError
from scipy.spatial.transform import Rotation

from engine.arrays import Floats
from engine.scan.formats.raw import CHUNK_POINTS, RawCloud, check_size, check_whole

CARTESIAN = ["cartesianX", "cartesianY", "cartesianZ", "cartesianInvalidState"]
SPHERICAL = ["sphericalRange", "sphericalAzimuth", "sphericalElevation", "sphericalInvalidState"]
COLOURS = ["colorRed", "colorGreen", "colorBlue"]


def read_e57(path: Path, fields: tuple[str, ...]) -> Iterator[RawCloud]:
    try:
        with E57(os.fspath(path)) as file:
            scans = [scan for index in range(file.scan_count) if (scan := file.get_header(index)).point_count]
            if (count := sum(scan.point_count for scan in scans)) > path.stat().st_size:  # A point takes 4 or more.
                raise ValueError(f"it has too few bytes for its {count:,} points")
            check_size(path, count)
            coloured = all(set(COLOURS) <= set(scan.point_fields) for scan in scans)
            crs, done = _crs(file), 0
            for scan in scans:
                for columns in _chunks(file, scan):
                    points = _posed(scan, columns)
                    done += len(points)
                    colour = np.column_stack([columns[name] for name in COLOURS]) * _to_byte(scan) if coloured else None
                    yield RawCloud(np.ascontiguousarray(points.T), colour, crs=crs, unit_m=(1.0, 1.0))
            check_whole(path, done, count)
    except libe57.E57Exception as error:
        raise ValueError(error) from error


def _chunks(file: E57, scan: ScanHeader) -> Iterator[dict[str, Floats]]:
    """With buffers of our own, since pye57's hold no colour over 8 bits."""
    place = CARTESIAN if CARTESIAN[0] in scan.point_fields else SPHERICAL
    size, buffers = min(scan.point_count, CHUNK_POINTS), libe57.VectorSourceDestBuffer()
    columns = {name: np.empty(size) for name in place + COLOURS if name in scan.point_fields}
    for name, column in columns.items():
        buffers.append(libe57.SourceDestBuffer(file.image_file, name, column, size, True, True))
    reader = scan.points.reader(buffers)
    try:
        while count := reader.read():
            yield {name: column[:count] for name, column in columns.items()}
    finally:
        reader.close()


def _posed(scan: ScanHeader, columns: dict[str, Floats]) -> Floats:
    """(N, 3), and NaN where a ray met nothing."""
    *names, invalid = CARTESIAN if CARTESIAN[0] in columns else SPHERICAL
    points = np.column_stack([columns[name] for name in names])
    points = points if CARTESIAN[0] in columns else convert_spherical_to_cartesian(points)
    if scan.node.isDefined("pose/rotation"):
        quaternion = [scan["pose"]["rotation"][name].value() for name in "xyzw"]
        points = Rotation.from_quat(quaternion).apply(points) if any(quaternion) else points
    if scan.node.isDefined("pose/translation"):
        points += [scan["pose"]["translation"][name].value() for name in "xyz"]
    if invalid in columns:
        points[columns[invalid] != 0] = np.nan
    return points


def _to_byte(scan: ScanHeader) -> float:
    stated = scan.node.isDefined("colorLimits/colorRedMaximum") and scan["colorLimits"]["colorRedMaximum"]
    return 255 / (stated.value() or 255) if isinstance(stated, libe57.IntegerNode | libe57.FloatNode) else 1.0


def _crs(file: E57) -> CRS | None:
    """Only a map in metres can be that of the points."""
    with suppress(CRSError, libe57.E57Exception):
        crs = CRS(file.root["coordinateMetadata"].value())
        if crs.is_projected and crs.axis_info[0].unit_conversion_factor == 1:
            return crs
    return None
