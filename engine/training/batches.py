"""The batches of a run, drawn from labelled scans or from scenes that are simulated as it goes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from torch.utils.data import DataLoader, Dataset

from engine.simulate.mixture import mixed_visit
from engine.simulate.truth import simulate
from engine.training.crops import Batch, Scene, draw_batch, prepare_scene

POOL_SCENES = 24  # that a worker draws from at any time
VOXELS_PER_SCENE = 600_000  # drawn from the pool before its oldest scene is replaced
FIRST_SEED = 10**9  # far above the seeds that people type, which stay unseen for evaluation


@dataclass(frozen=True, eq=False)
class Batches(Dataset[Batch]):
    """Batch number n is always the same, so a resumed run sees what an unbroken one would."""

    scenes: list[Scene]  # if empty, scenes are simulated
    voxels: int
    seed: int
    workers: int  # processes; with none, each batch is drawn by the thread that trains on it

    def __getitem__(self, index: int) -> Batch:
        return draw_batch(np.random.default_rng([self.seed, index]), self.scenes or self._pool(index), self.voxels)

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
        oldest = turn * self.voxels // VOXELS_PER_SCENE
        return [_scene(FIRST_SEED * (1 + self.seed) + (oldest + n) * lanes + lane) for n in range(POOL_SCENES)]


@lru_cache(maxsize=2 * POOL_SCENES)
def _scene(seed: int) -> Scene:
    return prepare_scene(simulate(mixed_visit(seed)).truth)
