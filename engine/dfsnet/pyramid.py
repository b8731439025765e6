"""Sampling and grouping: which points each stage keeps, and who their neighbours are."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import torch
from torch import Tensor

from engine.arrays import Floats
from engine.dfsnet import kernels
from engine.dfsnet.architecture import Architecture
from engine.dfsnet.columns import COLUMN_CUES, column_cues
from engine.dfsnet.moments import MOMENTS, moments
from engine.names import Sampling

FIRST_REACH_M = 0.2  # of a group of input points; it doubles at each stage
BLENDED = 3  # centroids that each point's features are rebuilt from
SQUASH = np.array([1, 1, 0.15], np.float32)  # Height counts this little in a stack, so a crown hears of its stem.
CUES = MOMENTS + COLUMN_CUES


@dataclass(frozen=True, eq=False)
class Level:
    """M centroids, drawn from the N points of the level before. The first level is drawn from itself."""

    xyz_m: Tensor  # (M, 3)
    own: Tensor  # (M,), rows of the level before
    group: Tensor  # (M, k), rows of the level before
    peers: Tensor  # (M, k), rows of this level
    stack: Tensor  # (M, k), rows of this level, mostly above and below
    blend: Tensor  # (N, BLENDED), rows of this level
    cues: Tensor  # (M, CUES), of the peers and the columns

    def to(self, device: torch.device) -> Self:
        return type(self)(*(getattr(self, field.name).to(device) for field in fields(self)))


def build_pyramid(xyz_m: Floats, height_m: Floats, architecture: Architecture) -> list[Level]:
    xyz_m, k = np.ascontiguousarray(xyz_m, np.float32), architecture.neighbours
    tree, rows = kernels.build_tree(xyz_m), np.arange(len(xyz_m))
    peers = kernels.nearest(*tree, xyz_m, k if architecture.learned else 1)
    columns = column_cues(xyz_m, height_m)
    levels = [
        (xyz_m, rows, peers, peers, peers, rows[:, None], np.hstack([moments(xyz_m, peers, FIRST_REACH_M), columns]))
    ]
    for depth in range(1, len(architecture.widths)):
        count = -(-len(xyz_m) // architecture.shrink)
        if architecture.sampling == Sampling.FARTHEST:
            own = kernels.farthest(*tree, count)
        else:
            own = np.random.default_rng(count).choice(len(xyz_m), count, replace=False)
        own.sort()  # Points that were near in memory stay so.
        finer_m, xyz_m, columns = xyz_m, xyz_m[own], columns[own]
        group = peers[own] if architecture.learned else kernels.nearest(*tree, xyz_m, k)
        tree = kernels.build_tree(xyz_m)
        peers = kernels.nearest(*tree, xyz_m, peers.shape[1])
        stack = kernels.nearest(*kernels.build_tree(xyz_m * SQUASH), xyz_m * SQUASH, peers.shape[1])
        cues = np.hstack([moments(xyz_m, peers, FIRST_REACH_M * 2**depth), columns])
        levels.append((xyz_m, own, group, peers, stack, kernels.nearest(*tree, finer_m, BLENDED), cues))
    return [Level(*map(torch.from_numpy, level)) for level in levels]
