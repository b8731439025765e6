"""The pruning rules of each training system, as data that a grower can edit. Angles run from vertical."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from engine.errors import PomariumError
from engine.names import System
from engine.pruning.tree import Tree

SIZE_RULES = ("thick_for_parent", "too_thick", "limb_to_trunk")
NEED_DEPTH = ("too_low", "in_alley", "crossing", "crowded", "inward", "shades_leaves", "shades_fruit")
NEED_SCALE = ("too_thick",)
USUAL_PERCENT = 25
MOST_SHARE = 1 / 3  # of a tree's wood in a year, whatever the settings


@dataclass(frozen=True)
class Setting:
    label: str
    unit: str  # mm, m, °, %, or nothing for a count or a ratio
    least: float
    most: float
    defaults: tuple[float | None, ...]  # in the order of `System`; None is off
    can_be_off: bool = True


SETTINGS = {
    "thick_for_parent": Setting(
        "Cut a limb thicker than this share of its parent", "%", 10, 100, (50, 50, 50, None, None)
    ),
    "too_thick": Setting("Cut a limb thicker than", "mm", 5, 200, (20, 40, 20, None, 30)),
    "limb_to_trunk": Setting(
        "Cut the thickest while the limb-to-trunk ratio is above", "", 0.25, 5, (1.25, 1.75, None, None, None)
    ),
    "most_size_cuts": Setting("Most cuts a year for size", "", 0, 20, (3, 3, 2, 0, 2), can_be_off=False),
    "water_sprout": Setting("Cut an unbranched shoot steeper than", "°", 1, 60, (30, 25, 30, 20, None)),
    "sprout_length": Setting("A water sprout is longer than", "m", 0.1, 2, (0.4,) * 5, can_be_off=False),
    "too_steep": Setting("Cut a limb steeper than", "°", 1, 89, (40, 30, 60, None, None)),
    "hanging": Setting("Cut a limb that hangs beyond", "°", 90, 180, (140, 120, 120, 110, 90)),
    "too_low": Setting("Cut a limb that starts lower than", "m", 0.1, 2, (0.6, 0.6, 0.4, 0.4, 0.4)),
    "in_alley": Setting("Shorten a limb that reaches into the alley beyond", "m", 0.1, 4, (0.9, 1.4, 0.3, 2, 0.2)),
    "crossing": Setting("Cut the thinner of two limbs that pass closer than", "mm", 5, 200, (30, 50, 30, 50, 30)),
    "crowded": Setting(
        "Cut the thicker of two limbs on one side that start closer than", "mm", 20, 1000, (100, 200, 150, 200, 150)
    ),
    "inward": Setting(
        "Cut a shoot that points at the middle of the tree to within", "°", 5, 90, (None, None, None, 45, None)
    ),
    "side_shoot": Setting("Cut a side shoot of an upright longer than", "m", 0.05, 2, (None, None, None, None, 0.25)),
    "shades_leaves": Setting(
        "Cut any limb whose removal brightens the other leaves by over", "%", 0.1, 50, (None,) * 5
    ),
    "shades_fruit": Setting(
        "In leaf, cut a bare shoot that takes from shaded fruit this much of full sun", "%", 0.5, 50, (2,) * 5
    ),
    "shortest": Setting("Leave shoots shorter than", "m", 0.05, 1, (0.25,) * 5, can_be_off=False),
    "protected_limbs": Setting(
        "Protect this many limbs of the bottom tier, or scaffolds of a vase", "", 0, 8, (None, 4, None, 5, None)
    ),
    "tied": Setting(
        "Protect as tied the limbs that follow the wire to within", "°", 1, 60, (None, None, 25, None, None)
    ),
    "most_removed": Setting(
        "Most wood removed in a year", "%", 0, 100 * MOST_SHARE, (USUAL_PERCENT,) * 5, can_be_off=False
    ),
    "stub": Setting("Stub left by a cut for size", "mm", 0, 200, (50,) * 5, can_be_off=False),
    "winter_crop_loss": Setting(
        "Warn when a dormant plan takes more of the fruiting wood than", "%", 0, 100, (30,) * 5
    ),
    "summer_crop_loss": Setting("Warn when a plan in leaf takes more of the fruit than", "%", 0, 100, (10,) * 5),
}


@dataclass(frozen=True)
class Rules:
    """A system, and a value for each of SETTINGS in its own unit."""

    system: System
    values: Mapping[str, float | None]

    @classmethod
    def of(cls, system: str, changes: Mapping[str, Any] | None = None) -> Self:
        """The system's rules with a grower's changes, which are checked. `changes` can be stored as JSON."""
        if system not in list(System):
            raise PomariumError(f"There is no training system '{system}'. Choose one of: {', '.join(System)}.")
        column = list(System).index(System(system))
        defaults = {name: setting.defaults[column] for name, setting in SETTINGS.items()}
        return cls(System(system), defaults | {name: _checked(name, value) for name, value in (changes or {}).items()})

    def for_tree(self, tree: Tree) -> Self:
        """Less those that a picture cannot judge."""
        off = NEED_DEPTH * tree.flat + NEED_SCALE * (not tree.scaled)
        return type(self)(self.system, {**self.values, **dict.fromkeys(off)})

    def __hash__(self) -> int:
        return hash((self.system, *self.values.items()))

    def __getitem__(self, name: str) -> float:
        """NaN for a rule that is off, so that no comparison with it holds."""
        value = self.values[name]
        return float("nan") if value is None else value


def _checked(name: str, value: Any) -> float | None:
    if name not in SETTINGS:
        raise PomariumError(f"There is no pruning rule '{name}'. The rules are: {', '.join(SETTINGS)}.")
    setting = SETTINGS[name]
    if value is None and setting.can_be_off:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float) or not setting.least <= value <= setting.most:
        allowed = f"{setting.least:g} to {quantity(setting.most, setting.unit)}" + ", or off" * setting.can_be_off
        raise PomariumError(f"'{setting.label}' cannot be {value!r}. Give a number from {allowed}.")
    return float(value)


def quantity(value: float, unit: str) -> str:
    """A figure as people write it, in metric units."""
    digits = 2 if unit in ("m", "") else 1 if abs(value) < 10 else 0
    number = f"{round(value, digits):g}"
    return number + unit if unit in ("°", "%", "") else f"{number} {unit}"
