"""The occupied voxels at one scale, and the neighbour maps that every layer at that scale shares."""

from functools import cached_property

import torch
from torch import Tensor

from engine.sparse.keys import corner_mask, stencil
from engine.sparse.neighbours import NeighbourMap


class Grid:
    """A coarse voxel has the key of its lowest corner, so keys mean the same place at every scale."""

    def __init__(self, keys: Tensor, stride: int = 1) -> None:
        self.keys = keys  # (N,) int64, sorted and distinct
        self.stride = stride
        self._maps: dict[tuple[int, int], NeighbourMap] = {}

    def __len__(self) -> int:
        return len(self.keys)

    def around(self, size: int = 3, dilation: int = 1) -> NeighbourMap:
        """For a convolution that keeps these voxels."""
        if (size, dilation) not in self._maps:
            steps = stencil(range(-(size // 2), size // 2 + 1)) * dilation * self.stride
            self._maps[size, dilation] = NeighbourMap(self.keys, self.keys, torch.from_numpy(steps))
        return self._maps[size, dilation]

    @cached_property
    def coarser(self) -> "Grid":
        return Grid(torch.unique(self.keys & corner_mask(2 * self.stride)), 2 * self.stride)

    @cached_property
    def down(self) -> NeighbourMap:
        """For a 2³ convolution of stride 2, onto `coarser`. Its transpose comes back up."""
        return self.down_to(self.coarser)

    def down_to(self, coarse: "Grid") -> NeighbourMap:
        return NeighbourMap(self.keys, coarse.keys, torch.from_numpy(stencil((0, self.stride))))
