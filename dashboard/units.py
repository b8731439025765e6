"""Pages show figures, and take them, in the units that the farm has chosen."""

from dataclasses import astuple
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn

from scheduler import units
from scheduler.units import UNITS
from scheduler.units import figure as figure


class Unit(units.Unit):
    def column(self, name: str, **options: Any) -> Any:
        return NumberColumn(self.title(name), format=f"%,.{self.digits}f", **options)


def unit(metric: str, us: bool | None = None) -> Unit:
    return Unit(*astuple(UNITS[metric][st.session_state["settings"].us_units if us is None else us]))


def converted(table: pd.DataFrame) -> pd.DataFrame:
    """Each column whose name ends in a metric unit, in the farm's."""
    endings = {name: name.rpartition("_")[2] for name in table.select_dtypes("number")}
    return table.assign(**{name: unit(end).of(table[name]) for name, end in endings.items() if end in UNITS})
