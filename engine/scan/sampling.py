"""Stand in for a scan that passes by in chunks."""

from collections import deque
from pathlib import Path

import numpy as np

from engine.scan.bearings.patch import SAMPLE_POINTS
from engine.scan.formats import joined
from engine.scan.formats.raw import RawCloud
from engine.scan.read import check_any, only_finite

MOST_POINTS = 8 * SAMPLE_POINTS


class Sampler:
    """Every point has the same chance, which halves whenever the sample is full."""

    def __init__(self) -> None:
        self.points = self.skipped = 0
        self.low, self.high = np.full(3, np.inf), np.full(3, -np.inf)
        self._rng, self._share = np.random.default_rng(0), 1.0
        self._drawn, self._brightest = deque[RawCloud](), deque[RawCloud]()

    def add(self, stored: RawCloud) -> RawCloud:
        """Returns the chunk's finite points."""
        chunk = only_finite(stored)
        self.points += (count := chunk.xyz.shape[1])
        self.skipped += stored.xyz.shape[1] - count
        if count:
            self.low, self.high = np.fmin(self.low, chunk.xyz.min(axis=1)), np.fmax(self.high, chunk.xyz.max(axis=1))
            self._drawn.append(self._draw(chunk, self._share))
        if count and chunk.colour is not None:  # However few, they show the depth of colour.
            self._brightest.append(chunk.only(np.nan_to_num(chunk.colour).argmax(keepdims=True)[0] // 3))
        while self._share * self.points > MOST_POINTS:
            self._drawn, self._share = deque([self._draw(joined(self._drawn), 0.5)]), self._share / 2
        return chunk

    def sample(self, path: Path) -> RawCloud:
        check_any(path, self.points)
        return joined(self._drawn + self._brightest * (self._share < 1))

    def _draw(self, chunk: RawCloud, share: float) -> RawCloud:
        return chunk if share == 1 else chunk.only(np.flatnonzero(self._rng.random(chunk.xyz.shape[1]) < share))
