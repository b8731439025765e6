"""What scoring is given: a pruning, its block's thresholds, and hourly series."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

from engine.arrays import Floats
from engine.errors import PomariumError
from engine.names import System
from engine.scoring.cleaning import EPOCH, midnight_hour, solar_hour

BASELINE_DAYS = 7
WINDOW_DAYS = 4
VERDICT_DAY = 10
LAST_DAY = 60
BLOOM_TO_LEAF_OUT = timedelta(30)
LEAFY = timedelta(165)  # from leaf-out until the leaves thin
WINTER = timedelta(220)  # the longest wait for leaves
YEAR = timedelta(365)
TROPIC_DEG = 23.5
GOOD_ANGLES_DEG = {
    System.TALL_SPINDLE: (40.0, 140.0),
    System.CENTRAL_LEADER: (30.0, 60.0),
    System.FRUITING_WALL: (40.0, 140.0),
    System.OPEN_VASE: (30.0, 60.0),
    System.UFO: (0.0, 30.0),
}


@dataclass(frozen=True)
class Thresholds:
    """A block's settings."""

    light_gain: float = 0.25  # The variation of light must fall by more than this share.
    angle_range_deg: tuple[float, float] | None = None  # None: that of the training system
    angle_swing: float = 0.10  # A good limb moves by less than this share of its angle.
    good_limb_share: float = 0.8
    temperature_range_c: float = 2.0
    humidity_range_points: float = 5.0
    open_transmittance: float = 0.70  # Too open is above this,
    open_rise: float = 0.20  # and at least this far above the baseline.
    most_removed_share: float = 1 / 3

    def __post_init__(self) -> None:
        shares = "light_gain", "angle_swing", "good_limb_share", "open_transmittance", "open_rise", "most_removed_share"
        for name, most in (
            dict.fromkeys(shares, 1) | {"temperature_range_c": 100, "humidity_range_points": 100}
        ).items():
            if not 0 < getattr(self, name) <= most:
                raise PomariumError(f"{name} is {getattr(self, name):g}. Give a number above 0 and at most {most}.")
        if self.angle_range_deg and not 0 <= self.angle_range_deg[0] < self.angle_range_deg[1] <= 180:
            raise PomariumError("The range of good angles must rise, between 0° (upright) and 180° (hanging).")

    def good_angles_deg(self, system: System) -> tuple[float, float]:
        return self.angle_range_deg or GOOD_ANGLES_DEG[system]


@dataclass(frozen=True, eq=False)
class Series:
    """One sensor's hourly means of one quantity. A sensor may come in several pieces, of any length or none."""

    sensor: str
    role: str  # a Role
    quantity: str  # a Quantity
    first_hour: int  # the solar hour of means[0]
    means: Floats  # (hours,), NaN in gaps


@dataclass(frozen=True)
class Pruning:
    day: date
    system: System
    latitude: float
    longitude: float
    now_s: float  # UTC. Only the solar days finished by then count.
    leaf_out: date | None = None  # as entered
    full_blooms: tuple[date, ...] = ()  # the block's, of any years
    removed_share: float | None = None
    next_day: date | None = None  # of the next pruning, which ends this one's score
    rule_score: float | None = None  # from an audit
    scan_angles_deg: tuple[float, ...] = ()  # of the limbs, in a scan after pruning
    scan_angles_before_deg: tuple[float, ...] = ()

    @cached_property
    def leaves_from(self) -> date | None:
        """Leaf-out of the season that the pruning is in or is waiting for, if it is known."""
        near = (day for day in self._leaf_outs if self.day - LEAFY <= day <= self.day + WINTER)
        return self.leaf_out or min(near, default=None)

    @cached_property
    def dormant(self) -> bool:
        """With no date to go by, the winter half of the year is dormant: a bare tree must never be a baseline."""
        if self.leaves_from:
            return self.day < self.leaves_from
        return abs(self.latitude) > TROPIC_DEG and (5 <= self.day.month <= 10) == (self.latitude < 0)

    @cached_property
    def day_zero(self) -> date:
        """Days are counted from the pruning, or from leaf-out if it was dormant."""
        return max(self.day, self.leaves_from or self.day)

    @cached_property
    def today(self) -> date:
        return EPOCH + timedelta(int(solar_hour(self.now_s, self.longitude)) // 24)

    @property
    def undated(self) -> bool:
        """Dormant, and nobody has said when the leaves come."""
        return self.dormant and not self.leaves_from

    @cached_property
    def days(self) -> range:
        """The finished days after the pruning. Those up to leaf-out are numbered 0 and below."""
        end = min(self.today, self.next_day or date.max)
        return range((self.day - self.day_zero).days + 1, min((end - self.day_zero).days, LAST_DAY + 1))

    @property
    def sensed_days(self) -> int:
        """How many days after day 0 the sensors can speak of."""
        return 0 if self.undated else max(self.days.stop - 1, 0)

    @property
    def last_leafy_hours(self) -> range:
        """The solar hours of the season before a dormant pruning."""
        earlier = (day for day in self._leaf_outs if abs(day - (self.day_zero - YEAR)) < YEAR / 4)
        first = max(earlier, default=self.day_zero - YEAR)
        return range(midnight_hour(first), midnight_hour(min(first + LEAFY, self.day)))

    @property
    def _leaf_outs(self) -> list[date]:
        return [day + BLOOM_TO_LEAF_OUT for day in self.full_blooms]


def hours_needed(pruning: Pruning) -> list[range]:
    """The solar hours on which a pruning's history depends. Of a dormant one's first range, only light is read."""
    zero, end = midnight_hour(pruning.day_zero), (pruning.sensed_days + 1) * 24
    if pruning.dormant:
        return [pruning.last_leafy_hours, range(zero + 24, zero + end)] if pruning.sensed_days else []
    return [range(zero - BASELINE_DAYS * 24, zero + end)]
