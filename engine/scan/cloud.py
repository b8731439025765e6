"""A scan in metres with z up, and the way back to its file's own coordinates."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from pyproj import CRS, Transformer

from engine.arrays import Bytes, Floats, Ints


@dataclass(frozen=True, eq=False)
class Frame:
    """local metres = (file coordinates - origin) @ to_metres. Only small numbers pass through 32 bits."""

    origin: Floats = field(default_factory=lambda: np.zeros(3))  # (3,), in the file's units
    to_metres: Floats = field(default_factory=lambda: np.eye(3))  # (3, 3): units, and the turn that puts z up
    crs: CRS | None = None
    las_grid: tuple[Floats, Floats] | None = None  # scales and offsets, which labelled output keeps

    def to_file(self, xyz_m: Floats) -> Floats:
        return xyz_m @ np.linalg.inv(self.to_metres) + self.origin

    def to_local(self, xyz: Floats) -> Floats:
        return np.einsum("ni,ij->nj", xyz - self.origin, self.to_metres)  # `@` would set BLAS threads spinning.

    def to_lon_lat(self, xyz_m: Floats) -> Floats:
        """(N, 2) degrees in WGS 84; NaN if the scan has no place on Earth."""
        if self._to_wgs84 is None:
            return np.full((len(xyz_m), 2), np.nan)
        x, y, _ = self.to_file(xyz_m).T
        lon_lat = np.column_stack(self._to_wgs84.transform(x.tolist(), y.tolist()))
        return np.where(np.isfinite(lon_lat), lon_lat, np.nan)

    @cached_property
    def _to_wgs84(self) -> Transformer | None:
        if self.crs is None or not (self.crs.is_projected or self.crs.is_geographic):
            return None
        return Transformer.from_crs(self.crs.to_2d(), 4326, always_xy=True)


@dataclass(frozen=True, eq=False)
class Scan:
    """N finite points."""

    xyz_m: Floats  # (N, 3) float32, in the frame's local metres
    rgb: Bytes | None  # (N, 3), None if the sensor has no colour
    frame: Frame = field(default_factory=Frame)
    skipped_points: int = 0  # those in the file that were not finite
    omitted_points: int = 0  # the finite ones that a sample leaves out

    @property
    def points(self) -> int:
        return len(self.xyz_m) + self.omitted_points


@dataclass(frozen=True, eq=False)
class Labels:
    """What each of a scan's N points belongs to. An id of 0 means none."""

    part: Ints  # (N,), a `Part`
    tree_id: Ints  # (N,)
    fruit_id: Ints  # (N,)
