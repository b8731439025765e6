"""Cast a grid of rays into a row, so that near things hide far ones."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from engine.arrays import Floats, Ints
from engine.simulate.row import Row
from engine.simulate.shapes import QUADRICS, Form

SKY, GROUND = -2, -1
BOARD = int(Form.BOARD)


@dataclass(frozen=True, eq=False)
class View:
    """An H x W grid of rays from one place. The first line of the grid is the lowest."""

    origin_m: Floats  # (3,)
    direction: Floats  # (H, W, 3)
    range_m: Floats  # (H, W), infinite for the sky
    hit: Ints  # (H, W), a shape's number, GROUND or SKY


def look(row: Row, origin_m: Floats, bearings: Floats, elevations: Floats) -> View:
    """The view across the row, for evenly spaced angles in radians. Bearing 0 faces the row squarely."""
    facing = -np.sign(origin_m[1])
    flat = np.cos(elevations)[:, None]
    direction = np.stack(
        np.broadcast_arrays(flat * np.sin(bearings), facing * flat * np.cos(bearings), np.sin(elevations)[:, None]),
        axis=-1,
    )
    normal = np.append(-row.slope, 1)
    descent = -direction @ normal
    range_m = np.where(descent > 1e-3, origin_m @ normal / np.maximum(descent, 1e-3), np.inf)
    hit = np.where(descent > 1e-3, GROUND, SKY).astype(np.int32)
    shapes = row.shapes
    _strike(
        shapes.centre_m - origin_m, shapes.axes_m, shapes.form, facing, bearings, elevations, direction, range_m, hit
    )
    return View(origin_m, direction, range_m, hit)


@njit(cache=True, nogil=True, fastmath={"contract", "arcp"})
def _strike(
    centres: Floats,
    axes: Floats,
    forms: Ints,
    facing: float,
    bearings: Floats,
    elevations: Floats,
    direction: Floats,
    range_m: Floats,
    hit: Ints,
) -> None:
    """Test each shape against the rays that pass near it, and keep the nearest hit on each ray."""
    inverse = np.empty((3, 3))
    for shape in range(len(centres)):
        x, y, z = centres[shape, 0], centres[shape, 1], centres[shape, 2]
        if y * facing < 0.25:
            continue
        level, distance = np.hypot(x, y), np.sqrt(x * x + y * y + z * z)
        wide = tall = 0.0
        for i in range(3):
            ax, ay, az = axes[shape, i, 0], axes[shape, i, 1], axes[shape, i, 2]
            wide += abs(ax * y - ay * x) / level
            tall += abs(az * level - z * (ax * x + ay * y) / level) / distance
            for j in range(3):
                inverse[i, j] = axes[shape, i, j] / (ax * ax + ay * ay + az * az)
        left, right = _span(bearings, np.arctan2(x, y * facing), 1.15 * wide / level)
        low, high = _span(elevations, np.arctan2(z, level), 1.15 * tall / distance)
        start = _turned(inverse, -x, -y, -z)
        for v in range(low, high):
            for u in range(left, right):
                ray = _turned(inverse, direction[v, u, 0], direction[v, u, 1], direction[v, u, 2])
                reach = _meet(forms[shape], start, ray)
                if reach < range_m[v, u]:
                    range_m[v, u], hit[v, u] = reach, shape


Vector = tuple[float, float, float]


@njit(inline="always")
def _span(angles: Floats, middle: float, half: float) -> tuple[int, int]:
    step = angles[1] - angles[0]
    first, last = (middle - half - angles[0]) / step, (middle + half - angles[0]) / step
    return max(int(np.ceil(first)), 0), min(int(np.floor(last)) + 1, len(angles))


@njit(inline="always")
def _turned(m: Floats, x: float, y: float, z: float) -> Vector:
    return (
        m[0, 0] * x + m[0, 1] * y + m[0, 2] * z,
        m[1, 0] * x + m[1, 1] * y + m[1, 2] * z,
        m[2, 0] * x + m[2, 1] * y + m[2, 2] * z,
    )


@njit(error_model="numpy")
def _meet(form: int, start: Vector, ray: Vector) -> float:
    """How far a ray goes before it meets a unit shape; infinity if it misses."""
    (x, y, z), (dx, dy, dz) = start, ray
    a, b, c, d, e = QUADRICS[form, 0], QUADRICS[form, 1], QUADRICS[form, 2], QUADRICS[form, 3], QUADRICS[form, 4]
    square = a * dx * dx + b * dy * dy + c * dz * dz
    linear = 2 * (a * x * dx + b * y * dy + c * z * dz) + d * dz
    constant = a * x * x + b * y * y + c * z * z + d * z + e
    discriminant = linear * linear - 4 * square * constant
    if discriminant < 0:
        return np.inf
    q = -0.5 * (linear + np.copysign(np.sqrt(discriminant), linear))  # stable for a board, where square is 0
    nearest = np.inf
    for t in (q / square, constant / q):
        px, py, pz = x + t * dx, y + t * dy, z + t * dz
        spread = max(px * px, py * py) if form == BOARD else px * px + py * py
        if 0 < t < nearest and spread <= 1.001 and abs(pz) <= 1.001:
            nearest = t
    return nearest
