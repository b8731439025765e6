"""How much fruit a tree should carry, and how much must come off."""

from math import nan
from typing import Any

import numpy as np

from engine.crop.settings import CropSettings
from engine.names import System

MOST_FRUIT: dict[str, int] = {
    System.TALL_SPINDLE: 120,
    System.CENTRAL_LEADER: 300,
    System.FRUITING_WALL: 80,
    System.OPEN_VASE: 500,
}
LEAST_MEASURED, MOST_SLENDER = 0.75, 90  # of a scan's trunks; a tree's height over its trunk's diameter


def trunks_are_sound(measured_share: Any, height_m: Any, trunk_diameter_mm: Any) -> Any:
    """By a survey's means. A noisy scan misses many and halves the rest, whose targets would strip the trees."""
    return (measured_share >= LEAST_MEASURED) & (1000 * height_m <= MOST_SLENDER * trunk_diameter_mm)


def cross_section_cm2(trunk_diameter_mm: Any) -> Any:
    return np.pi * (trunk_diameter_mm / 10) ** 2 / 4


def most_fruit(settings: CropSettings, system: str, trees_per_ha: float) -> float:
    """The cap on a tree's crop: as set, or what makes the target yield, or usual for the system. Or else NaN."""
    if settings.most_fruit:
        return settings.most_fruit
    if settings.target_t_ha and settings.fruit_g and trees_per_ha > 0:
        return 1e6 * settings.target_t_ha / trees_per_ha / settings.fruit_g
    return MOST_FRUIT.get(system, nan)


def target_fruit(trunk_diameter_mm: Any, load_per_cm2: Any, cap: Any) -> Any:
    """min(load × cross-section, cap), or whichever of the two is known."""
    return np.fmin(load_per_cm2 * cross_section_cm2(trunk_diameter_mm), cap).round()


def to_remove(fruit: Any, target: Any) -> Any:
    return np.maximum(np.round(fruit) - target, 0)
