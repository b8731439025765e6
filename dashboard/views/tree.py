"""Tree: one tree in 3D with its fruit marked, its history, and the putting right of either."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from dashboard import data, editing, widgets
from dashboard.crop.thinning import tree_crop
from dashboard.photos import tree_photos
from dashboard.scores.listed import tree_prunings
from dashboard.units import converted, figure, unit
from dashboard.wording import FLAGS, STANDINGS, THINGS, day_text, plain, survey_text
from db import surveys
from engine.names import Standing
from scheduler.farm import Farm
from scheduler.orchard import corrections
from scheduler.orchard.yields import speaking_rows


def show(farm: Farm) -> None:
    if (tree := _wanted_tree(farm)) is None:
        st.title("Tree", anchor=False)
        widgets.first_steps()
        return
    tree_id, block_surveys = tree.name, data.all_surveys(farm).query("block_id == @tree.block_id and not withdrawn")
    history = data.ask(farm, surveys.counts_of, tree_id).join(block_surveys, on="survey_id", how="inner")
    history = history.sort_values("order").set_index("survey_id", drop=False)
    tags = data.all_tags(farm).query("tree_id == @tree_id").tag.tolist()
    _heading(farm, tree, tags)
    if len(history) and history.status.iloc[-1] == Standing.MISSING:
        st.error(f"✕ Missing: its place was empty on {day_text(history.day.iloc[-1])}.")

    cloud, side = st.columns([3, 2])
    survey_id = None
    with side:
        if len(block_surveys):
            labels = {survey.Index: survey_text(survey) for survey in block_surveys[::-1].itertuples()}
            default = speaking_rows(history).survey_id.iloc[0] if len(history) else block_surveys.index[-1]
            survey_id = widgets.choose("Survey", "survey", labels, default)
        seen = history.loc[survey_id] if survey_id in history.index else None
        if seen is None:
            st.info("○ This survey did not cover it." if survey_id else "○ No survey has covered it yet.")
        else:
            _figures(farm, tree_id, seen)
            tree_crop(farm, tree, seen)
        if editing.may_edit() and st.toggle("Correct this tree", key="correct", bind="query-params"):
            _corrections(farm, tree, tags, survey_id)
        if seen is not None and seen.sizes_mm and not seen.corrected:
            widgets.size_chart(list(seen.sizes_mm))
    with cloud:
        if seen is not None and seen.source == "scan" and pd.notna(seen.number):
            widgets.cloud(farm, seen.capture_id, seen.number)
            st.caption(f"Its best view, from {plain(seen.file)}. The count takes in the survey's other scans too.")
    if len(history):
        _history(history)
    tree_photos(farm, tree)
    tree_prunings(farm, tree_id)


def _wanted_tree(farm: Farm) -> pd.Series | None:
    if (tree := widgets.linked_tree(farm)) is not None and not tree.removed:
        return tree
    if "tree" in st.query_params:
        st.warning(
            "The tree in this link has been removed. The Blocks page can bring back one that was removed by hand."
        )
    every = (data.block_trees(farm, (each,)) for each in data.revisions(farm))
    return next((block.iloc[0] for block in every if len(block)), None)


def _heading(farm: Farm, tree: pd.Series, tags: list[str]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.title(f"Tree {plain(tree['name'])}", anchor=False)
        for label, icon, step in (("Previous", "chevron_left", -1), ("Next", "chevron_right", 1)):
            if st.button(label, icon=f":material/{icon}:"):
                walk = data.block_trees(farm, data.revisions(farm, [tree.block_id])).index
                widgets.go_to(
                    "tree", tree=walk[(walk.get_indexer([tree.name])[0] + step) % len(walk)] if len(walk) else tree.name
                )
        if st.button("Pruning plan", icon=":material/content_cut:"):
            widgets.go_to("plan", block=tree.block_id, tab="Tree", tree=tree.name)
        if st.button("Back to the map", icon=":material/map:"):
            widgets.go_to("map", block=tree.block_id)
    place = [f"row {tree.row}, position {tree.position}"] * pd.notna(tree.row)
    st.caption(
        " · ".join(map(plain, [data.all_blocks(farm).name[tree.block_id], *place, *tags]))
        + " · [Plan from a photo](#photos)" * editing.may_edit()
    )


def _figures(farm: Farm, tree_id: int, seen: pd.Series) -> None:
    things = THINGS[seen.stage]
    with st.container(horizontal=True):
        count = figure(seen["count"]) if seen.status == Standing.COUNTED else STANDINGS[seen.status][2:]
        st.metric(
            f"{things.capitalize()} {'counted' if seen.corrected or seen.source == 'table' else 'seen'}",
            count,
            border=True,
        )
        st.metric("Fruit size", unit("mm").text(seen.fruit_diameter_mm), border=True)
    with st.container(horizontal=True):
        st.metric("Height", unit("m").text(seen.height_m), border=True)
        st.metric("Trunk diameter", unit("mm").text(seen.trunk_diameter_mm), border=True)
    if pd.notna(seen.canopy_volume_m3):
        st.write(
            f"Its canopy is {unit('m').text(seen.width_m)} wide, with a volume of "
            f"{unit('m3').text(seen.canopy_volume_m3)} and {unit('m2').text(seen.leaf_wall_area_m2)} of leaf wall."
        )
    if pd.notna(seen.per_tree):
        st.write(
            f"The block's average is {figure(seen.per_tree)} {things} a tree."
            + " This one was corrected." * bool(seen.corrected)
        )
    for flag in [] if seen.corrected else seen["flags"].split():
        st.warning(f"{FLAGS[flag]}.")
    if seen.doubtful and editing.button("Accept these figures", icon=":material/check:"):
        widgets.attempt(partial(corrections.fix_count, farm, tree_id, seen.survey_id), "Accepted.")


def _history(history: pd.DataFrame) -> None:
    st.subheader("History", anchor=False)
    table = converted(history[::-1]).assign(status=history.status.map(STANDINGS), things=history.stage.map(THINGS))
    if table["count"].count() > 1:
        encoding = {
            "x": {"field": "day", "type": "temporal", "title": None, "scale": {"type": "utc"}},
            "y": {"field": "count", "type": "quantitative", "title": "Count"},
            "color": {"field": "things", "title": None, "scale": {"range": [widgets.GREEN, "#c2569b", "#8a6d1d"]}},
        }
        lines = table[["day", "count", "things"]].dropna().astype({"day": "str", "count": int})
        st.vega_lite_chart(lines, {"mark": {"type": "line", "point": True}, "encoding": encoding}, height=200)
    columns: dict[str, Any] = {
        "day": "Surveyed",
        "stage": "Stage",
        "status": "Status",
        "count": "Count",
        "fruit_diameter_mm": unit("mm").column("Fruit size"),
        "height_m": unit("m").column("Height"),
        "trunk_diameter_mm": unit("mm").column("Trunk"),
        "canopy_volume_m3": unit("m3").column("Canopy"),
        "file": "File",
    }
    st.dataframe(table[list(columns)], column_config=columns, hide_index=True, placeholder="–")


def _corrections(farm: Farm, tree: pd.Series, tags: list[str], survey_id: int | None) -> None:
    tree_id, line = tree.name, partial(st.container, horizontal=True, vertical_alignment="bottom")
    with st.container(border=True):
        if survey_id:
            with st.form(f"count_{tree_id}_{survey_id}", border=False), line():
                count = st.number_input(
                    "True count in this survey", 0, corrections.MOST_FRUIT, None, placeholder="Empty: as surveyed"
                )
                if st.form_submit_button("Save count"):
                    widgets.attempt(partial(corrections.fix_count, farm, tree_id, survey_id, count), "Saved.")
                if st.form_submit_button("It was missing"):
                    widgets.attempt(partial(corrections.fix_count, farm, tree_id, survey_id, missing=True), "Saved.")
        with st.form(f"tags_{tree_id}", border=False), line():
            known = list(dict.fromkeys([*data.all_tags(farm).tag, "polliniser"]))
            chosen = st.multiselect("Tags", known, tags, accept_new_options=True)
            if st.form_submit_button("Save tags"):
                widgets.attempt(
                    partial(
                        corrections.tag_trees,
                        farm,
                        [tree_id],
                        add=chosen,
                        remove=[tag for tag in tags if tag not in chosen],
                    ),
                    "Saved.",
                )
        with st.form(f"name_{tree_id}", border=False), line():
            name = st.text_input("Name", tree["name"], help="A name such as 3-12 also sets the row and position.")
            if st.form_submit_button("Rename"):
                widgets.attempt(partial(corrections.rename_tree, farm, tree_id, name), "Renamed.")
        with st.form(f"merge_{tree_id}", border=False), line():
            other = st.text_input("It is the same tree as", placeholder="R3-T12")
            if st.form_submit_button("Merge"):
                widgets.attempt(partial(corrections.merge_trees, farm, tree_id, other), "Merged.")
        if st.button(
            "Remove: it is not a tree", icon=":material/delete:", help="Such as a post. The Blocks page can undo it."
        ):
            st.query_params["tree"] = tree_id
            widgets.attempt(partial(corrections.remove_tree, farm, tree_id), "Removed.")
