"""What can be done about a job that has failed."""

from functools import partial

import streamlit as st

from dashboard import data, deeds, editing
from dashboard.wording import plain
from db import jobs
from scheduler.failures import can_try_again, dismiss_failure, keeps_file, try_again
from scheduler.farm import Farm


def failure_buttons(farm: Farm, job_id: int) -> None:
    if not editing.may_edit() or (job := data.ask(farm, jobs.find, job_id)) is None:
        return
    if can_try_again(farm, job):
        st.button("Try again", key=f"again_{job_id}", on_click=deeds.do, args=(partial(try_again, farm, job_id),))
    dismiss = partial(deeds.do, partial(dismiss_failure, farm, job_id))
    if keeps_file(farm, job):
        with st.popover("Delete the file", icon=":material/delete:", key=f"delete_{job_id}"):
            st.write(f"This may be the only copy of {plain(job.title)}.")
            st.button("Delete it for good", key=f"dismiss_{job_id}", type="primary", on_click=dismiss)
    else:
        st.button("Dismiss", key=f"dismiss_{job_id}", on_click=dismiss)
