"""Put a scan's points back into the picture that its camera saw."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from engine.arrays import Bools, Bytes, Floats, unit

PIXEL_M = 0.004  # at the fruit's usual range


@dataclass(frozen=True, eq=False)
class Lens:
    """A stereographic projection, which keeps a ball round even at the edge of a wide view."""

    place_m: Floats  # (3,)
    axes: Floats  # (3, 3): down, right and ahead
    pixel: float  # radians, at the middle
    corner: Floats  # (2,), of the picture, in pixels from straight ahead
    size_px: Floats  # (2,)

    @classmethod
    def facing(cls, xyz_m: Floats, place_m: Floats, range_m: float) -> Self:
        ahead = unit(unit(xyz_m - place_m).mean(axis=0))
        right = unit(np.cross(ahead, [1e-6, 0, 1]))
        axes, pixel = np.stack([np.cross(ahead, right), right, ahead]), PIXEL_M / range_m
        at_px = cls(place_m, axes, pixel, np.zeros(2), np.zeros(2)).project(xyz_m)[0]
        return cls(place_m, axes, pixel, at_px.min(axis=0) - 1, np.ptp(at_px, axis=0) + 2)

    def shows(self, xyz_m: Floats) -> Bools:
        at_px = self.project(xyz_m)[0]
        return ((at_px >= 0) & (at_px <= self.size_px)).all(axis=1)

    def project(self, xyz_m: Floats) -> tuple[Floats, Floats]:
        """The (N, 2) line and column of each point, and its (N,) range."""
        seen_m = np.einsum("nc,ac->na", xyz_m - self.place_m, self.axes)
        range_m = np.linalg.norm(seen_m, axis=1)
        return 2 * seen_m[:, :2] / (range_m + seen_m[:, 2] + 1e-9)[:, None] / self.pixel - self.corner, range_m

    def rays(self, at_px: Floats) -> Floats:
        """The (N, 3) direction through each place in the picture."""
        half = (at_px + self.corner) * self.pixel / 2
        return unit(np.column_stack([2 * half, 1 - np.square(half).sum(axis=1)])) @ self.axes

    def pixel_m(self, at_px: Floats, range_m: Floats) -> Floats:
        """The width of a pixel at each place and range."""
        return range_m * self.pixel / (1 + np.square((at_px + self.corner) * self.pixel / 2).sum(axis=-1))


@dataclass(frozen=True, eq=False)
class Picture:
    """H x W pixels. All three are 0 where the camera recorded nothing."""

    rgb: Bytes  # (H, W, 3)
    range_m: Floats  # (H, W)
    cover: Bytes  # (H, W), 255 where points lie as densely as usual


def develop(at_px: Floats, range_m: Floats, rgb: Bytes) -> Picture:
    """Share each point among the four pixels round it, so that a scan coarser than the picture leaves no holes."""
    shape, whole = np.floor(at_px.max(axis=0)).astype(int) + 3, np.floor(at_px).astype(int)
    part, first = at_px - whole, whole[:, 0] * shape[1] + whole[:, 1]
    sums = np.zeros((5, shape.prod()), np.float32)
    for down, right in np.ndindex(2, 2):
        share = np.abs(1 - down - part[:, 0]) * np.abs(1 - right - part[:, 1])
        for total, values in zip(sums, (*rgb.T, range_m, 1), strict=True):
            total += np.bincount(first + down * shape[1] + right, share * values, len(total))
    sums = ndimage.gaussian_filter(sums.reshape(5, *shape), (0, 0.4, 0.4), radius=1)
    cover = np.minimum(sums[4] / np.median(sums[4][sums[4] > 0]) / 0.6, 1)
    cover *= cover > 0.15
    means = sums[:4] / np.maximum(sums[4], 1e-9) * (cover > 0)
    return Picture(np.moveaxis(means[:3], 0, 2).round().astype(np.uint8), means[3], (255 * cover).astype(np.uint8))
