"""Changes: who changed what, on a page or by a command."""

from typing import Any

import streamlit as st
from streamlit.column_config import DatetimeColumn, TextColumn

from dashboard import data
from db import accounts
from scheduler.access.changes import all_changes
from scheduler.exports import as_csv
from scheduler.farm import Farm

LISTED = 1000
COLUMNS: dict[str, Any] = {
    "time_utc": DatetimeColumn("When, UTC", format="D MMM YYYY, HH:mm"),
    "door": TextColumn("By", width=90),
    "change": TextColumn("What", width=900),
}


def show(farm: Farm) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.title("Changes", anchor=False)
        wanted = st.text_input(
            "Find", key="find", bind="query-params", placeholder="A person, block or tree", width=260
        )
        st.download_button("Download all", lambda: as_csv(all_changes(farm)), "changes.csv", "text/csv")
    if (found := data.ask(farm, accounts.changes, LISTED, wanted.replace("\0", "").strip())).empty:
        st.write("No change mentions that." if wanted else "Nobody has changed anything yet.")
        return
    latest = f"These are the latest {LISTED:,}. " * (len(found) == LISTED)
    st.caption(f"{latest}Figures are metric. Tap a line twice to read it whole.")
    # The table's own sizing can cut a long name off.
    who = TextColumn("Who", width=min(300, 30 + 8 * int(found.who.str.len().max())))
    st.dataframe(found, column_config=COLUMNS | {"who": who}, hide_index=True, height=min(600, 35 * len(found) + 38))
