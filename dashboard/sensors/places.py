"""Where sensors hang: placing, moving and correcting them, and their names."""

from datetime import date
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.column_config import DateColumn, SelectboxColumn, TextColumn

from dashboard import data, editing, widgets
from dashboard.wording import plain, quantity_text
from db import sensors
from engine.scoring.names import Role
from scheduler.details import EARLIEST
from scheduler.farm import Farm
from scheduler.scores.serving import SHARED
from scheduler.sensors.editing import join_sensors, rename_sensor
from scheduler.sensors.export import readings_csv
from scheduler.sensors.placements import correct_places, in_place, place_sensors
from scheduler.words import counted, some_of

ROLES = {
    Role.CANOPY: "canopy: inside a pruned tree",
    Role.REFERENCE: "reference: under open sky",
    Role.LIMB: "limb: a tilt sensor",
    Role.CONTROL: "control: in an unpruned tree",
}
AS_TABLE = {"first_day": "from", "last_day": "to"}
DAYS: dict[str, Any] = {"from": DateColumn("From"), "to": DateColumn("To")}
NO_TREE = "With no tree, the sensor stands for the whole block."


def awaiting(farm: Farm, channels: pd.DataFrame, placed: pd.DataFrame) -> None:
    if (new := channels[~channels.sensor_id.isin(placed.sensor_id)]).empty:
        return
    names = list(new.sensor.unique())
    with st.expander(f"**{counted(len(names), 'sensor')} with no place**", True, icon=":material/wrong_location:"):
        st.write(f"Where do these hang? Their readings are kept, and count once you say: {plain(some_of(names))}.")
        _place_form(farm, "awaiting", names, None, "Place")


def show(farm: Farm, channels: pd.DataFrame, placed: pd.DataFrame) -> None:
    known = data.ask(farm, sensors.all_sensors).name
    known = known[known.index.isin(channels.sensor_id) | known.index.isin(placed.sensor_id)]
    if len(known):
        sensor_id = widgets.choose("Sensor", "sensor", known.to_dict(), known.index[0], width=320)
        own = channels[channels.sensor_id == sensor_id]
        if len(own):
            measures = ", ".join(own.quantity.map(quantity_text))
            st.caption(plain(f"{counted(int(own.readings.sum()), 'reading')}: {measures}."))
        _one_sensor(farm, sensor_id, known, placed[placed.sensor_id == sensor_id])
        _download(farm, sensor_id)
    if editing.may_edit():
        with st.expander("Add a sensor that has sent nothing yet", known.empty):
            _place_form(farm, "new", [], None, "Add")
    if len(now := in_place(placed, date.today())):
        st.subheader("In place today", anchor=False)
        columns = {name: name.capitalize() for name in ("sensor", "block", "tree", "role")} | DAYS
        st.dataframe(
            now.rename(columns=AS_TABLE)[list(columns)], column_config=columns, hide_index=True, placeholder="–"
        )


def _place_form(farm: Farm, key: str, names: list[str], day: date | None, verb: str, role: str = Role.CANOPY) -> None:
    with st.form(key, border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        if not names:
            names = [st.text_input("Sensor", max_chars=80, help="As its files or uplinks name it.", width=180)]
        elif len(names) > 1:
            names = st.multiselect("Sensors", names, names[:1], width=280)
        block = widgets.block_name(list(data.all_blocks(farm).name), width=240)
        tree = st.text_input("Tree", max_chars=80, placeholder="Whole block", help=NO_TREE, width=130)
        role = st.selectbox("Role", ROLES, list(ROLES).index(Role(role)), ROLES.__getitem__, width=250)
        hint = (
            "Readings from before this day stay with the old place." if day else "Leave it empty for all its readings."
        )
        since = st.date_input("From", day, EARLIEST, help=hint, width=140)
        submitted = st.form_submit_button(verb, type="primary")
    if submitted and names:
        rows = pd.DataFrame({"sensor": names, "block": block, "tree": tree, "role": str(role), "from": since})
        widgets.attempt(partial(place_sensors, farm, rows), "Saved.")


def _one_sensor(farm: Farm, sensor_id: int, known: pd.Series, stays: pd.DataFrame) -> None:
    name = known[sensor_id]
    history = stays.rename(columns=AS_TABLE)[["block", "tree", "role", "from", "to"]].reset_index(drop=True)
    history = history.astype(dict.fromkeys(DAYS, "datetime64[s]"))
    columns = {
        "block": SelectboxColumn("Block", options=list(data.all_blocks(farm).name), required=True),
        "tree": TextColumn("Tree", help=NO_TREE),
        "role": SelectboxColumn("Role", options=list(map(str, Role)), required=True),
        **DAYS,
    }
    if not editing.may_edit():
        st.dataframe(history, column_config=columns, hide_index=True, placeholder="–")
        return
    move, correct, rename = st.tabs(["Move it", "Correct its history, or take it down", "Rename or join"])
    with move:
        if history.role.isin(SHARED).any():
            st.caption("A reference or a control can serve several blocks. To end a place, give it a last day.")
        if len(history):
            st.dataframe(history, column_config=columns, hide_index=True, placeholder="–")
            _place_form(farm, f"move_{sensor_id}", [name], date.today(), "Move", history.role.iloc[-1])
        else:
            st.caption("It has no place yet. Give it one above.")
    with correct, st.form(f"history_{sensor_id}_{stays.index.max()}", border=False):
        st.caption("This changes which tree past readings count for. To take a sensor down, give its last day as To.")
        typed = st.data_editor(history, column_config=columns, num_rows="dynamic", hide_index=True, placeholder="–")
        if st.form_submit_button("Save its history"):
            widgets.attempt(partial(correct_places, farm, name, typed), "Saved.")
    with rename:
        _names(farm, sensor_id, known)


def _names(farm: Farm, sensor_id: int, known: pd.Series) -> None:
    with st.form(f"rename_{sensor_id}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", known[sensor_id], 80, help="Files with its old name still reach it.", width=320)
        if st.form_submit_button("Rename"):
            widgets.attempt(partial(rename_sensor, farm, sensor_id, name), "Renamed.")
    with st.form(f"join_{sensor_id}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        others = known.drop(sensor_id).to_dict()
        into_id = st.selectbox("It is the same logger as", others, None, others.__getitem__, width=320)
        if st.form_submit_button("Join them, for good") and into_id:
            st.query_params["sensor"] = str(into_id)
            widgets.attempt(partial(join_sensors, farm, sensor_id, into_id), "Joined.")


def _download(farm: Farm, sensor_id: int) -> None:
    st.download_button(
        "Download its readings",
        lambda: b"".join(readings_csv(farm, sensor_id=sensor_id)),
        "readings.csv",
        "text/csv",
        icon=":material/download:",
    )
