"""Settle a scan's units and up axis, or say what must be asked. A wrong guess would give a wrong count."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.names import UNSCALED, Scale, Units, Up
from engine.scan.bearings.floor import FAIR, Floor, find_floors
from engine.scan.bearings.patch import Patch, take_patch
from engine.scan.bearings.upright import AXES, find_up, floor_under, is_backdrop, sure_floor

LEAST_POINTS = 500  # Fewer can show neither a tree nor how they lie.
SCRAP_POINTS = 2000  # Nor can a few more, if they span less than a metre in any unit.
LEVEL = np.cos(np.radians(5))
# The heights, in a file's own numbers, that only one unit explains. Feet and inches have none: 10 could be an apple
# tree in feet or a walnut in metres, and 120 a tree in inches or a sapling in centimetres.
HEIGHTS = {Units.M: (0.5, 4.8), Units.MM: (900, 9000)}
HEIGHTS_ON_GROUND = {Units.M: (0.5, 5.5), Units.CM: (215, 600), Units.MM: (900, 9000)}
WIDE_M = 20  # Over such a length, trees of up to 7 are tall ones in metres far more often than saplings in feet.


@dataclass(frozen=True, eq=False)
class Bearings:
    """What is None is not settled."""

    units: Scale | None
    up: Up | None
    level: Floats | None = None  # the ground's normal, where the scan is to be turned by it and not by `up`
    height: float | None = None  # of what it shows, in the file's units
    blank: bool = False  # It shows nothing to count, however it is read.

    @property
    def is_settled(self) -> bool:
        return self.blank or (self.units is not None and self.up is not None)


def take_bearings(sample: Floats, units: Scale | None, up: Up | None) -> Bearings:
    """From (N, 3) points in no order, and whatever the user or the file says, which stands."""
    said, units = units, None if units == UNSCALED else units
    if units and up:
        return Bearings(units, up)
    if len(sample) < LEAST_POINTS or (patch := take_patch(sample)) is None:
        return Bearings(units, up, blank=True)
    is_scrap = len(sample) < SCRAP_POINTS and patch.sides[2] < 1
    if said != UNSCALED and (is_scrap or _is_bare_ground(patch, AXES[up or Up.Z])):
        return Bearings(units, up, blank=True)
    floors, level = find_floors(sample, patch), None
    rescaled = said not in (None, *Units)
    if up is None:
        floors = [floor for floor in floors if rescaled or not is_backdrop(floor, patch)]
        floors = floors if rescaled else _without_outer_rows(floors, patch)
        up = find_up(patch, floors)
        # A cloud from photographs lies at any angle. So does its ground, where a hillside's would be near an axis.
        if (floor := sure_floor(floors)) and (up is None or (rescaled and floor.up @ AXES[up] < LEVEL)):
            up, level = max(AXES, key=lambda each: floor.up @ AXES[each]), floor.up
    if up is None:
        least, most = (_unit_of(side, HEIGHTS) for side in patch.sides[1:])  # Its height is likely one of these.
        return Bearings(most if said is None and (least == most or (most == Units.MM and not least)) else units, None)
    axis = AXES[up] if level is None else level
    found, height = _units(patch, floor_under(floors, axis), axis)
    return Bearings(found if said is None and level is None else units, up, level, height)


def _without_outer_rows(floors: list[Floor], patch: Patch) -> list[Floor]:
    """In a block, the outermost row is a sheet too, on which the others seem to stand, far higher than any tree."""
    fair = [floor for floor in floors if floor.strength >= FAIR and _unit_of(floor.height, HEIGHTS_ON_GROUND)]
    ground = max(fair, key=lambda floor: floor.strength, default=None)
    if ground is None or patch.sides[2] < 8 * ground.height:
        return floors
    return [floor for floor in floors if floor.height < 2 * ground.height or _unit_of(floor.height, HEIGHTS_ON_GROUND)]


def _is_bare_ground(patch: Patch, up: Floats) -> bool:
    """One smooth sheet that lies level, with nothing on it higher than grass, even in metres."""
    roughness, normals = patch.spreads[:, 0] / patch.spreads[:, 1], patch.directions[:, :, 0]
    lying = (roughness < 0.3) & (np.abs(normals @ up) > 0.85)
    return bool(patch.sides[0] < min(0.4, 0.12 * patch.sides[1]) and lying.mean() > 0.5 > np.median(patch.woodiness))


def _units(patch: Patch, floor: Floor | None, up: Floats) -> tuple[Units | None, float]:
    grounded = floor is not None and floor.strength >= FAIR / 2
    height = floor.height if floor and grounded else float(np.ptp(np.quantile(patch.xyz @ up, [0.003, 0.997])))
    if unit := _unit_of(height, HEIGHTS_ON_GROUND if grounded else HEIGHTS):
        return unit, height
    is_tall = patch.sides[2] > WIDE_M and height < 7 if grounded else height < 9 and _is_high_limb(patch, up)
    return Units.M if is_tall and height > 1 else None, height


def _unit_of(height: float, heights: dict[Units, tuple[float, float]]) -> Units | None:
    return next((unit for unit, (least, most) in heights.items() if least <= height <= most), None)


def _is_high_limb(patch: Patch, up: Floats) -> bool:
    """Bare wood that was cut out of a scan of a tall tree, and so hangs well above the origin."""
    low, high = np.quantile((patch.xyz + patch.middle) @ up, [0.01, 0.99])
    return bool(
        np.median(patch.woodiness) > 0.52 and patch.sides[1] < 0.42 * patch.sides[2] and low > 0.1 * (high - low)
    )
