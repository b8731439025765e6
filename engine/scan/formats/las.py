"""LAS, LAZ and COPC, through laspy."""

import struct
from collections.abc import Iterator
from pathlib import Path

import laspy
import numpy as np
from laspy import DecompressionSelection as Layers
from pyproj import CRS
from pyproj.exceptions import CRSError

from engine.scan.formats.raw import CHUNK_POINTS, COLOURS, RawCloud, check_room, check_size, check_whole, matching
from engine.scan.relay import XYZ_RGB

ACROSS_KEY, UP_KEY = 3076, 4099  # GeoTIFF's ProjLinearUnitsGeoKey and VerticalUnitsGeoKey
UNIT_CODES_M = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}
RECORD_BYTES = 54  # the least that a variable-length record takes


def read_las(path: Path, fields: tuple[str, ...]) -> Iterator[RawCloud]:
    with open_las(path, all_fields=bool(fields)) as reader:
        header = reader.header
        count = header.point_count
        if not header.are_points_compressed:
            check_room(path, header.offset_to_point_data, header.point_format.size, count)
        check_size(path, count)
        names = list(header.point_format.dimension_names)
        own, crs, done = matching(names, fields), las_crs(header), 0
        for points in reader.chunk_iterator(CHUNK_POINTS):
            done += len(points)
            xyz = np.array([points.x, points.y, points.z])
            colour = np.column_stack([points[name] for name in COLOURS]) if "red" in names else None
            # CloudCompare may save a label as floats, with NaN.
            extras = {name: np.array(points[own[name]], float) for name in own}
            yield RawCloud(xyz, colour, extras, crs, (header.scales, header.offsets), las_unit_m(header))
        check_whole(path, done, count)


def open_las(path: Path, backend: laspy.LazBackend | None = None, *, all_fields: bool = False) -> laspy.LasReader:
    """laspy would read as many records as the header claims, long past the file's end."""
    with path.open("rb") as file:
        head = file.read(247).ljust(247, b"\0")
    records = struct.unpack_from("<I", head, 100)[0] + struct.unpack_from("<I", head, 243)[0] * (head[25] >= 4)
    if head.startswith(b"LASF") and records * RECORD_BYTES > path.stat().st_size:
        raise ValueError(f"its header claims {records:,} records")
    return laspy.open(path, laz_backend=backend, decompression_selection=Layers.all() if all_fields else XYZ_RGB)


def las_crs(header: laspy.LasHeader) -> CRS | None:
    try:
        return header.parse_crs()
    except CRSError:  # Some exporters write "Unknown" for a local scan.
        return None


def las_unit_m(header: laspy.LasHeader) -> tuple[float, float] | None:
    """GeoTIFF keys can give units without a CRS, and heights in other units than the map's."""
    directories = header.vlrs.get("GeoKeyDirectoryVlr")
    units_m = {key.id: UNIT_CODES_M.get(key.value_offset) for each in directories for key in each.geo_keys}
    across_m, up_m = units_m.get(ACROSS_KEY), units_m.get(UP_KEY)
    return (across_m or either_m, up_m or either_m) if (either_m := across_m or up_m) else None
