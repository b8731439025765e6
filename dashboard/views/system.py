"""System: the timed jobs, work that failed, and sensors that need a visit."""

from datetime import datetime
from functools import partial

import streamlit as st

from dashboard import data, editing, widgets
from dashboard.failures import failure_buttons
from dashboard.sensor_health import show_health
from dashboard.wording import plain
from db.connect import utc_now
from db.models.system import Status
from scheduler.access.hiding import without_secrets
from scheduler.clock import timed_jobs
from scheduler.farm import Farm
from scheduler.scores.asking import rescore_soon
from scheduler.settings import change_setting
from scheduler.words import counted

INTERVALS = {5: "5 minutes", 15: "15 minutes", 60: "hour", 360: "6 hours", 1440: "day"}


def show(farm: Farm) -> None:
    st.title("System", anchor=False)
    st.subheader("Timed jobs", anchor=False)
    _timed_jobs(farm)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        now = st.session_state["settings"].rescore_minutes
        minutes = st.selectbox(
            "Re-score every",
            INTERVALS,
            list(INTERVALS).index(now),
            INTERVALS.__getitem__,
            width=200,
            disabled=not editing.may_edit(),
        )
        if editing.button("Re-score now", icon=":material/refresh:"):
            widgets.attempt(partial(rescore_soon, farm), "Queued.")
    if minutes != now:
        widgets.attempt(partial(change_setting, farm, "rescore_minutes", minutes), "Saved.")

    st.subheader("Other work", anchor=False)
    widgets.work_in_progress(farm, data.pulse(farm))
    jobs = data.unfinished_jobs(farm)
    failed = jobs[jobs.status == Status.FAILED]
    for job in failed.itertuples():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.error(plain(without_secrets(job.message)))
            failure_buttons(farm, job.id)
    for message in jobs.message[jobs.status == Status.WAITING].dropna():
        st.warning(plain(message))
    if failed.empty:
        st.write("Nothing has failed.")
    st.subheader("Sensors", anchor=False)
    show_health(farm)


@st.fragment(run_every=widgets.REFRESH_S)
def _timed_jobs(farm: Farm) -> None:
    jobs = timed_jobs(farm)
    cards = [card for at in range(0, len(jobs), 2) for card in st.columns(min(2, len(jobs) - at), border=True)]
    for column, job in zip(cards, jobs, strict=True):
        following = "running now" if job.busy else _when(job.next_run)
        column.markdown(f"**{job.name}**  \nLast run: {_when(job.last_run)}  \nNext run: {following}")
        for line in job.outcome.splitlines():
            column.caption(plain(line))
        if job.failure:
            column.error(plain(without_secrets(job.failure)))


def _when(moment: datetime | None) -> str:
    if moment is None:
        return "none"
    ahead_s = round((moment - utc_now()).total_seconds())
    step_s, name = (3600, "hour") if abs(ahead_s) > 7200 else (60, "minute") if abs(ahead_s) > 90 else (1, "second")
    step_s, name = (86_400, "day") if abs(ahead_s) > 172_800 else (step_s, name)
    apart = counted(round(abs(ahead_s) / step_s), name)
    return f"{f'in {apart}' if ahead_s > 0 else f'{apart} ago'} ({moment.day} {moment:%b, %H:%M} UTC)"
