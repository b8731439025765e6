"""Ask for a block's training system, and edit its rules."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from dashboard import data, editing, widgets
from dashboard.units import Unit, unit
from dashboard.wording import plain
from engine.pruning.rules import SETTINGS, Rules, Setting
from scheduler.farm import Farm
from scheduler.plans.book import block_rules
from scheduler.plans.rules import in_units, save_rules, set_system

REPLANNED = "Saved. The block is being planned anew."


def ask_system(farm: Farm, block: pd.Series) -> None:
    known = block.system if pd.notna(block.system) else None
    with st.form(f"system_{block.name}_{known}"), st.container(horizontal=True, vertical_alignment="bottom"):
        system = widgets.training_system(f"How are the trees of {plain(block['name'])} trained?", known)
        if editing.submit("Plan them" if known is None else "Change") and system:
            widgets.attempt(partial(set_system, farm, block.name, system), "Saved. Its scans are being planned.")


def edit_rules(farm: Farm, block: pd.Series) -> None:
    ask_system(farm, block)
    rules, typed = data.ask(farm, block_rules)[block.name], dict[str, Any]()
    usual, write = Rules.of(rules.system), in_units(st.session_state["settings"].us_units)
    with st.form(f"rules_{block.name}_{hash(str(rules))}"):
        st.write("Empty a box to turn its rule off. Angles run from upright. No tree loses over a third in a year.")
        for at, (name, setting) in enumerate(SETTINGS.items()):
            if at % 3 == 0:
                columns = st.columns(3, vertical_alignment="bottom")
            default = usual.values[name]
            meaning = f"The default is {'off' if default is None else write(default, setting.unit)}."
            with columns[at % 3]:
                typed[name] = _box(setting, rules.values[name], meaning, f"{name}_{block.name}_{hash(str(rules))}")
        with st.container(horizontal=True):
            if editing.submit("Save", type="primary"):
                widgets.attempt(partial(save_rules, farm, block.name, typed), REPLANNED)
            if editing.submit("Back to the defaults"):
                widgets.attempt(partial(save_rules, farm, block.name, {}), REPLANNED)


def _box(setting: Setting, value: float | None, meaning: str, key: str) -> float | None:
    """In metric. A figure that was left alone comes back exactly, whatever the units it was shown in."""
    scale = unit(setting.unit) if setting.unit in ("m", "mm") else Unit(setting.unit)
    shown, least, most = (x and round(float(scale.of(x)), 2) for x in (value, setting.least, setting.most))
    if setting.can_be_off:  # Only a box that starts empty can be emptied.
        st.session_state.setdefault(key := f"{key}_{scale.label}", shown)
    start = None if setting.can_be_off else float(shown or 0)
    limits = float(least or 0), float(most or 0)
    typed = st.number_input(scale.title(setting.label), *limits, start, None, "%g", key, meaning, placeholder="Off")
    if typed == shown or typed is None:
        return value if typed == shown else None
    return float(min(max(scale.to_metric(typed), setting.least), setting.most))
