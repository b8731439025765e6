"""The Point Cloud Library's format, through pypcd4. VIEWPOINT is the sensor's pose, and does not move the points."""

import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from pypcd4.pypcd4 import Encoding, MetaData, PointCloud

from engine.errors import ScanError
from engine.scan.formats.raw import (
    CHUNK_POINTS,
    MAX_HEADER_BYTES,
    MAX_HELD_POINTS,
    RawCloud,
    binary_chunks,
    check_size,
    check_whole,
    from_columns,
)

MOST_VALUES = 2048  # of one point; PCL's longest descriptor has 1,980
MOST_PACKING = 88  # LZF makes at most 264 bytes from 3
MOST_UNPACKED_BYTES = 2 << 30


def read_pcd(path: Path, fields: tuple[str, ...]) -> Iterator[RawCloud]:
    with path.open("rb") as file:
        header, start = _checked_header(path, file.read(MAX_HEADER_BYTES))
        if header.data == Encoding.BINARY:
            file.seek(start)
            yield from (
                _raw(path, each, fields) for each in binary_chunks(path, file, header.build_dtype(), header.points)
            )
            return
        check_size(path, header.points, MAX_HELD_POINTS)
        file.seek(0)
        points = np.atleast_1d(PointCloud.from_fileobj(file).pc_data)
    check_whole(path, len(points), header.points)
    yield from (_raw(path, points[at : at + CHUNK_POINTS], fields) for at in range(0, len(points), CHUNK_POINTS))


def _raw(path: Path, points: np.ndarray, fields: tuple[str, ...]) -> RawCloud:
    columns = {name: points[name] for name in points.dtype.names or ()}
    raw, packed = from_columns(path, columns, fields), columns.get("rgb", columns.get("rgba"))
    if packed is None or packed.itemsize != 4:
        return raw
    return replace(raw, colour=PointCloud.decode_rgb(np.ascontiguousarray(packed)))


def _checked_header(path: Path, head: bytes) -> tuple[MetaData, int]:
    """With the place where the points start. pypcd4 sets aside whatever memory the header asks for."""
    if (end := re.search(rb"(?m)^DATA .*\n", head)) is None:
        raise ValueError("its header has no end")
    header = MetaData.parse_header(head[: end.end()].decode("latin-1").splitlines())
    if not 0 < sum(header.count) <= MOST_VALUES or min(header.count) < 0:
        raise ValueError(f"its header claims {sum(header.count):,} values for each point")
    point_bytes = header.build_dtype().itemsize
    if header.data not in (Encoding.BINARY, Encoding.ASCII):
        packed, unpacked = struct.unpack("<II", head[end.end() : end.end() + 8].ljust(8, b"\xff"))
        if packed > path.stat().st_size - end.end() - 8 or unpacked > MOST_PACKING * packed:
            raise ValueError(f"it has no room for its {header.points:,} points")
        if unpacked > MOST_UNPACKED_BYTES:
            raise ScanError(
                f"{path}: unpacked, it is past the limit of {MOST_UNPACKED_BYTES >> 30} GB. Save it as LAZ."
            )
        check_whole(path, unpacked // point_bytes, header.points)
    return header, end.end()
