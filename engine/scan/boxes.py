"""Rectangles on a scan's plan."""

from typing import NamedTuple

import numpy as np

from engine.arrays import Bools, Floats


class Box(NamedTuple):
    """It holds its low edges and not its high ones, so boxes that touch share no point."""

    low_m: tuple[float, float] = (-np.inf, -np.inf)
    high_m: tuple[float, float] = (np.inf, np.inf)

    def holds(self, xyz_m: Floats) -> Bools:
        x, y = xyz_m[:, 0], xyz_m[:, 1]
        return (x >= self.low_m[0]) & (x < self.high_m[0]) & (y >= self.low_m[1]) & (y < self.high_m[1])

    def grown(self, by_m: float) -> "Box":
        return Box((self.low_m[0] - by_m, self.low_m[1] - by_m), (self.high_m[0] + by_m, self.high_m[1] + by_m))

    def meets(self, other: "Box") -> bool:
        return all(self.low_m[axis] < other.high_m[axis] and other.low_m[axis] < self.high_m[axis] for axis in (0, 1))

    def cut(self, axis: int, at_m: float) -> tuple["Box", "Box"]:
        low_m, high_m = ((edge_m[0], at_m) if axis else (at_m, edge_m[1]) for edge_m in self)
        return Box(self.low_m, high_m), Box(low_m, self.high_m)


EVERYWHERE = Box()
