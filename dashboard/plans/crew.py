"""The crew's sheet, the giving of plans, and marking them done."""

import re
from collections.abc import Callable
from datetime import date
from functools import lru_cache, partial

import pandas as pd
import streamlit as st

from dashboard import data, editing, widgets
from dashboard.plans.needs import needs, pulse
from dashboard.wording import plain
from db import audits
from scheduler.details import EARLIEST
from scheduler.farm import Farm
from scheduler.plans import giving, rules, sheets
from scheduler.words import counted, day_text

MOST_OFFERED, MOST_LISTED = 3000, 100
line = partial(st.container, horizontal=True, vertical_alignment="bottom")


def show_crew(farm: Farm, block: pd.Series, planned: pd.DataFrame, day: date | None) -> None:
    rows, drawn = planned.row.dropna().unique().tolist(), list[int]()
    if len(planned):
        _wording(farm, block.name, planned, day)
        with line():
            rows = st.multiselect("Rows", rows, placeholder="The whole block", width=260)
            names = (planned[planned.row.isin(rows)] if rows else planned).name.head(MOST_OFFERED).to_dict()
            drawn = st.multiselect(
                "Add drawings of",
                names,
                format_func=names.get,
                placeholder="No trees",
                max_selections=sheets.MOST_DRAWINGS,
            )
            _download("Print the sheet", partial(sheets.block_sheet, farm, block.name, drawn, day), block["name"])
        if editing.may_edit():
            with st.form(f"give_{block.name}"):
                st.write("Giving the plans out keeps them as they are now. A crew is judged only by what it was given.")
                with line():
                    crews = data.ask(farm, giving.known_crews)
                    crew = st.selectbox("Crew (choose, or type a new name)", crews, None, accept_new_options=True)
                    given_on = st.date_input("Given on", "today", EARLIEST)
                    if st.form_submit_button("Give to this crew", type="primary"):
                        widgets.attempt(
                            partial(giving.give_plans, farm, block.name, crew or "", given_on, rows, day), "Given."
                        )
    handouts = data.ask(farm, audits.handouts, block_id=block.name)
    if len(handouts):
        st.subheader("Given out", anchor=False)
    for _, handout in handouts.head(MOST_LISTED).iterrows():
        with st.container(border=True):
            _handout(farm, handout, drawn)


@lru_cache(maxsize=8)
def _drawn_wording(farm: Farm, block_id: int, day: date | None, at: object, us: bool) -> str:
    return data.ask(farm, rules.wording, block_id, needs(farm, block_id, day, at).dropna(subset="stamp"), us=us)


@lru_cache(maxsize=MOST_LISTED)
def _done(farm: Farm, handout_id: int, at: object) -> pd.Series:
    return data.ask(farm, giving.progress, data.ask(farm, giving.find_handout, handout_id)).done


def _wording(farm: Farm, block_id: int, planned: pd.DataFrame, day: date | None) -> None:
    season = rules.season_of_plans(planned)
    own = data.ask(farm, rules.own_wording, block_id, season)
    words = own or _drawn_wording(farm, block_id, day, pulse(farm), st.session_state["settings"].us_units)
    with st.form(f"wording_{block_id}_{hash(words)}"):
        text = st.text_area("The crew's page of rules, one to a line", words, height="content")
        with line():
            if editing.submit("Save my wording"):
                widgets.attempt(partial(rules.save_wording, farm, block_id, season, text), "Saved.")
            if own:
                if editing.submit("Draw it from the plans again"):
                    widgets.attempt(partial(rules.save_wording, farm, block_id, season, ""), "Saved.")
                st.caption("This is your own wording, so it does not follow changes to the rules.")


def _handout(farm: Farm, handout: pd.Series, drawn: list[int]) -> None:
    key, given = handout.name, _done(farm, handout.name, data.revisions(farm))
    where = giving.extent(handout)
    done = given.dropna()
    state = f"Done on {day_text(done.max())}" if len(done) else "Not done yet"
    state += f", for {len(done):,} of them" * (0 < len(done) < len(given))
    st.markdown(
        f"**{plain(handout.crew)}**, {day_text(handout.day)}: {counted(len(given), 'tree')}, {plain(where)}. {state}."
    )
    with line():
        if len(done) < len(given) and editing.may_edit():
            day = st.date_input("Pruned on", "today", EARLIEST, key=f"on_{key}", width=160)
            if st.button("Mark as done", key=f"done_{key}", type="primary"):
                widgets.attempt(partial(giving.mark_done, farm, key, day), "Recorded. Scan again to see what was cut.")
        sheet = partial(sheets.given_sheet, farm, key, drawn)
        _download("Their sheet", sheet, f"{handout.crew} {handout.day}", f"sheet_{key}")
        if editing.may_edit():
            with st.popover("Take back"):
                st.write("The crew is no longer judged by it. Recorded prunings stay.")
                if st.button("Take this plan back", key=f"back_{key}"):
                    widgets.attempt(partial(giving.take_back, farm, key), "Taken back.")


def _download(label: str, make: Callable[[], bytes], name: str, key: str | None = None) -> None:
    file = re.sub(r"\W+", "-", f"pruning {name}") + ".pdf"
    st.download_button(label, make, file, "application/pdf", key, on_click="ignore", icon=":material/print:")
