"""The shape of each point's neighbourhood in a few numbers, which a small network would take long to learn."""

import numpy as np
from numba import njit

from engine.arrays import Floats, Ints

MOMENTS = 13


@njit(cache=True, nogil=True, fastmath=True)
def moments(xyz_m: Floats, peers: Ints, reach_m: float) -> Floats:
    """(N, MOMENTS), each near 1 in size: where the neighbours' middle lies, how they spread, and how far."""
    table = np.empty((len(peers), MOMENTS), np.float32)
    for point in range(len(peers)):
        x = y = z = xx = yy = zz = xy = xz = yz = 0.0
        for peer in peers[point]:
            dx, dy, dz = (
                xyz_m[peer, 0] - xyz_m[point, 0],
                xyz_m[peer, 1] - xyz_m[point, 1],
                xyz_m[peer, 2] - xyz_m[point, 2],
            )
            x, y, z, xx, yy, zz = x + dx, y + dy, z + dz, xx + dx * dx, yy + dy * dy, zz + dz * dz
            xy, xz, yz = xy + dx * dy, xz + dx * dz, yz + dy * dz
        k = peers.shape[1]
        xx, yy, zz, xy, xz, yz = (
            xx - x * x / k,
            yy - y * y / k,
            zz - z * z / k,
            xy - x * y / k,
            xz - x * z / k,
            yz - y * z / k,
        )
        total = xx + yy + zz + 1e-6
        radius_m = np.sqrt(total / k)
        x, y, z = 3 * x / (k * radius_m), 3 * y / (k * radius_m), 3 * z / (k * radius_m)
        xx, yy, zz, xy, xz, yz = xx / total, yy / total, zz / total, xy / total, xz / total, yz / total
        slender = xx * xx + yy * yy + zz * zz + 2 * (xy * xy + xz * xz + yz * yz)  # 1 for a line, 1/3 for a ball
        solid = 27 * (xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz))  # 0 if flat
        size = min(max(2 * np.log(2 * radius_m / reach_m), -4.0), 4.0)
        upright = (
            5 * zz - 1.6,
            8 * slender - 3.6,
            3 * solid - 1.5,
            size,
            z,
            np.hypot(x, y) - 1,
            8 * np.hypot(xz, yz) - 1,
        )
        for column, value in enumerate(upright + (x, y, 4 * (xx - yy), 8 * xy, 8 * xz, 8 * yz)):  # noqa: RUF005
            table[point, column] = value
    return table
