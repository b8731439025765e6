"""The tree that was found in a picture. It can be stored, and planned again without the network."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from engine.arrays import Floats, Ints
from engine.pruning.flat import Branch


@dataclass(frozen=True, eq=False)
class Found:
    """B branches through N nodes. Places are pixels of `chance`, which covers the whole picture."""

    chance: Floats  # (H, W) of being this tree's wood, which is where it is over a half
    node_px: Floats  # (N, 2) columns and rows
    width_px: Floats  # (N,)
    node_branch: Ints  # (N,), in order
    parent: Ints  # (B,), -1 for the trunk, which is first
    in_leaf: bool

    @classmethod
    def of(cls, chance: Floats, branches: list[Branch], in_leaf: bool) -> Self:
        return cls(
            chance,
            np.vstack([branch.line_px for branch in branches]),
            np.concatenate([branch.width_px for branch in branches]),
            np.repeat(np.arange(len(branches)), [len(branch.width_px) for branch in branches]),
            np.array([branch.parent for branch in branches]),
            in_leaf,
        )

    @cached_property
    def branches(self) -> list[Branch]:
        starts = np.flatnonzero(np.diff(self.node_branch)) + 1
        parts = np.split(self.node_px, starts), np.split(self.width_px, starts), self.parent.tolist()
        return [Branch(*each) for each in zip(*parts, strict=True)]

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez_compressed(
                file, allow_pickle=False, **{each.name: getattr(self, each.name) for each in fields(self)}
            )

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            return cls(**{name: array if array.ndim else array.item() for name, array in file.items()})
