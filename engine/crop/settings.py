"""The judgements behind a block's estimates. The defaults are for apples."""

from dataclasses import dataclass

from engine.errors import PomariumError


@dataclass(frozen=True)
class CropSettings:
    hand_counts: int = 15  # trees to choose
    load_per_cm2: float = 6.0  # of trunk cross-section
    most_fruit: int | None = None  # on a tree; by default from the target yield, or else the training system
    target_t_ha: float | None = None
    fruit_g: float | None = None  # the weight that is aimed at
    g_per_cm3: float = 0.42  # a fruit's weight over its diameter cubed
    lag_days: float = 35.0
    earliest_days: int = 50  # after full bloom, for a forecast
    picked_share: float = 0.95  # The rest drops.
    weight_error: float = 0.10
    bin_kg: float = 380.0
    bushel_kg: float = 19.05
    zones: int = 3

    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            if (value := getattr(self, name)) is not None and not low <= round(value, 6) <= high:
                raise PomariumError(f"The setting {name} must be from {low:g} to {high:g}.")


LIMITS: dict[str, tuple[float, float]] = {
    "hand_counts": (5, 100),
    "load_per_cm2": (0.5, 100),
    "most_fruit": (1, 20_000),
    "target_t_ha": (1, 300),
    "fruit_g": (1, 1000),
    "g_per_cm3": (0.2, 0.9),
    "lag_days": (0, 60),
    "earliest_days": (20, 200),
    "picked_share": (0.3, 1),
    "weight_error": (0, 0.5),
    "bin_kg": (5, 2000),
    "bushel_kg": (5, 50),
    "zones": (3, 5),
}
