"""A block's targets, and the factors behind its forecast."""

from dataclasses import asdict
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from dashboard import editing, widgets
from dashboard.crop import pieces
from dashboard.units import Unit, unit
from engine.crop.forecast import fit_g_per_cm3
from engine.crop.settings import LIMITS, CropSettings
from scheduler.crop.facts import change_settings
from scheduler.farm import Farm

WEIGHED_FRUIT = 30
WHOLE = ("hand_counts", "most_fruit", "earliest_days", "zones")
GROUPS: dict[str, dict[str, tuple[str, str, str | None]]] = {  # each setting's label, unit and help
    "Thinning": {
        "load_per_cm2": ("Crop load", "load", "Of trunk cross-section. Young trees carry two thirds of the default."),
        "most_fruit": ("Most fruit on a tree", "", "If empty: from the next two, or else by the training system."),
        "target_t_ha": ("Target yield", "yield", "It needs the block's area and planted trees."),
        "fruit_g": ("Target fruit weight", "g", "It also stands in for a survey with no sizes."),
    },
    "Forecast": {
        "g_per_cm3": ("Weight factor, g/cm³", "", "A fruit's weight over its diameter cubed."),
        "lag_days": ("Growth lag, days", "", "From full bloom until the fruit gains weight at a steady pace."),
        "earliest_days": ("Earliest forecast, days", "", "After full bloom."),
        "picked_share": ("Share that is picked", "", "The rest drops."),
        "weight_error": ("Error of the weight", "", "As a share. It widens the interval."),
        "bin_kg": ("A bin", "kg", None),
        "bushel_kg": ("A bushel box", "kg", None),
    },
    "Other": {"hand_counts": ("Trees to count by hand", "", None), "zones": ("Zones", "", "In the zone map.")},
}


def settings(farm: Farm, block: pd.Series, now: CropSettings) -> None:
    with st.form(f"crop_{block.name}_{block.revision}"):
        typed = {}
        for title, group in GROUPS.items():
            st.markdown(f"**{title}**")
            with pieces.line():
                for name, (label, metric, about) in group.items():
                    typed[name] = _number(name, getattr(now, name), label, unit(metric), about)
        with pieces.line():
            if editing.submit("Save", type="primary"):
                widgets.attempt(partial(change_settings, farm, block.name, **typed), "Saved.")
            if editing.submit("Back to the defaults"):
                widgets.attempt(partial(change_settings, farm, block.name, **asdict(CropSettings())), "Saved.")
    if editing.may_edit():
        with st.expander("Fit the weight factor to this cultivar"):
            _fit(farm, block)


def _number(name: str, value: Any, label: str, shown: Unit, about: str | None) -> Any:
    kind = int if name in WHOLE else float
    low, high, now = (None if each is None else kind(shown.of(each)) for each in (*LIMITS[name], value))
    typed = st.number_input(shown.title(label), low, high, now, help=about, width=200)
    if typed is None or typed == now:
        return getattr(CropSettings, name) if typed is None else value
    return kind(shown.to_metric(typed))


def _fit(farm: Farm, block: pd.Series) -> None:
    st.write(f"Measure and weigh {WEIGHED_FRUIT} fruit, and type or paste them here.")
    size, weight = unit("mm"), unit("g")
    columns = {
        "size": st.column_config.NumberColumn(size.title("Diameter"), min_value=0.01),
        "weight": st.column_config.NumberColumn(weight.title("Weight"), min_value=0.01),
    }
    fruit = st.data_editor(pd.DataFrame(columns=list(columns), dtype=float), column_config=columns, num_rows="dynamic")
    if len(fruit := fruit.dropna()):
        factor = round(fit_g_per_cm3(size.to_metric(fruit["size"]), weight.to_metric(fruit.weight)), 3)
        if st.button(f"Use {factor}, from {len(fruit)} fruit"):
            widgets.attempt(partial(change_settings, farm, block.name, g_per_cm3=factor), "Saved.")
