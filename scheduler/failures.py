"""What becomes of a scan or a photo whose job has failed. An upload may be the only copy that there is."""

from sqlalchemy import Connection

from db import jobs
from db.connect import writing
from db.jobs import Job
from db.models.system import Status
from engine.errors import ScanError
from engine.scan.framing import UnsettledError
from engine.trim.photos import PhotoError
from scheduler.access.hiding import without_secrets
from scheduler.farm import Farm
from scheduler.leftovers import drop_if_unused
from scheduler.photos.intake import TRACE_PHOTO
from scheduler.scans.intake import COUNT_SCAN
from scheduler.scans.questions import drop_question, has_question, keep_question

WITH_A_FILE = COUNT_SCAN, TRACE_PHOTO


def give_up(farm: Farm, conn: Connection, job: Job, message: str, cause: Exception | None) -> bool:
    """Its file goes only if the fault is its own: not the system's, nor an answer's. False if the job is another's."""
    if (ours := jobs.finish(conn, job, without_secrets(message))) and job.kind in WITH_A_FILE:
        if isinstance(cause, UnsettledError):
            keep_question(farm, job.payload["sha256"], cause)
        elif not isinstance(cause, ScanError | PhotoError) or getattr(cause.__cause__, "errno", None):
            drop_question(farm, job.payload["sha256"])
        elif not job.payload.get("answered"):
            farm.remove_files(job.payload["sha256"])
    return ours


def keeps_file(farm: Farm, job: Job) -> bool:
    return job.status == Status.FAILED and job.kind in WITH_A_FILE and farm.given_file(job.payload["sha256"]).is_file()


def can_try_again(farm: Farm, job: Job | None) -> bool:
    """Whether it failed for want of memory, weights or a device, or by a bug, and its file is kept."""
    return job is not None and keeps_file(farm, job) and not has_question(farm, job)


def try_again(farm: Farm, job_id: int) -> None:
    """With all that was said of the file when it came."""
    with writing(farm.database) as conn:
        if can_try_again(farm, jobs.find(conn, job_id)):
            jobs.reopen(conn, job_id)


def dismiss_failure(farm: Farm, job_id: int) -> None:
    """A file that was kept, for an answer or another try, goes with it."""
    with writing(farm.database) as conn:
        job = jobs.find(conn, job_id)
        if job and jobs.discard(conn, job_id, Status.FAILED) and job.kind in WITH_A_FILE:
            drop_if_unused(farm, conn, job.payload["sha256"])
