"""From fruit on the trees today to kilograms at harvest."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from engine.arrays import Floats
from engine.crop.estimate import Estimate
from engine.crop.settings import CropSettings

GROWTH_G_PER_DAY, RELATIVE_GROWTH_PER_DAY = 1.8, 0.167  # Fuji's, from the defaults of OpenAlea's MAppleT
SIZE_EDGES_MM = np.arange(60, 95, 5)
BOX_COUNTS = np.array([163, 150, 138, 125, 113, 100, 88, 80, 72, 64])  # apples in a bushel box


def weight_g(diameter_mm: ArrayLike, g_per_cm3: Any = CropSettings.g_per_cm3) -> Floats:
    """The curve is convex, so convert each fruit before averaging."""
    return g_per_cm3 * (np.asarray(diameter_mm, float) / 10) ** 3


def fit_g_per_cm3(diameter_mm: ArrayLike, weighed_g: ArrayLike) -> float:
    """The factor that gives some weighed fruit their true total."""
    return float(np.sum(weighed_g) / weight_g(diameter_mm, 1).sum())


def grown_g(days: ArrayLike, lag_days: float = CropSettings.lag_days) -> Floats:
    """Expolinear growth, W(t) = (C / r) · ln(1 + exp(r · (t − t_b))), at t days after full bloom."""
    rate = RELATIVE_GROWTH_PER_DAY
    return GROWTH_G_PER_DAY / rate * np.logaddexp(0, rate * (np.asarray(days, float) - lag_days))


def growth(scan_days: float, harvest_days: float, lag_days: float = CropSettings.lag_days) -> float:
    """A fruit's weight at harvest over its weight at the scan. Both days count from full bloom."""
    return float(grown_g(harvest_days, lag_days) / grown_g(scan_days, lag_days))


def harvest_kg(fruit: Estimate, mean_g: float, settings: CropSettings) -> Estimate:
    return fruit.times(mean_g / 1000 * settings.picked_share, settings.weight_error)


def size_classes(fruit_g: Floats, settings: CropSettings) -> pd.DataFrame:
    """The shares of the `fruit` and of the `weight` in each 5 mm step, indexed by where it starts. The first is 0."""
    diameter_mm = (10 * np.cbrt(fruit_g / settings.g_per_cm3)).round(6)
    return _shares(np.digitize(diameter_mm, SIZE_EDGES_MM), fruit_g, [0, *SIZE_EDGES_MM])


def box_classes(fruit_g: Floats, settings: CropSettings) -> pd.DataFrame:
    """The same by the nearest box count, smallest fruit first."""
    in_a_box = 1000 * settings.bushel_kg / np.maximum(fruit_g, 1)
    return _shares(np.digitize(in_a_box, (BOX_COUNTS[1:] + BOX_COUNTS[:-1]) / 2), fruit_g, BOX_COUNTS.tolist())


def _shares(which: Any, fruit_g: Floats, labels: list[int]) -> pd.DataFrame:
    sums = {"fruit": np.bincount(which, None, len(labels)), "weight": np.bincount(which, fruit_g, len(labels))}
    return pd.DataFrame({name: each / each.sum() for name, each in sums.items()}, labels)
