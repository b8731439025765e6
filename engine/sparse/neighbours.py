"""Which input voxel feeds which output voxel, for each offset of a kernel."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from engine.sparse.pairs import Pairs, find_pairs

SEARCHED_AT_ONCE = 9  # offsets; more would save launches on a GPU, and cost memory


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
            steps = self.steps.to(table.device)
            for rows, some in zip(table.split(SEARCHED_AT_ONCE), steps.split(SEARCHED_AT_ONCE), strict=True):
                wanted = self.target_keys + some[:, None]
                found = torch.searchsorted(self.source_keys[:-1], wanted, out_int32=True)
                torch.where(self.source_keys[found] == wanted, found, rows, out=rows)
        return table

    @cached_property
    def packed_links(self) -> tuple[Tensor, Tensor]:
        """(P, 2) int32 source and target rows, offset after offset; and on the CPU, each offset's number of them."""
        found = self.table >= 0
        offset, target = torch.nonzero(found, as_tuple=True)
        return torch.stack([self.table[offset, target], target.int()], dim=1), found.sum(dim=1).int().cpu()

    @cached_property
    def links(self) -> list[tuple[Tensor, Tensor]]:
        """(source rows, target rows) for each offset."""
        pairs, sizes = self.packed_links
        source, target = (rows.contiguous().split(sizes.tolist()) for rows in pairs.T)
        return list(zip(source, target, strict=True))

    @cached_property
    def pairs(self) -> Pairs:
        return find_pairs(self.source_keys.numpy(), self.target_keys.numpy(), self.steps.numpy())
