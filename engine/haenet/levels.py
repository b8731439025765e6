"""One scale of the network: its voxels, and which sample of the batch each belongs to."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import torch
from torch import Tensor

from engine.sparse.grid import Grid


@dataclass(frozen=True, eq=False)
class Level:
    """Samples lie apart along x, so each one's voxels are consecutive rows."""

    grid: Grid
    borders: Tensor  # (samples - 1,), keys that fall between one sample and the next

    @cached_property
    def sizes(self) -> list[int]:
        edges = [0, *torch.searchsorted(self.grid.keys, self.borders).tolist(), len(self.grid)]
        return [stop - start for start, stop in pairwise(edges)]

    @cached_property
    def coarser(self) -> "Level":
        return Level(self.grid.coarser, self.borders)

    def means(self, x: Tensor) -> Tensor:
        """Global average pooling, as (samples, C)."""
        return torch.stack([part.mean(dim=0) for part in x.split(self.sizes)])

    def peaks(self, x: Tensor) -> Tensor:
        """Global max pooling, as (samples, C). Only one voxel a channel would take its gradient, so none does."""
        return torch.stack([part.amax(dim=0) for part in x.detach().split(self.sizes)])

    def scaled(self, x: Tensor, factors: Tensor) -> Tensor:
        """Each voxel's (C,) features times its sample's (C,) factors."""
        return torch.cat([part * factor for part, factor in zip(x.split(self.sizes), factors, strict=True)])

    def projected(self, x: Tensor, matrices: Tensor) -> Tensor:
        """Each voxel's (C,) features times its sample's (C, D) matrix."""
        samples = zip(x.split(self.sizes), matrices, strict=True)
        return torch.cat([matrix.T @ part.T for part, matrix in samples], dim=1).T  # BLAS is slow with few columns.
