"""What every format's reader returns, and the checks that they share."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS

from engine.arrays import Bools, Floats, Ints
from engine.errors import ScanError

MAX_POINTS = 4_000_000_000  # Their rows are numbered in 32 bits.
MAX_HELD_POINTS = 300_000_000  # for work that needs them all in memory
CHUNK_POINTS = 1_000_000
MAX_HEADER_BYTES = 1 << 20
COLOURS = ("red", "green", "blue")
COLOUR_NAMES = (COLOURS, ("r", "g", "b"), ("rf", "gf", "bf"))
COPY_AGAIN = "Copy or export it again."


@dataclass(frozen=True, eq=False)
class RawCloud:
    """A file's points, or a chunk of them."""

    xyz: Floats  # (3, N) float64, in the file's frame and units
    colour: NDArray[Any] | None  # (N, 3), on any scale
    fields: dict[str, NDArray[Any]] = field(default_factory=dict)  # those asked for that the file has
    crs: CRS | None = None
    las_grid: tuple[Floats, Floats] | None = None
    unit_m: tuple[float, float] | None = None  # across and up, where the file states them apart from a CRS

    def only(self, rows: Ints | Bools) -> "RawCloud":
        colour, fields = None if self.colour is None else self.colour[rows], self.fields.items()
        return replace(self, xyz=self.xyz[:, rows], colour=colour, fields={name: own[rows] for name, own in fields})


def plain_name(name: str) -> str:
    """CloudCompare saves `tree_id` as `scalar_tree_id` in a PLY, and names a second one `tree_id (Extra)`."""
    return re.sub(r"^(scalar|diffuse)_|\(extra\)$|[\W_]", "", name.strip().lower())


def matching(names: Iterable[str], wanted: Iterable[str]) -> dict[str, str]:
    """The file's own name for each wanted field that it has."""
    own = {plain_name(name): name for name in names}
    return {name: own[plain_name(name)] for name in wanted if plain_name(name) in own}


def colour_names(names: Iterable[str]) -> list[str]:
    names = list(names)
    return next((list(found.values()) for each in COLOUR_NAMES if len(found := matching(names, each)) == 3), [])


def from_columns(path: Path, columns: Mapping[str, NDArray[Any]], fields: tuple[str, ...]) -> RawCloud:
    if len(axes := matching(columns, "xyz")) < 3:
        raise ScanError(f"{path}: the points have no x, y and z. Export the point cloud with its coordinates.")
    xyz = np.array([columns[name] for name in axes.values()], np.float64)
    if columns[axes["x"]].dtype.str[1:] == "f4" and _are_map_coordinates(xyz):
        raise ScanError(
            f"{path}: map coordinates were saved as 32-bit floats, which rounds them too coarsely to show fruit. "
            "Export the scan as LAS or LAZ, or with double precision."
        )
    colour = np.column_stack([columns[name] for name in names]) if (names := colour_names(columns)) else None
    return RawCloud(xyz, colour, {name: columns[own] for name, own in matching(columns, fields).items()})


def binary_chunks(path: Path, file: BinaryIO, point: np.dtype, count: int) -> Iterator[NDArray[Any]]:
    check_room(path, file.tell(), max(point.itemsize, 1), count)
    for start in range(0, count, CHUNK_POINTS):
        yield np.fromfile(file, point, min(count - start, CHUNK_POINTS))


def _are_map_coordinates(xyz: Floats) -> bool:
    """Millimetres run as high, but then even the scan's least side is hundreds long."""
    some = xyz[:, :: xyz.shape[1] // 20_000 + 1]
    some = some[:, np.isfinite(some).all(axis=0)]
    return bool(some.size and np.median(np.abs(some), axis=1).max() > 100_000 and np.ptp(some, axis=1).min() < 500)


def check_size(path: Path, points: int, limit: int = MAX_POINTS) -> None:
    if points <= 0:
        raise ScanError(f"{path}: the scan holds no points. {COPY_AGAIN}")
    if points > limit:
        raise ScanError(f"{path}: {points:,} points is over the limit of {limit:,}. Split the scan into parts.")


def check_whole(path: Path, stored: int, promised: int) -> None:
    if stored < promised:
        raise ScanError(f"{path}: the file is cut short, with {stored:,} of its {promised:,} points. {COPY_AGAIN}")


def check_room(path: Path, offset: int, point_bytes: int, promised: int) -> None:
    """Before any memory is set aside for what a header claims."""
    check_whole(path, max(path.stat().st_size - offset, 0) // point_bytes, promised)
    check_size(path, promised)
