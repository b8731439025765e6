"""Blocks: what is planted where, each season's dates, and the outline."""

from functools import partial
from typing import Any
from zoneinfo import available_timezones

import pandas as pd
import streamlit as st
from streamlit.column_config import DateColumn, NumberColumn

from dashboard import block_trees, data, deeds, editing, widgets
from dashboard.block_weights import own_weights
from dashboard.sketch import sketch
from dashboard.units import converted, unit
from db import blocks as stored
from db.frames import records
from engine.names import OUTLINE_SUFFIXES
from scheduler.details import Details
from scheduler.farm import Farm
from scheduler.orchard import blocks
from scheduler.orchard.outlines import SHAPEFILE
from scheduler.orchard.places import area_ha

ZONES = sorted(available_timezones() - {"localtime"})
MOST_CORNERS = 200


def show(farm: Farm) -> None:
    heading = st.container(horizontal=True, vertical_alignment="bottom")
    heading.title("Blocks", anchor=False)
    if editing.may_edit():
        with st.expander("Import outlines, or a table of blocks or seasons", expanded=data.all_blocks(farm).empty):
            _import(farm, None)
    known = data.all_blocks(farm)
    with heading:
        block_id = (
            widgets.choose("Block", "block", known.name.to_dict(), known.index[0], width=240) if len(known) else None
        )
        if editing.may_edit():
            with st.popover("New block", icon=":material/add:"), st.form("new", border=False, clear_on_submit=True):
                name = st.text_input("Name")
                if st.form_submit_button("Add"):
                    add = partial(blocks.add_block, farm, name)
                    widgets.attempt(lambda: st.query_params.update(block=str(deeds.do(add))))
    if block_id is None:
        return
    parts = {"Details": _details, "Seasons": _seasons, "Outline": _outline}
    parts |= {"Numbering": block_trees.numbering, "Trees": block_trees.trees, "Weights": own_weights}
    if not editing.may_edit():
        del parts["Numbering"], parts["Trees"]
    for tab, part in zip(
        st.tabs(list(parts), key="tab", bind="query-params", on_change="rerun"), parts.values(), strict=True
    ):
        if tab.open:
            with tab:
                part(farm, known.loc[block_id])
    _table(known)


def _import(farm: Farm, block: str | None) -> None:
    with st.form(f"import_{block is None}", clear_on_submit=True, border=False):
        kinds = [*OUTLINE_SUFFIXES, *SHAPEFILE[1:], *([] if block else [".csv", ".xlsx"])]
        label = "GeoJSON, KML or a shapefile with all its parts" + ("" if block else "; CSV or xlsx")
        files = widgets.table_uploader(label, kinds, accept_multiple_files=True)
        if st.form_submit_button("Import"):
            widgets.import_files(farm, files, Details("", block))


def _details(farm: Farm, row: pd.Series) -> None:
    block, area, typed = records(row.to_frame().T)[0], unit("ha"), dict[str, Any]()
    with st.form(f"details_{row.name}_{row.revision}"):
        left, middle, right = st.columns(3)
        typed["block"] = left.text_input("Name", block["name"])
        typed["cultivar"] = middle.text_input("Cultivar", block["cultivar"])
        with right:
            typed["system"] = widgets.training_system("Training system", block["system"])
        typed["planted_trees"] = left.number_input("Trees planted", 0, 10_000_000, block["planted_trees"])
        shown = middle.number_input(
            area.title("Area"),
            0.0,
            value=block["area_ha"] and area.of(block["area_ha"]),
            placeholder=f"{area.text(area_ha(row))} by its outline" if block["outline"] else None,
        )
        typed["area_ha"] = area.to_metric(shown)
        typed["timezone"] = right.selectbox(
            "Time zone", ZONES, ZONES.index(block["timezone"]) if block["timezone"] else None
        )
        typed["lat"] = left.number_input("Latitude", -90.0, 90.0, block["lat"], format="%.5f")
        typed["lon"] = middle.number_input("Longitude", -180.0, 180.0, block["lon"], format="%.5f")
        with st.container(horizontal=True):
            if editing.submit("Save", type="primary"):
                widgets.attempt(partial(blocks.save_block, farm, row.name, typed), "Saved.")
            if row.name not in set(data.all_surveys(farm).block_id) and editing.submit("Delete this block"):
                widgets.attempt(partial(blocks.delete_block, farm, row.name), "Deleted.")


def _seasons(farm: Farm, block: pd.Series) -> None:
    st.write("A season goes by the year of its harvest. Surveys after the harvest date do not count as its crop.")
    seasons = data.ask(farm, stored.all_seasons).query("block_id == @block.name").drop(columns="block_id")
    columns: dict[str, Any] = {
        "year": NumberColumn("Year", min_value=1900, max_value=2200, step=1, format="%d", required=True),
        "full_bloom": DateColumn("Full bloom"),
        "thinned": DateColumn("Thinned"),
        "harvest": DateColumn("Harvest"),
        "harvest_kg": unit("kg").column("Picked", min_value=0),
    }
    with st.form(f"seasons_{block.name}_{block.revision}", border=False):
        typed = st.data_editor(
            converted(seasons).reset_index(drop=True),
            column_config=columns,
            num_rows="dynamic",
            disabled=not editing.may_edit(),
            hide_index=True,
            placeholder="–",
        )
        if editing.submit("Save", type="primary"):
            typed = typed.assign(harvest_kg=unit("kg").to_metric(typed.harvest_kg.astype(float)))
            widgets.attempt(partial(blocks.save_seasons, farm, block.name, typed), "Saved.")


def _outline(farm: Farm, block: pd.Series) -> None:
    if editing.may_edit():
        st.write(
            "Tap the corners in order. Drag to move, and scroll to zoom. Trees inside an outline belong to its block."
        )
    known = data.all_blocks(farm)
    trees = data.block_trees(farm, data.revisions(farm, None if pd.isna(block.lat) else [block.name]))
    near = (
        known
        if pd.isna(block.lat)
        else known[((known[["lon", "lat"]] - block[["lon", "lat"]]).abs() < 0.005).all(axis=1)]
    )
    key, most = f"outline_{block.name}_{block.revision}", MOST_CORNERS * editing.may_edit()
    corners = sketch(key, trees[trees.lon.notna() & ~trees.floating], near, most)
    with st.container(horizontal=True):
        if editing.button("Save this outline", type="primary", disabled=len(corners) < 3):
            widgets.attempt(partial(blocks.save_outline, farm, block.name, corners), "Saved.")
        if block.outline and editing.button("Remove the outline"):
            widgets.attempt(partial(blocks.save_outline, farm, block.name, []), "Removed.")
        if not st.session_state["settings"].satellite:
            st.page_link(widgets.page("settings"), label="Show satellite imagery", icon=":material/satellite_alt:")
    if editing.may_edit():
        with st.expander("Or import it"):
            _import(farm, block["name"])


def _table(known: pd.DataFrame) -> None:
    st.subheader("All blocks", anchor=False)
    columns: dict[str, Any] = {
        "name": "Block",
        "cultivar": "Cultivar",
        "system": "Training system",
        "timezone": "Time zone",
    }
    columns |= {"area_ha": unit("ha").column("Area"), "planted_trees": unit("").column("Trees planted")}
    table = converted(known.assign(area_ha=known.apply(area_ha, axis=1)))
    st.dataframe(table[list(columns)], column_config=columns, hide_index=True, placeholder="–")
