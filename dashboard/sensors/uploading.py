"""Add readings by file or by typing, and change or undo how a file was read."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any
from zoneinfo import available_timezones

import pandas as pd
import streamlit as st
from streamlit.column_config import DatetimeColumn, NumberColumn, SelectboxColumn, TextColumn

from dashboard import data, deeds, widgets
from dashboard.sensors.choices import unit_of
from dashboard.wording import plain, quantity_text
from db import sources
from engine.errors import PomariumError
from scheduler.details import Details
from scheduler.farm import Farm
from scheduler.importing import take_in
from scheduler.leftovers import undo_source
from scheduler.loggers.channels import IGNORE
from scheduler.loggers.quantities import SCORED
from scheduler.loggers.zones import NeedsTimezone
from scheduler.sensors.editing import read_anew, type_readings
from scheduler.tables.errors import OpenDateOrder
from scheduler.tables.headings import squeezed
from scheduler.words import counted, some_of

ORDERS = {"dmy": "Day, month, year", "mdy": "Month, day, year", "ymd": "Year, month, day"}
MEANINGS = [*SCORED, "air_temperature °C", "air_temperature °F", "par lux", "soil_temperature", IGNORE]
ZONE_HELP = "For a logger that stays on standard time all year, choose its offset, such as UTC-06:00."
ASKS = {
    NeedsTimezone: "it does not say which time zone its clock kept. Choose one, and try again.",
    OpenDateOrder: "its dates can be read in more than one way. Choose their order, and try again.",
}
LISTED = 200


def show(farm: Farm, channels: pd.DataFrame, placed: pd.DataFrame) -> None:
    _upload(farm)
    with st.expander("Type readings in"):
        _typing(farm)
    if len(stored := data.ask(farm, sources.find_sources, LISTED)):
        st.subheader("Stored files", anchor=False)
        labels = {
            each.Index: f"{each.Index}. {each.name}, added {each.stored_at:%Y-%m-%d}" for each in stored.itertuples()
        }
        source_id = widgets.choose("File", "file", labels, stored.index[0])
        _one_file(farm, source_id, stored.loc[source_id])


def _zone(known: str | None = None, **options: Any) -> str | None:
    zones = list(dict.fromkeys([*filter(None, [known]), *_zones()]))
    return st.selectbox(
        "Time zone of its clock",
        zones,
        0 if known else None,
        help=ZONE_HELP,
        accept_new_options=True,
        width=240,
        **options,
    )


@cache
def _zones() -> list[str]:
    named = (name for name in available_timezones() if "/" in name and not name.startswith("Etc"))
    return ["UTC", *(f"UTC{hours:+03}:00" for hours in range(-11, 14) if hours), *sorted(named)]


def _order(known: str | None = None) -> str | None:
    at = list(ORDERS).index(known) if known in ORDERS else None
    return st.selectbox("Order of dates", list(ORDERS), at, ORDERS.__getitem__, placeholder="As it shows", width=190)


def _upload(farm: Farm) -> None:
    """Files stay in the form, so that a question about one is answered without uploading it again."""
    with st.form("readings"):
        files = widgets.table_uploader(
            "Loggers' files as they come, or a table of sensors",
            None,
            accept_multiple_files=True,
            help="HOBO, Campbell, METER, LI-COR, Davis, saved uplinks, or any CSV or xlsx with a column of times.",
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            told = Details("", timezone=_zone(placeholder="The file's, or its block's"), date_order=_order())
            submitted = st.form_submit_button("Add them", type="primary")
    if submitted and files:
        _tell([(file.name, partial(_take, farm, file, told)) for file in files])
    elif submitted:
        st.warning("Choose a file first.")
    for kind, text in st.session_state.pop("told", []):
        getattr(st, kind)(plain(text))


def _take(farm: Farm, file: Any, told: Details) -> str:
    file.seek(0)
    receipt = deeds.do(partial(take_in, farm, file, replace(told, name=file.name)))
    return receipt.message or "It is a scan, and is on the Scans page."


def _tell(steps: list[tuple[str, Callable[[], str]]]) -> None:
    """Draw the page anew, with what came of each step."""
    told = []
    for name, step in steps:
        try:
            told.append(("success", f"{name}: {deeds.do(step)}"))
        except (NeedsTimezone, OpenDateOrder) as error:
            told.append(("warning", f"{name}: {ASKS[type(error)]}"))
        except PomariumError as error:
            told.append(("error", str(error)))
    st.session_state["told"] = told
    st.query_params.pop("file", None)
    st.rerun()


def _typing(farm: Farm) -> None:
    columns: dict[str, Any] = {
        "time": DatetimeColumn("Time", format="YYYY-MM-DD HH:mm", step=60),
        "sensor": TextColumn("Sensor"),
    }
    columns |= {name: NumberColumn(unit_of(name).title(quantity_text(name))) for name in SCORED}
    empty = pd.DataFrame(index=range(1), columns=list(columns), dtype=float).astype(
        {"time": "datetime64[s]", "sensor": "str"}
    )
    with st.form("typing", border=False):
        typed = st.data_editor(empty, column_config=columns, num_rows="dynamic", hide_index=True, placeholder="–")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            zone = _zone(placeholder="The block's")
            if st.form_submit_button("Save the readings"):
                typed = typed.assign(air_temperature=unit_of("air_temperature").to_metric(typed.air_temperature))
                typed = typed.rename(
                    columns={"air_temperature": "air_temperature (°C)", "relative_humidity": "relative_humidity (%)"}
                )
                _tell([("The readings", partial(type_readings, farm, typed, zone))])


def _one_file(farm: Farm, source_id: int, source: pd.Series) -> None:
    found, choices = source.found, source.choices
    if pd.isna(source.added):
        st.warning("This file is only partly stored. Unless that is still going on, read it anew or undo it.")
    read = pd.DataFrame.from_dict(found["columns"], orient="index", columns=["quantity", "unit"])
    spelt = {squeezed(heading): heading for heading in read.index}
    chosen = {spelt.get(squeezed(heading), heading): meaning for heading, meaning in choices["quantities"].items()}
    before = read.quantity.to_dict() | chosen
    table = pd.DataFrame({"column": list(before), "meaning": list(before.values())}).join(read.unit, on="column")
    options = list(dict.fromkeys([*MEANINGS, *before.values()]))
    columns: dict[str, Any] = {
        "column": "Column",
        "meaning": SelectboxColumn("Read as", options=options, required=True),
        "unit": "Unit",
    }
    with st.form(f"source_{source_id}"):
        st.write(plain(f"{counted(int(source.readings), 'reading')} from {some_of(found['sensors'])}."))
        typed = st.data_editor(
            table, column_config=columns, disabled=["column", "unit"], hide_index=True, placeholder="–"
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            zone = _zone(found["zone"], placeholder="Stated in the file", disabled=not found["zone"])
            order = _order(choices["date_order"])
            anew = st.form_submit_button("Read it anew")
            with st.popover("Undo this import", icon=":material/undo:"):
                st.write("This deletes the stored file, and the readings that nothing else gave.")
                undo = st.form_submit_button("Remove its readings")
    if anew:
        changed = typed[typed.meaning != table.meaning].set_index("column").meaning.to_dict()
        zone = zone if zone != found["zone"] else None
        told = Details("", date_order=order, timezone=zone, quantities=chosen | changed)
        _tell([(source["name"], partial(read_anew, farm, source_id, told))])
    if undo:
        kept = "What other files also gave has stayed."
        take_back = partial(undo_source, farm, source_id)
        _tell([(source["name"], lambda: f"Removed {counted(deeds.do(take_back), 'reading')}. {kept}")])
