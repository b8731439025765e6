"""Take the columns out of LAS, LAZ and PLY files, as they were saved."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any, BinaryIO

import laspy
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pyproj import CRS
from pyproj.exceptions import CRSError

from engine.arrays import Floats
from engine.errors import ScanError

MAX_POINTS = 300_000_000  # a scan is held in memory whole
CHUNK_POINTS = 1_000_000
MAX_HEADER_BYTES = 1 << 20
PLY_NAMES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "float": "f4",
    "double": "f8",
}
PLY_TYPES = PLY_NAMES | {np.dtype(kind).name: kind for kind in (*PLY_NAMES.values(), "i8", "u8")}
COLOURS = ("red", "green", "blue")
COPY_AGAIN = "Copy or export it again."
# Each library fails in its own way on damaged bytes; lazrs raises RuntimeError.
DAMAGE = (laspy.LaspyException, RuntimeError, ValueError, LookupError, TypeError, OverflowError)


@dataclass(frozen=True, eq=False)
class RawCloud:
    xyz: Floats  # (3, N) float64, in the file's frame and units
    colour: NDArray[Any] | None  # (N, 3), on any scale
    fields: dict[str, NDArray[Any]] = field(default_factory=dict)  # those asked for that the file has
    crs: CRS | None = None
    las_grid: tuple[Floats, Floats] | None = None


def read_las(path: Path, fields: tuple[str, ...]) -> RawCloud:
    with laspy.open(path) as reader:
        header = reader.header
        count = header.point_count
        _check_size(path, count)
        if not header.are_points_compressed:
            stored = max(path.stat().st_size - header.offset_to_point_data, 0) // header.point_format.size
            _check_whole(path, stored, count)
        names = set(header.point_format.dimension_names)
        xyz = np.empty((3, count))
        colour = np.empty((count, 3), np.uint16) if "red" in names else None
        extras = {name: np.empty(count, np.int64) for name in fields if name in names}
        done = 0
        for points in reader.chunk_iterator(CHUNK_POINTS):
            chunk = slice(done, done := done + len(points))
            for axis, name in enumerate("xyz"):
                xyz[axis, chunk] = points[name]
                if colour is not None:
                    colour[chunk, axis] = points[COLOURS[axis]]
            for name, column in extras.items():
                column[chunk] = points[name]
        _check_whole(path, done, count)
        return RawCloud(xyz, colour, extras, las_crs(header), (header.scales, header.offsets))


def las_crs(header: laspy.LasHeader) -> CRS | None:
    try:
        return header.parse_crs()
    except CRSError:  # Some exporters write "Unknown" for a local scan.
        return None


def read_ply(path: Path, fields: tuple[str, ...]) -> RawCloud:
    """The vertices alone. plyfile is GPL, and trimesh refuses meshes of mixed polygons and rounds text to 32 bits."""
    with path.open("rb") as file:
        encoding, count, layout = _ply_header(file)
        _check_size(path, count)
        if encoding == "ascii":
            vertices = pd.read_csv(file, sep=r"\s+", names=list(layout), nrows=count, dtype=float, index_col=False)
            # A line that was cut off lacks its last value, but not its first.
            stored = len(vertices) - int((vertices.tail(1).isna().iloc[:, -1] & vertices["x"].tail(1).notna()).sum())
        else:
            order = {"binary_little_endian": "<", "binary_big_endian": ">"}[encoding]
            vertices = np.fromfile(file, [(name, order + kind) for name, kind in layout.items()], count)
            stored = len(vertices)
    _check_whole(path, stored, count)
    columns = {name: np.asarray(vertices[name]) for name in layout}
    xyz = np.array([columns[name] for name in "xyz"], np.float64)
    if columns["x"].dtype.itemsize == 4 and np.nanmedian(np.abs(xyz), axis=1).max() > 100_000:
        raise ScanError(
            f"{path}: map coordinates were saved as 32-bit floats, which rounds them too coarsely to show fruit. "
            "Export the scan as LAS or LAZ, or as PLY with double precision."
        )
    colour = np.column_stack([columns[name] for name in COLOURS]) if set(COLOURS) <= set(columns) else None
    return RawCloud(xyz, colour, {name: columns[name] for name in fields if name in columns})


def _ply_header(file: BinaryIO) -> tuple[str, int, dict[str, str]]:
    """The encoding, the number of vertices, and each vertex property's NumPy type."""
    header = file.read(MAX_HEADER_BYTES)
    end = re.search(rb"end_header *\r?\n", header)
    if end is None:
        raise ValueError("its header has no end")
    file.seek(end.end())
    lines = [line.split() for line in header[: end.start()].decode("latin-1").lower().splitlines()]
    (_, encoding, _), (_, element, count), *rest = (
        words for words in lines if words and words[0] in ("format", "element", "property")
    )
    if element != "vertex":
        raise ValueError("it does not begin with its vertices")
    properties = takewhile(lambda words: words[0] == "property", rest)
    return encoding, int(count), {name.removeprefix("diffuse_"): PLY_TYPES[kind] for _, kind, name in properties}


READERS: dict[bytes, tuple[str, Callable[[Path, tuple[str, ...]], RawCloud]]] = {
    b"las": ("LAS or LAZ", read_las),
    b"ply": ("PLY", read_ply),
}


def is_scan(path: Path) -> bool:
    with path.open("rb") as file:
        return re.match(rb"(?i)LASF|ply\s", file.read(4)) is not None


def read_raw(path: Path, fields: tuple[str, ...] = ()) -> RawCloud:
    """Choose the reader by the file's first bytes, since names mislead."""
    try:
        with path.open("rb") as file:
            signature = file.read(3).lower()
    except OSError as error:
        raise ScanError(f"{path}: the file cannot be opened ({error.strerror}). Check its name.") from error
    if not signature:
        raise ScanError(f"{path}: the file is empty. {COPY_AGAIN}")
    if signature not in READERS:
        raise ScanError(f"{path}: this is not a 3D scan. Export the point cloud as LAS, LAZ or PLY.")
    kind, reader = READERS[signature]
    try:
        return reader(path, fields)
    except DAMAGE as error:
        raise ScanError(f"{path}: this {kind} file is cut short or damaged ({error}). {COPY_AGAIN}") from error


def _check_size(path: Path, points: int) -> None:
    if points == 0:
        raise ScanError(f"{path}: the scan holds no points. {COPY_AGAIN}")
    if points > MAX_POINTS:
        raise ScanError(f"{path}: {points:,} points is over the limit of {MAX_POINTS:,}. Split the scan into parts.")


def _check_whole(path: Path, stored: int, promised: int) -> None:
    if stored < promised:
        raise ScanError(f"{path}: the file is cut short, with {stored:,} of its {promised:,} points. {COPY_AGAIN}")
