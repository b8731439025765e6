"""Records are metric. Pages show them, and take them, in the units that the farm has chosen."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn


@dataclass(frozen=True)
class Unit:
    label: str
    per_metric: float = 1.0
    digits: int = 0

    def of(self, metric: Any) -> Any:
        return metric * self.per_metric

    def to_metric(self, shown: Any) -> Any:
        return None if shown is None else shown / self.per_metric

    def text(self, metric: Any) -> str:
        return figure(None if pd.isna(metric) else self.of(metric), self.label, self.digits)

    def title(self, name: str) -> str:
        return f"{name}, {self.label}" if self.label else name

    def column(self, name: str, **options: Any) -> Any:
        return NumberColumn(self.title(name), format=f"%,.{self.digits}f", **options)


UNITS = {  # metric, and US
    "": (Unit(""), Unit("")),
    "m": (Unit("m", digits=1), Unit("ft", 1 / 0.3048, 1)),
    "mm": (Unit("mm"), Unit("in", 1 / 25.4, 2)),
    "ha": (Unit("ha", digits=2), Unit("acres", 1 / 0.40468564224, 2)),
    "kg": (Unit("kg"), Unit("lb", 1 / 0.45359237)),
}


def unit(metric: str, us: bool | None = None) -> Unit:
    return UNITS[metric][st.session_state["settings"].us_units if us is None else us]


def figure(value: Any, label: str = "", digits: int = 0) -> str:
    return "–" if pd.isna(value) else f"{value:,.{digits}f} {label}".strip()


def converted(table: pd.DataFrame) -> pd.DataFrame:
    """Each column whose name ends in a metric unit, in the farm's."""
    endings = {name: name.rpartition("_")[2] for name in table.select_dtypes("number")}
    return table.assign(**{name: unit(end).of(table[name]) for name, end in endings.items() if end in UNITS})
