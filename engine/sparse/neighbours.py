"""Which input voxel feeds which output voxel, for each offset of a kernel."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from engine.sparse.pairs import Pairs, find_pairs


@dataclass(frozen=True, eq=False)
class NeighbourMap:
    """Under offset k, the target with key t takes from the source with key t + steps[k], if there is one.

    That one rule gives dilation (longer steps), stride (coarser targets) and transposition (coarser
    sources). Each back end asks for the layout it needs, which is then kept.
    """

    source_keys: Tensor  # (N_in,) int64, sorted
    target_keys: Tensor  # (N_out,) int64, sorted
    steps: Tensor  # (K,) int64

    @cached_property
    def transposed(self) -> "NeighbourMap":
        return NeighbourMap(self.target_keys, self.source_keys, -self.steps)

    @property
    def is_symmetric(self) -> bool:
        """Whether the transposed map is this one with its offsets in reverse order."""
        return self.source_keys is self.target_keys and torch.equal(self.steps.flip(0), -self.steps)

    @cached_property
    def table(self) -> Tensor:
        """(K, N_out) int32 source rows, -1 where there is none. Made on the keys' device."""
        table = self.target_keys.new_full((len(self.steps), len(self.target_keys)), -1, dtype=torch.int32)
        if len(self.source_keys):
            for row, step in zip(table, self.steps.tolist(), strict=True):
                wanted = self.target_keys + step
                found = torch.searchsorted(self.source_keys, wanted, out_int32=True).clamp_(
                    max=len(self.source_keys) - 1
                )
                torch.where(self.source_keys[found] == wanted, found, row, out=row)
        return table

    @cached_property
    def links(self) -> list[tuple[Tensor, Tensor]]:
        """(source rows, target rows) for each offset."""
        targets = [torch.nonzero(row >= 0)[:, 0] for row in self.table]
        return [(row[target].long(), target) for row, target in zip(self.table, targets, strict=True)]

    @cached_property
    def pairs(self) -> Pairs:
        return find_pairs(self.source_keys.numpy(), self.target_keys.numpy(), self.steps.numpy())
