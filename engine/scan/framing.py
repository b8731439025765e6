"""A scan's frame, from what the user says, then what its file states, then what its points show."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pyproj import CRS
from scipy.spatial.transform import Rotation

from engine.arrays import Bytes, Floats
from engine.errors import ScanError
from engine.names import METRES, UNSCALED, Scale, Units, Up
from engine.scan.bearings.judge import Bearings, take_bearings
from engine.scan.cloud import Frame

UPRIGHT_DEG = {  # the turn, as a rotation vector, that puts each axis upright
    Up.Z: (0, 0, 0),
    Up.MINUS_Z: (180, 0, 0),
    Up.Y: (90, 0, 0),
    Up.MINUS_Y: (-90, 0, 0),
    Up.X: (0, -90, 0),
    Up.MINUS_X: (0, 90, 0),
}
DEGREES = "degree"


class UnsettledError(ScanError):
    """Only a person can say how the scan lies. It carries some of the points, to show them."""

    xyz: Floats  # (n, 3), in the file's frame and units
    rgb: Bytes | None
    bearings: Bearings


@dataclass(frozen=True, eq=False)
class Framing:
    """All that is known before the points are looked at."""

    units: Scale | None = None  # These two are the user's.
    up: Up | None = None
    crs: CRS | None = None
    unit_m: tuple[float, float] | None = None  # as in `RawCloud`
    las_grid: tuple[Floats, Floats] | None = None

    @property
    def known(self) -> Bearings:
        on_map = self.crs is not None and (self.crs.is_projected or self.crs.is_geographic)
        return Bearings(self.units or self._stated_units(), self.up or (Up.Z if on_map else None))

    def bearings(self, sample: Floats) -> Bearings:
        return take_bearings(sample, self.known.units, self.known.up)

    def frame(self, origin: Floats, bearings: Bearings) -> Frame:
        """What the bearings leave open is taken to be metres, and z."""
        if self.units is None and self._stated_units():
            size_m = self._stated_m(origin)
        else:
            size_m = np.full(3, metres_in(bearings.units))
        return Frame(origin, size_m[:, None] * upright_turn(bearings.up, bearings.level), self.crs, self.las_grid)

    def _stated_units(self) -> Scale | None:
        if self.crs is not None and self.crs.is_geographic:
            return DEGREES
        sizes_m = [axis.unit_conversion_factor for axis in self.crs.axis_info] if self.crs else []
        if not (size_m := next(iter(sizes_m or self.unit_m or ()), None)):
            return None
        return next((unit for unit in Units if abs(size_m / METRES[unit] - 1) < 1e-4), str(size_m))

    def _stated_m(self, origin: Floats) -> Floats:
        """For each of x, y and z. A map's own scale error, large in Web Mercator, is measured on the ellipsoid."""
        if self.crs is None or not self.crs.axis_info:
            return np.array(self.unit_m)[[0, 0, 1]]
        stated = [axis.unit_conversion_factor for axis in self.crs.axis_info]
        height = [*stated[2:], *(self.unit_m or ())[1:], 1.0 if self.crs.is_geographic else stated[0]][0]
        step = 1e-5 if self.crs.is_geographic else 1.0
        lon, lat = Frame(origin, crs=self.crs).to_lon_lat(step * np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]])).T
        measured = np.array(CRS(4326).get_geod().inv(lon[[0, 0]], lat[[0, 0]], lon[1:], lat[1:])[2]) / step  # type: ignore[union-attr]
        if np.isnan(measured).any() or np.allclose(measured, stated[0], rtol=0.01):
            return np.array([stated[0], stated[0], height])
        return np.append(measured, height)


def metres_in(units: Scale | None) -> float:
    if units is None or units == UNSCALED:
        return 1.0
    return METRES[Units(units)] if units in METRES else float(units)


def upright_turn(up: Up | None, level: Floats | None = None) -> Floats:
    """(3, 3), to multiply points by from the right."""
    turn = Rotation.from_rotvec(UPRIGHT_DEG[up or Up.Z], degrees=True).as_matrix().round().T
    return turn if level is None else turn @ Rotation.align_vectors([0, 0, 1], level @ turn)[0].as_matrix().T


def as_usual(bearings: Bearings, sample: Floats) -> Bearings:
    """With metres and z for what is open, if the scan is then as high as a tree."""
    usual = replace(bearings, units=bearings.units or Units.M, up=bearings.up or Up.Z)
    height_m = np.ptp(np.quantile(sample @ upright_turn(usual.up)[:, 2], [0.01, 0.99])) * metres_in(usual.units)
    return usual if 0.3 < height_m < 7 else bearings


def check_settled(path: Path, bearings: Bearings, xyz: Floats, rgb: Bytes | None) -> None:
    if bearings.is_settled:
        return
    causes, fixes = [], []
    if bearings.up is None:
        causes.append("which way is up")
        fixes.append("Give the axis that points to the sky, for example --up z or --up -y.")
    if bearings.units is None:
        high = f" (it is {bearings.height:,.1f} of them high)" if bearings.height else ""
        causes.append(f"what its units are{high}")
        fixes.append(
            "Give its units, for example --units m or --units ft. For a cloud made from photographs, "
            "give one known distance: --scale 0.83=2.5m says that 0.83 in the file is really 2.5 m."
        )
    tilted = " Its ground lies across its axes, as in a cloud with no true scale." * (bearings.level is not None)
    error = UnsettledError(f"{path}: the scan does not show {', or '.join(causes)}.{tilted} {' '.join(fixes)}")
    error.xyz, error.rgb, error.bearings = xyz, rgb, bearings
    raise error
