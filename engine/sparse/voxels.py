"""Turn points into the network's input: a sorted key and a feature row for each occupied voxel."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from engine.arrays import Bytes, Floats, Ints
from engine.sparse.keys import cell_keys

VOXEL_M = 0.01
FEATURES = 10


@dataclass(frozen=True, eq=False)
class Voxels:
    """V voxels made from N points."""

    keys: Ints  # (V,), sorted
    xyz_m: Floats  # (V, 3), the mean of each one's points
    features: Floats  # (V, FEATURES): 1, place within the voxel (3), has colour, RGB (3), chroma (2)
    of_point: Ints  # (N,), each point's voxel
    a_point: Ints  # (V,), one of each voxel's points


def voxelise(xyz_m: Floats, rgb: Bytes | None) -> Voxels:
    keys = cell_keys(xyz_m, VOXEL_M)
    order = np.argsort(keys)
    keys = keys[order]
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    colour = np.empty((0, 3), np.uint8) if rgb is None else rgb
    mean_m, features, of_point = _summarise(xyz_m, colour, order, np.append(starts, len(keys)))
    return Voxels(keys[starts], mean_m, features, of_point, order[starts])


@njit(cache=True, nogil=True)
def _summarise(xyz_m: Floats, rgb: Bytes, order: Ints, edges: Ints) -> tuple[Floats, Floats, Ints]:
    count = len(edges) - 1
    mean_m, features = np.empty((count, 3), np.float32), np.zeros((count, FEATURES), np.float32)
    of_point = np.empty(len(order), np.int32)
    for v in range(count):
        x = y = z = red = green = blue = 0.0
        for place in range(edges[v], edges[v + 1]):
            i = order[place]
            of_point[i] = v
            x, y, z = x + xyz_m[i, 0], y + xyz_m[i, 1], z + xyz_m[i, 2]
            if len(rgb):
                red, green, blue = red + rgb[i, 0], green + rgb[i, 1], blue + rgb[i, 2]
        share = 1 / (edges[v + 1] - edges[v])
        features[v, 0] = 1
        for axis, total in enumerate((x, y, z)):
            mean_m[v, axis] = total * share
            cell = np.floor(xyz_m[order[edges[v]], axis] * np.float32(1 / VOXEL_M))
            features[v, 1 + axis] = 3 * (total * share / VOXEL_M - cell - 0.5)
        if len(rgb):
            red, green, blue = red * share / 255, green * share / 255, blue * share / 255
            brightness = red + green + blue + 0.15  # The constant quiets the noise of dark points.
            features[v, 4] = 1
            features[v, 5], features[v, 6], features[v, 7] = 3 * red - 1.2, 3 * green - 1.2, 3 * blue - 1.2
            features[v, 8], features[v, 9] = 6 * (red - green) / brightness, 6 * (green - blue) / brightness
    return mean_m, features, of_point
