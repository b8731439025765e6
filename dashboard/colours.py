"""The map's colour scales, which read the same with any colour vision."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import Colormap, to_hex

from dashboard.units import Unit, figure
from engine.arrays import Bytes, Ints
from engine.names import Standing

UNKNOWN, GONE, DOUBT = (255, 255, 255), (200, 30, 30), (255, 140, 0)


@dataclass(frozen=True)
class Measure:
    column: str
    legend: str
    unit: str = ""
    scale: str = "viridis_r"  # Darker is more.
    fixed: tuple[float, float] | None = None  # limits that do not follow the values

    @property
    def ramp(self) -> Colormap:
        return colormaps[self.scale]

    def limits(self, values: pd.Series) -> tuple[float, float]:
        """They cover all but the extremes, so that one odd tree does not flatten the rest."""
        if self.fixed:
            return self.fixed
        known = values.dropna().to_numpy(float)
        low, high = np.quantile(known, [0.02, 0.98]) if len(known) else (0, 0)
        if self.column == "change":
            return -max(-low, high, 1), max(-low, high, 1)
        return low, max(high, low + (0.2 if self.unit in ("m", "m2", "m3", "pick", "load") else 2))

    def colours(self, values: pd.Series) -> Bytes:
        low, high = self.limits(values)
        shares = (values.to_numpy(float, na_value=np.nan) - low) / (high - low)
        return np.where(np.isnan(shares)[:, None], UNKNOWN, self.ramp(shares, bytes=True)[:, :3]).astype(np.uint8)

    def packed(self, values: pd.Series) -> Ints:
        """Each colour as one number, for a map's marks."""
        return self.colours(values) @ np.array([1 << 16, 1 << 8, 1], np.int64)


SCORE = Measure("score", "Pruning score", fixed=(0, 1))
CANOPY_MEASURES = {
    "Canopy": Measure("canopy_volume_m3", "Canopy volume", "m3"),
    "Leaf wall": Measure("leaf_wall_area_m2", "Leaf wall area", "m2"),
    "Width": Measure("width_m", "Canopy width", "m"),
}
MEASURES = {
    "Count": Measure("count", "{Things} on the tree"),
    "Change": Measure("change", "Change in {things}", scale="coolwarm_r"),  # No change is grey, not hollow.
    "Estimate": Measure("estimate", "Estimated fruit on the tree"),
    "Forecast": Measure("crop_kg", "Weight at harvest", "pick"),
    "Crop load": Measure("load", "Crop load", "load"),
    "To thin": Measure("remove", "Fruit to remove"),
    "Fruit size": Measure("fruit_diameter_mm", "Fruit diameter", "mm"),
    "Height": Measure("height_m", "Height", "m"),
    "Trunk": Measure("trunk_diameter_mm", "Trunk diameter", "mm"),
    "Pruning score": SCORE,
    "Canopy": CANOPY_MEASURES["Canopy"],
}


def legend_html(measure: Measure, trees: pd.DataFrame, unit: Unit, things: str) -> str:
    values, gone = trees[measure.column], trees.status == Standing.MISSING
    low, high = (figure(unit.of(limit), digits=unit.digits) for limit in measure.limits(values))
    floor, ceiling = measure.fixed or (None, None)
    low, high = "≤ " * (floor is None) + low, "≥ " * (ceiling not in (1, 100)) + high  # Nothing is over the whole.
    stops = ", ".join(to_hex(measure.ramp(share)) for share in np.linspace(0, 1, 9))
    bar = f"width: 11rem; height: .8rem; border-radius: .4rem; background: linear-gradient(90deg, {stops})"
    line = "display: flex; align-items: center; gap: .2rem .7rem; white-space: nowrap"
    parts = {
        f"<b>{unit.title(measure.legend.format(things=things, Things=things.capitalize()))}</b>": True,
        f"<span style='{line}'>{low}<span style='{bar}'></span>{high}</span>": values.notna().any(),
        f"<span>◯ {'not counted' if measure.column == 'count' else 'unknown'}</span>": (values.isna() & ~gone).any(),
        f"<span><b style='color: rgb{GONE}'>✕</b> missing</span>": gone.any(),
        f"<span><b style='color: rgb{DOUBT}'>◯</b> to review</span>": trees.doubtful.any(),
    }
    style = f"{line}; flex-wrap: wrap; font-size: .9rem"
    return f"<div style='{style}'>{''.join(part for part, applies in parts.items() if applies)}</div>"
