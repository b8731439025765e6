"""Turn points into the network's input, on their own device: a sorted key and a feature row for each voxel."""

from dataclasses import dataclass

import torch
from torch import Tensor

from engine.sparse.keys import VOXEL_M, pack

FEATURES = 10


@dataclass(frozen=True, eq=False)
class Voxels:
    """V voxels made from N points."""

    keys: Tensor  # (V,), sorted
    xyz_m: Tensor  # (V, 3), the mean of each one's points
    features: Tensor  # (V, FEATURES): 1, place within the voxel (3), has colour, RGB (3), chroma (2)
    of_point: Tensor  # (N,), each point's voxel
    a_point: Tensor  # (V,), the first of each voxel's points


def voxelise(xyz_m: Tensor, rgb: Tensor | None) -> Voxels:
    """From (N, 3) float32 coordinates and (N, 3) uint8 colours."""
    places = xyz_m.T.contiguous() * (1 / VOXEL_M)  # Channels first: each step below is then one long vector.
    cells = places.floor()
    keys, of_point, counts = torch.unique(pack(*cells.long()), return_inverse=True, return_counts=True)
    points = torch.arange(len(xyz_m), device=keys.device)
    a_point = torch.empty_like(keys).scatter_reduce_(0, of_point, points, "amin", include_self=False)

    def means(channels: Tensor) -> Tensor:
        return channels.new_zeros(3, len(keys)).scatter_add_(1, of_point.expand(3, -1), channels) / counts

    within = means(places - cells)
    features = within.new_zeros(FEATURES, len(keys))
    features[0], features[1:4] = 1, 3 * (within - 0.5)
    if rgb is not None:
        colour = means(rgb.T.contiguous().float()) / 255
        features[4], features[5:8] = 1, 3 * colour - 1.2
        features[8:] = 6 * (colour[:2] - colour[1:]) / (colour.sum(dim=0) + 0.15)  # The constant quiets dark points.
    mean_m = (cells.index_select(1, a_point) + within) * VOXEL_M
    return Voxels(keys, mean_m.T, features.T.contiguous(), of_point, a_point)
