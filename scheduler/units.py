"""Records are metric. Pages and printed sheets show them in the units that the farm has chosen."""

from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Unit:
    label: str
    per_metric: float = 1.0
    digits: int = 0
    offset: float = 0  # what it reads at the metric 0

    def of(self, metric: Any) -> Any:
        return metric * self.per_metric + self.offset

    def to_metric(self, shown: Any) -> Any:
        return None if shown is None else (shown - self.offset) / self.per_metric

    def text(self, metric: Any) -> str:
        return figure(None if pd.isna(metric) else self.of(metric), self.label, self.digits)

    def title(self, name: str) -> str:
        return f"{name}, {self.label}" if self.label else name


UNITS = {  # metric, and US
    "": (Unit(""), Unit("")),
    "m": (Unit("m", digits=1), Unit("ft", 1 / 0.3048, 1)),
    "m2": (Unit("m²", digits=1), Unit("ft²", 1 / 0.3048**2)),
    "m3": (Unit("m³", digits=1), Unit("ft³", 1 / 0.3048**3)),
    "mm": (Unit("mm"), Unit("in", 1 / 25.4, 2)),
    "ha": (Unit("ha", digits=2), Unit("acres", 1 / 0.40468564224, 2)),
    "kg": (Unit("kg"), Unit("lb", 1 / 0.45359237)),
    "°C": (Unit("°C", digits=1), Unit("°F", 1.8, 1, 32)),
    "Δ°C": (Unit("°C", digits=1), Unit("°F", 1.8, 1)),  # a difference of temperatures
    "g": (Unit("g"), Unit("oz", 1 / 28.349523125, 1)),
    "load": (Unit("fruit/cm²", digits=1), Unit("fruit/in²", 6.4516)),
    "yield": (Unit("t/ha", digits=1), Unit("lb/acre", 1000 / 0.45359237 * 0.40468564224)),
    "pick": (Unit("kg", digits=1), Unit("lb", 1 / 0.45359237, 1)),
}


def figure(value: Any, label: str = "", digits: int = 0) -> str:
    gap = " " * (label not in ("", "%"))
    return "–" if pd.isna(value) else f"{value:,.{digits}f}{gap}{label}"
