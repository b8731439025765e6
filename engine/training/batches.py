"""The batches of a run, drawn from labelled scans or from scenes that are simulated as it goes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.random import Generator
from torch.utils.data import DataLoader, Dataset

Scene = TypeVar("Scene")
Batch = TypeVar("Batch")

POOL_SCENES = 24  # that a worker draws from at any time
FIRST_SEED = 10**9  # far above the seeds that people type, which stay unseen for evaluation


@dataclass(frozen=True, eq=False)
class Batches(Dataset[Batch], Generic[Scene, Batch]):
    """Batch number n is always the same, so a resumed run sees what an unbroken one would."""

    scenes: list[Scene]  # if empty, scenes are simulated
    voxels: int
    seed: int
    workers: int  # processes; with none, each batch is drawn by the thread that trains on it
    draw: Callable[[Generator, list[Scene], int], Batch]
    simulate: Callable[[int], Scene]  # from a seed
    voxels_per_scene: int  # drawn from the pool before its oldest scene is replaced

    def __getitem__(self, index: int) -> Batch:
        return self.draw(np.random.default_rng([self.seed, index]), self.scenes or self._pool(index), self.voxels)

    def feed(self, numbers: range) -> Iterator[Callable[[], Batch]]:
        """For each number, a function that gives its batch. Workers run ahead, so that a GPU does not wait."""
        if not self.workers:
            return (partial(self.__getitem__, number) for number in numbers)
        loader = DataLoader(self, batch_size=None, sampler=numbers, num_workers=self.workers)
        return (partial(lambda ready: ready, batch) for batch in loader)

    def _pool(self, index: int) -> list[Scene]:
        """Workers take batches in turn, so each has a lane of scenes that no other simulates."""
        lanes = max(self.workers, 1)
        turn, lane = divmod(index, lanes)
        oldest = turn * self.voxels // self.voxels_per_scene
        first = FIRST_SEED * (1 + self.seed) + oldest * lanes + lane
        return [_scene(self.simulate, first + n * lanes) for n in range(POOL_SCENES)]


@lru_cache(maxsize=2 * POOL_SCENES)
def _scene(simulate: Callable[[int], Any], seed: int) -> Any:
    return simulate(seed)
