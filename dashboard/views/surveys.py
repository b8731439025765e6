"""Surveys: each visit to a block, and counts that come as a table."""

import io
from dataclasses import replace
from datetime import date, timedelta
from functools import lru_cache, partial
from typing import Any

import pandas as pd
import streamlit as st

from dashboard import data, deeds, editing, widgets
from dashboard.units import unit
from dashboard.wording import THINGS, plain, survey_text
from db import captures, surveys
from engine.errors import PomariumError
from engine.names import Stage
from scheduler.details import EARLIEST, Details, copied_in
from scheduler.farm import Farm
from scheduler.importing import take_in
from scheduler.orchard.count_tables import STAGES
from scheduler.orchard.visits import revise_survey
from scheduler.orchard.yields import View
from scheduler.scans.moving import remove_capture
from scheduler.tables.kinds import TREE_COUNTS
from scheduler.tables.read import peek, suggest

MAPPED = {
    "count": "Count",
    "tree": "Tree name",
    "row": "Row",
    "position": "Position in the row",
    "lat": "Latitude",
    "lon": "Longitude",
    "block": "Block",
    "date": "Date",
    "fruit_diameter_mm": "Fruit size",
    "trunk_diameter_mm": "Trunk diameter",
}
DATE_ORDERS = {None: "As the file shows", "dmy": "Day first", "mdy": "Month first", "ymd": "Year first"}


def show(farm: Farm) -> None:
    st.title("Surveys", anchor=False)
    names = ["All surveys", "Add counts"] if editing.may_edit() else ["All surveys"]
    listed, *_ = tabs = st.tabs(names, key="tab", bind="query-params", on_change="rerun")
    if not listed.open:
        with tabs[-1]:
            _add_counts(farm)
        return
    with listed:
        known = data.all_surveys(farm)
        if known.empty:
            st.write("A survey is the scans of one day, or a table of counts. There are none yet.")
            return
        known = known[::-1].assign(block=known.block_id.map(data.all_blocks(farm).name))
        labels = {
            each.Index: f"{each.block}: {survey_text(each)}{' (withdrawn)' * each.withdrawn}"
            for each in known.itertuples()
        }
        _one_survey(farm, known.loc[widgets.choose("Survey", "survey", labels, known.index[0])])
        _table(known)


def _table(known: pd.DataFrame) -> None:
    use = known["rank"].map({2: "Crop", 1: "Next to no fruit", 0: "Not the crop"}).mask(known.withdrawn, "Withdrawn")
    columns: dict[str, Any] = {"day": "Day", "block": "Block", "stage": "Stage", "source": "From", "use": "Counts as"}
    columns |= {name: unit("").column(name.capitalize()) for name in ("trees", "counted", "total")}
    st.dataframe(known.assign(use=use)[list(columns)], column_config=columns, hide_index=True, placeholder="–")


def _one_survey(farm: Farm, survey: pd.Series) -> None:
    survey_id = int(survey.name)
    files = data.ask(farm, captures.find_captures, data.ask(farm, surveys.capture_ids, survey_id))
    with st.container(border=True):
        st.caption(f"Files: {plain(', '.join(files.name))}. A change here holds for every block that they show.")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            look: dict[str, Any] = {"width": 140, "disabled": not editing.may_edit()}
            day = st.date_input("Day", survey.day, EARLIEST, date.today() + timedelta(1), f"day_{survey_id}", **look)
            stage = st.selectbox("Stage", Stage, list(Stage).index(survey.stage), key=f"stage_{survey_id}", **look)
            if editing.button("Save", disabled=(day, stage) == (survey.day, survey.stage)):
                widgets.attempt(partial(revise_survey, farm, survey_id, day, stage), "Saved.")
            if editing.button(
                "Restore" if survey.withdrawn else "Withdraw", help="A withdrawn survey is kept, and counts nowhere."
            ):
                st.query_params["survey"] = str(survey_id)
                widgets.attempt(partial(revise_survey, farm, survey_id, withdrawn=not survey.withdrawn))
            if survey.withdrawn and editing.button("Delete its files for good", icon=":material/delete:"):
                removals = [partial(remove_capture, farm, each) for each in files.index]
                widgets.attempt(lambda: list(map(deeds.do, removals)), "Deleted.")
            if not survey.withdrawn and st.button("Show on the map", icon=":material/map:"):
                widgets.go_to("map", block=survey.block_id, view=View.of(survey))


def _add_counts(farm: Farm) -> None:
    st.write("Counts for each tree, from a scanning service or a clipboard, make a survey like any other.")
    with st.container(horizontal=True):
        block = widgets.block_name(list(data.all_blocks(farm).name), placeholder="As the table says")
        day = st.date_input(
            "Counted on", "today", EARLIEST, date.today() + timedelta(1), help="Unless the table has dates."
        )
        stage = st.selectbox("What was counted", THINGS, format_func=lambda stage: THINGS[stage].capitalize())
    details = Details(f"typed-{day}.csv", block, day, Stage(stage))
    if file := widgets.table_uploader("A CSV or xlsx file"):
        content, details = file.getvalue(), _map_columns(farm, file.getvalue(), replace(details, name=file.name))
    else:
        st.caption("Or type or paste them here.")
        blank = pd.DataFrame(columns=["row", "position", "count"]).astype("Int64").astype({"row": "str"})
        typed = st.data_editor(blank, num_rows="dynamic", column_config={name: MAPPED[name] for name in blank}).dropna(
            how="all"
        )
        # With what was counted in its heading, the same numbers for buds and for clusters are two files.
        typed = typed.rename(columns={"count": next(name for name in STAGES if STAGES[name] == stage)})
        content = typed.assign(block=block, date=day).to_csv(index=False).encode() if len(typed) else b""
    if st.button("Store the counts", type="primary", disabled=not content):
        try:
            st.success(plain(deeds.do(partial(take_in, farm, io.BytesIO(content), details)).message or ""))
        except PomariumError as error:
            st.error(plain(str(error)))


def _map_columns(farm: Farm, content: bytes, details: Details) -> Details:
    try:
        head = _peek(farm, content, details.name)
    except PomariumError as error:
        st.error(plain(str(error)))
        st.stop()
    st.dataframe(head.head(5), hide_index=True)
    guessed = suggest(head.columns, TREE_COUNTS)
    guessed["count"] = next(
        (guessed[name] for name, stage in STAGES.items() if name in guessed and stage == details.stage),
        guessed.get("count", ""),
    )
    st.write("Which column holds what? A tree needs its name, its row and position, or its latitude and longitude.")
    chosen, headings = dict.fromkeys(STAGES, ""), list(head.columns)
    for (ours, label), cell in zip(MAPPED.items(), st.columns(5) + st.columns(5), strict=False):
        index = headings.index(guessed[ours]) if guessed.get(ours) else None
        chosen[ours] = cell.selectbox(label, headings, index, placeholder="None") or ""
    order = (
        st.selectbox("Dates", DATE_ORDERS, format_func=DATE_ORDERS.__getitem__, width=200) if chosen["date"] else None
    )
    return replace(details, columns=chosen, date_order=order)


@lru_cache(maxsize=2)
def _peek(farm: Farm, content: bytes, name: str) -> pd.DataFrame:
    with copied_in(farm, io.BytesIO(content)) as (path, _):
        return peek(path, name)
