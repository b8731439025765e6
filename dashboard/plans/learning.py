"""What the plans have learned, where they depart from the rules, and the way back."""

from datetime import date
from functools import partial

import pandas as pd
import streamlit as st

from dashboard import data, editing, widgets
from dashboard.wording import plain
from db import learning
from scheduler.farm import Farm
from scheduler.learning.asking import last_round, learn_soon
from scheduler.learning.versions import in_use, is_paused, named, roll_back, set_paused
from scheduler.words import counted, day_text

HOW = (
    "Each week the plans learn from the limbs that you keep or cut, from what audits show your crews doing, and from "
    "the scores of trees with their own sensors. A change is used only if it does better on trees that were held out. "
    "Your own marks, protected wood and the cap always come first."
)
ROLLED_BACK = "The plans are being made again. Learning is paused."


def show_learning(farm: Farm, planned: pd.DataFrame) -> int | None:
    """Returns the tree that was picked."""
    now, paused, versions = data.ask(farm, in_use), data.ask(farm, is_paused), data.ask(farm, learning.versions)
    st.subheader(f"Plans follow {named(now)}", anchor=False)
    st.write(HOW)
    if paused:
        st.info("Learning is paused. Once resumed, it may learn the same again from the same records.")
    with st.container(horizontal=True):
        if editing.button("Learn now", icon=":material/school:", disabled=paused):
            widgets.attempt(partial(learn_soon, farm), "Queued.")
        if editing.button("Resume learning" if paused else "Pause learning"):
            widgets.attempt(partial(set_paused, farm, not paused))
        if now and editing.button(f"Roll back to {named(versions.replaced[now])}", icon=":material/undo:"):
            widgets.attempt(partial(roll_back, farm), ROLLED_BACK)
    _last_round(farm, data.ask(farm, last_round))
    if len(versions):
        _versions(farm, versions, now)
    departing = planned[planned.departures > 0].sort_values("departures", ascending=False, kind="stable")
    if now and len(planned):
        st.subheader("Departures in this block", anchor=False)
        st.write(f"The plan differs from the rules' on {len(departing):,} of {counted(len(planned), 'tree')}.")
    columns = {"name": "Tree", "cuts": "Cuts", "departures": "Limbs that differ"}
    return widgets.pick_row(departing, columns) if len(departing) else None


@st.fragment(run_every=widgets.REFRESH_S)
def _last_round(farm: Farm, shown: tuple[date | None, list[str]]) -> None:
    if data.ask(farm, last_round) != shown:
        st.rerun()
    ended, lines = shown
    if ended:
        st.markdown("\n".join([f"**Last round, {day_text(ended)}**", *(f"- {plain(line)}" for line in lines)]))


def _versions(farm: Farm, versions: pd.DataFrame, now: int) -> None:
    st.subheader("Versions, for the whole farm", anchor=False)
    notes = {x.Index: f"{day_text(x.made_at)}. {plain(x.note)}" for x in versions.itertuples()}
    for version, note in (notes | {0: "Nothing learned."}).items():
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.markdown(f"**{named(version).capitalize()}.** {note}", width="stretch")
            label = "In use" if version == now else "Use this"
            if editing.button(label, key=f"use_{version}", disabled=version == now):
                widgets.attempt(partial(roll_back, farm, version), ROLLED_BACK)
