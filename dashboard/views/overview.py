"""Overview: what the farm will pick, and what needs attention."""

from typing import Any

import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn

from dashboard import crop_data, data, widgets
from dashboard.attention import needs_attention
from dashboard.crop import pieces
from dashboard.units import unit
from scheduler.crop import summary
from scheduler.crop.block_crop import BlockCrop, Forecast
from scheduler.farm import Farm
from scheduler.words import counted


def show(farm: Farm) -> None:
    heading, pulse, blocks = pieces.line(), data.pulse(farm), data.all_blocks(farm)
    heading.title("Overview", anchor=False)
    widgets.work_in_progress(farm, pulse)
    if blocks.empty:
        widgets.first_steps()
        return
    with heading:
        years = crop_data.seasons(farm)
        labels = {year: f"Crop of {year}" for year in sorted(years, reverse=True)}
        season = widgets.choose("Season", "season", labels, years[0], width=180) if years else None
    crops = crop_data.season_crops(farm, season) if season else []
    if crops:
        _totals(crops, len(blocks))
    st.subheader("Needs attention", anchor=False)
    with st.container(gap="xsmall"):
        for item in (items := needs_attention(farm, season, crops)):
            st.page_link(
                widgets.page(item.page), label=item.words, icon=f":material/{item.icon}:", query_params=item.address
            )
    if not items:
        st.success("Nothing does.")
    if crops:
        _blocks(crops)


def _totals(crops: list[BlockCrop], blocks: int) -> None:
    ready, us = [found for found in crops if isinstance(found.forecast, Forecast)], pieces.is_us()
    raw = sum(found.calibration is None for found in ready)
    with st.container(horizontal=True):
        for name in list(summary.amounts(ready[0], us))[:2] if ready else ():
            note = f"{counted(raw, 'block')} uncalibrated" * (raw > 0)
            pieces.estimate_card(f"{name} to pick", summary.farm_total(ready, name, us), note)
        note = f"{'partly ' * any(found.calibration for found in crops)}{summary.UNCALIBRATED}"
        fruit = summary.sum_apart([found.fruit for found in crops])
        pieces.estimate_card("Fruit on the trees", fruit, note * (not all(found.calibration for found in crops)))
        if picked := [found.round.harvest_kg for found in crops if pd.notna(found.round.harvest_kg)]:
            with st.container(border=True, gap=None, width=215):
                st.metric("Really picked", unit("kg").text(sum(picked)))
                st.caption(f"in {counted(len(picked), 'block')}")
    partial = sum(found.sample is None for found in ready)
    early = sum(any(each.label.startswith("before thinning") for each in summary.caveats(found)) for found in ready)
    notes = {
        f"The forecast covers {len(ready)} of {counted(blocks, 'block')}.": True,
        f"In {partial} of them it is only for the trees that were counted.": partial,
        f"In {early} it may still hold fruit that is thinned off.": early,
    }
    st.caption(" ".join(note for note, applies in notes.items() if applies))


def _blocks(crops: list[BlockCrop]) -> None:
    st.subheader("Blocks", anchor=False)
    rows = []
    for found in crops:
        amounts = summary.amounts(found, pieces.is_us())
        rows.append(
            {"Block": found.block["name"], "Cultivar": found.block.cultivar, "Harvest": found.round.harvest}
            | {name: each.value for name, each in amounts.items()}
            | {"95% interval": summary.range_text(next(iter(amounts.values()))) if amounts else None}
            | {"Fruit": found.fruit.value, "Error": 100 * summary.forecast_error(found)}
            | {"Notes": "; ".join(each.label for each in summary.caveats(found)) or None}
        )
    weight, rate = ("Bushels", "Bushels an acre") if pieces.is_us() else ("Tonnes", "Tonnes a hectare")
    order = ["Block", "Cultivar", "Harvest", weight, "95% interval", rate, "Bins", "Fruit", "Error", "Notes"]
    table = pd.DataFrame(rows).reindex(columns=order).dropna(axis=1, how="all")
    columns: dict[str, Any] = {name: name for name in order}
    columns |= {name: NumberColumn(name, format="%,.1f") for name in (weight, rate, "Bins")}
    columns |= {"Fruit": unit("").column("Fruit"), "Error": NumberColumn("Against the harvest", format="%+.0f%%")}
    if (row := widgets.pick_row(table, {name: columns[name] for name in table})) is not None:
        widgets.go_to("crop", block=crops[row].block.name, survey=crops[row].round.name, tab=summary.Step.FORECAST)
