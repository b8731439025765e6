"""Sampling and grouping: which points each stage keeps, and who their neighbours are."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import torch
from torch import Tensor

from engine.arrays import Floats
from engine.dfsnet import kernels
from engine.dfsnet.architecture import Architecture
from engine.dfsnet.moments import moments
from engine.names import Sampling

FIRST_REACH_M = 0.2  # of a group of input points; it doubles at each stage
BLENDED = 3  # centroids that each point's features are rebuilt from


@dataclass(frozen=True, eq=False)
class Level:
    """M centroids, drawn from the N points of the level before. The first level is drawn from itself."""

    xyz_m: Tensor  # (M, 3)
    own: Tensor  # (M,), rows of the level before
    group: Tensor  # (M, k), rows of the level before
    peers: Tensor  # (M, k), rows of this level
    blend: Tensor  # (N, BLENDED), rows of this level
    moments: Tensor  # (M, MOMENTS), of the peers

    def to(self, device: torch.device) -> Self:
        return type(self)(*(getattr(self, field.name).to(device) for field in fields(self)))


def build_pyramid(xyz_m: Floats, architecture: Architecture) -> list[Level]:
    xyz_m, k = np.ascontiguousarray(xyz_m, np.float32), architecture.neighbours
    tree, rows = kernels.build_tree(xyz_m), np.arange(len(xyz_m))
    peers = kernels.nearest(*tree, xyz_m, k if architecture.learned else 1)
    levels = [(xyz_m, rows, peers, peers, rows[:, None])]
    for _ in architecture.widths[1:]:
        count = -(-len(xyz_m) // architecture.shrink)
        if architecture.sampling == Sampling.FARTHEST:
            own = kernels.farthest(*tree, count)
        else:
            own = np.random.default_rng(count).choice(len(xyz_m), count, replace=False)
        own.sort()  # Points that were near in memory stay so.
        finer_m, xyz_m = xyz_m, xyz_m[own]
        group = peers[own] if architecture.learned else kernels.nearest(*tree, xyz_m, k)
        tree = kernels.build_tree(xyz_m)
        peers = kernels.nearest(*tree, xyz_m, peers.shape[1])
        levels.append((xyz_m, own, group, peers, kernels.nearest(*tree, finer_m, BLENDED)))
    shapes = (moments(level[0], level[3], FIRST_REACH_M * 2**depth) for depth, level in enumerate(levels))
    return [Level(*map(torch.from_numpy, (*level, shape))) for level, shape in zip(levels, shapes, strict=True)]
