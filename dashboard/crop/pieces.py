"""What several of the crop's pages show."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from dashboard import editing, widgets
from dashboard.units import unit
from dashboard.wording import plain
from engine.crop.estimate import Estimate
from engine.names import Export
from scheduler.crop.block_crop import BlockCrop
from scheduler.crop.facts import tell_of_block
from scheduler.crop.summary import Step, caveats, range_text, rounded
from scheduler.exporting.registry import export
from scheduler.exporting.scope import Scope
from scheduler.farm import Farm

line: Callable[..., Any] = partial(st.container, horizontal=True, vertical_alignment="bottom")


def is_us() -> bool:
    return bool(st.session_state["settings"].us_units)


def estimate_card(label: str, estimate: Estimate, note: str = "") -> None:
    about = "Under it is the 95% interval: 19 times in 20, the truth lies within."
    with st.container(border=True, gap=None, width=215):
        st.metric(label, rounded(estimate.value), help=about)
        st.caption(note or range_text(estimate))


def step_link(found: BlockCrop, step: Step, label: str, icon: str = "arrow_forward") -> None:
    address = {"block": str(found.block.name), "survey": str(found.round.name), "tab": str(step)}
    st.page_link(widgets.page("crop"), label=label, icon=f":material/{icon}:", query_params=address)


def show_caveats(found: BlockCrop, *steps: Step) -> None:
    for each in caveats(found):
        if each.step in steps:
            step_link(found, each.step, f"**{each.label.capitalize()}.** {each.advice}", "warning")


def download(farm: Farm, found: BlockCrop, what: Export, suffix: str, label: str, **options: Any) -> None:
    scope = Scope(farm, (found.block["name"],), day=found.round["last"], source=found.round.source)
    name = re.sub(r"\W+", "-", f"{what} {found.block['name']} {found.round['last']}") + suffix
    icon = f":material/{'print' if suffix == '.pdf' else 'download'}:"
    st.download_button(label, lambda: export(what, scope, suffix), name, icon=icon, on_click="ignore", **options)


def ask_size(farm: Farm, found: BlockCrop, question: str) -> None:
    if not editing.may_edit():
        return
    block, area = found.block, unit("ha")
    with st.form(f"size_{block.name}_{block.revision}"):
        st.write(question)
        with line():
            known = None if found.sample is None else int(block.planted_trees)
            planted = st.number_input(
                "Trees planted", 1, 10_000_000, known, help="With any that have since gone.", width=170
            )
            shown = st.number_input(area.title("Area"), 0.01, value=None, placeholder="If you know it", width=170)
            if st.form_submit_button("Save", type="primary"):
                facts = {"planted_trees": planted, "area_ha": area.to_metric(shown)}
                widgets.attempt(partial(tell_of_block, farm, block["name"], **facts), "Saved.")


def ask_system(farm: Farm, found: BlockCrop) -> None:
    if not editing.may_edit():
        return
    with st.form(f"system_{found.block.name}"):
        st.write(f"How is {plain(found.block['name'])} trained? That sets the most fruit that a tree should carry.")
        with line():
            system = widgets.training_system("Training system", width=220)
            if st.form_submit_button("Save", type="primary"):
                widgets.attempt(partial(tell_of_block, farm, found.block["name"], system=system))


def bars(table: Any, title: str, amount: str, amount_format: str = "") -> None:
    """`table` has `name` and `value`, in the order to draw them."""
    encoding = {
        "x": {
            "field": "name",
            "type": "nominal",
            "sort": None,
            "title": title,
            "axis": {"labelAngle": 0, "labelOverlap": True},
        },
        "y": {"field": "value", "type": "quantitative", "title": amount, "axis": {"format": amount_format}},
        "tooltip": [{"field": "name", "title": title}, {"field": "value", "title": amount, "format": amount_format}],
    }
    st.vega_lite_chart(table, {"mark": {"type": "bar", "color": widgets.GREEN}, "encoding": encoding}, height=260)
