"""The map's colour scale: viridis, which reads the same with any colour vision and in grey."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from engine.arrays import Bytes

SCALE = colormaps["viridis_r"]  # Darker is more.
UNKNOWN = (255, 255, 255)


@dataclass(frozen=True)
class Measure:
    column: str
    legend: str
    unknown: str


MEASURES = {
    "Fruit count": Measure("fruit_count", "Fruit seen on the tree", "not counted"),
    "Fruit size": Measure("fruit_diameter_mm", "Fruit diameter, mm", "no size"),
}


def limits(values: "pd.Series[float]") -> tuple[int, int]:
    """Whole numbers that cover all but the extremes, so that one odd tree does not flatten the rest."""
    low, high = values.astype(float).quantile([0.02, 0.98]).fillna(0)
    return int(low), max(int(np.ceil(high)), int(low) + 2)


def colours(values: "pd.Series[float]") -> Bytes:
    low, high = limits(values)
    shares = (values.astype(float).to_numpy() - low) / (high - low)
    return np.where(np.isnan(shares)[:, None], UNKNOWN, SCALE(shares, bytes=True)[:, :3]).astype(np.uint8)


def legend_html(measure: Measure, values: "pd.Series[float]") -> str:
    low, high = limits(values)
    stops = ", ".join(to_hex(SCALE(share)) for share in np.linspace(0, 1, 9))
    bar = f"flex: 0 1 14rem; height: .8rem; border-radius: .4rem; background: linear-gradient(90deg, {stops})"
    ramp = f"<span>≤ {low}</span><span style='{bar}'></span><span>≥ {high}</span>" if values.notna().any() else ""
    hollow = f"<span style='margin-left: 1rem'>◯ {measure.unknown}</span>" if values.isna().any() else ""
    style = "display: flex; align-items: center; gap: .6rem; font-size: .9rem; white-space: nowrap"
    return f"<div style='{style}'><b>{measure.legend}</b>{ramp}{hollow}</div>"
