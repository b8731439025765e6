"""What can be done about a job that has failed."""

from functools import partial

from dashboard import data, deeds, editing
from db import jobs
from scheduler.failures import can_try_again, dismiss_failure, try_again
from scheduler.farm import Farm


def failure_buttons(farm: Farm, job_id: int) -> None:
    if kept := can_try_again(farm, data.ask(farm, jobs.find, job_id)):
        editing.button("Try again", key=f"again_{job_id}", on_click=deeds.do, args=(partial(try_again, farm, job_id),))
    label, dismiss = "Delete the file" if kept else "Dismiss", partial(dismiss_failure, farm, job_id)
    editing.button(label, key=f"dismiss_{job_id}", on_click=deeds.do, args=(dismiss,))
