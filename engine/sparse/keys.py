"""A voxel is one integer: its x, y and z cell numbers, 21 bits each. Adding keys adds coordinates."""

import itertools
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np

from engine.arrays import Floats, Ints

Cells = TypeVar("Cells", bound=Any)

VOXEL_M = 0.01
BITS = 21
PLACES = np.array([1 << 2 * BITS, 1 << BITS, 1])
MIDDLE = 1 << BITS - 1  # added to each cell number, so negative cells and their neighbours have keys too


def pack(x: Cells, y: Cells, z: Cells | int = 0) -> Cells:
    """Keys from int64 cell numbers, as arrays or tensors. Cells must lie within a million of the origin."""
    return (x << 2 * BITS) + (y << BITS) + z + int(MIDDLE * PLACES.sum())


def cell_keys(xyz_m: Floats, cell_m: float) -> Ints:
    """The key of each (N, 2 or 3) point's cell."""
    return pack(*np.floor(xyz_m * xyz_m.dtype.type(1 / cell_m)).astype(np.int64).T)


def first_in_each_cell(xyz_m: Floats, cell_m: float) -> Ints:
    """Row numbers that thin a cloud to one point a cell."""
    return np.unique(cell_keys(xyz_m, cell_m), return_index=True)[1]


def stencil(shifts: Iterable[int]) -> Ints:
    """Key steps to every combination of the shifts, with x slowest, as in a dense kernel."""
    return np.array(list(itertools.product(shifts, repeat=3))) @ PLACES


def corner_mask(cells: int) -> int:
    """Bits that take a key to the corner of its cube, whose side of `cells` is a power of two."""
    return ~int((cells - 1) * PLACES.sum())
