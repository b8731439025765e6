"""Claim jobs and run them, in a worker process or in the command that queued them."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pkgutil import resolve_name
from threading import Event, Thread

from db import jobs
from db.connect import writing
from db.jobs import Job
from db.models.system import Lane, Status
from db.outages import outage
from engine.errors import ClusterAwayError, ClusterError, PomariumError
from scheduler.disk import remove, scratch, syncing
from scheduler.failures import dismiss_failure, give_up
from scheduler.farm import Farm
from scheduler.handlers import HANDLERS
from scheduler.leftovers import free_dead_jobs, job_label, when_possible
from scheduler.plans.following import follow_records
from scheduler.scans.intake import COUNT_SCAN, RECOUNT_SCAN
from scheduler.scores.asking import RESCORE, last_run, queue_rescore

MOST_ATTEMPTS = 3
PLANNING_ROUNDS = 4  # A scan's skeletons can call for comparisons with another's, and those for new plans.
POLL_S, HEARTBEAT_S = 0.1, 1.0
RESTART_S = 30  # how long finished work waits for a database that has gone away
CLUSTER_AWAY = "the Dask cluster does not answer, has no workers, or has another version of pomarium"

log = logging.getLogger(__name__)


def run_next(
    farm: Farm,
    job_id: int | None = None,
    report: Callable[[float], None] = lambda share: None,
    lane: Lane | None = None,
) -> bool:
    """Run the next free job, or the given one. False if there was none to take.

    A full disk, or an absent database or cluster, is no fault of the job's: it is handed back, and the error is raised.
    """
    with ExitStack() as held:
        with writing(farm.database) as conn:
            free_dead_jobs(farm, conn)
            if (job := jobs.claim(conn, job_id, lane)) is None:
                return False
            held.enter_context(scratch(farm.folder, job_label(job)))
        try:
            _run(farm, job, report)
        except BaseException as error:
            with when_possible():
                _wait_for_database(farm, RESTART_S * bool(outage(error)))
                with writing(farm.database) as conn:
                    cause = cause_to_wait(error)
                    jobs.release(conn, job, cause and f"{job.title}: this waits, since {cause}.")
            raise
    return True


def cause_to_wait(error: BaseException) -> str | None:
    return CLUSTER_AWAY if isinstance(error, ClusterAwayError) else outage(error)


def _run(farm: Farm, job: Job, report: Callable[[float], None]) -> None:
    try:
        _attempt(farm, job, report)
    except PomariumError as error:
        # A command that named a cluster has its user's ear, and a wrong address must not hold up the queue.
        if isinstance(error, ClusterAwayError) and not job.payload.get("cluster"):
            raise
        _fail(farm, job, str(error), error)
    except MemoryError:
        _fail(farm, job, f"{job.title}: there is not enough memory for it.{_remedy(job)}")
    except Exception as error:  # One bad job must not stop the queue.
        if outage(error):
            raise
        log.exception("%s failed", job.title)
        _fail(farm, job, f"{job.title}: this could not be finished ({error!r}). The log has the details.")


def see_through(farm: Farm, job_id: int, report: Callable[[float], None]) -> None:
    """Run a job here, or follow the worker that has it. A failure is raised, and leaves no trace."""
    while True:
        run_next(farm, job_id, report)
        with farm.database.connect() as conn:
            job = jobs.find(conn, job_id)
        if job is None or job.status == Status.DONE:
            return
        if job.status == Status.FAILED:
            dismiss_failure(farm, job_id)
            raise PomariumError(job.message)
        report(job.progress)
        time.sleep(POLL_S)


def rescore_now(farm: Farm, report: Callable[[float], None] = lambda share: None, now_s: float | None = None) -> str:
    """Bring every score up to date, and say what that took."""
    with writing(farm.database) as conn:
        job_id = queue_rescore(conn, now_s)
    see_through(farm, job_id, report)
    with farm.database.connect() as conn:
        following = jobs.find_by_key(conn, RESCORE)
    if following and following.id != job_id:  # The first was under way already, and may have missed a change.
        see_through(farm, following.id, report)
    with farm.database.connect() as conn:
        return last_run(conn)[1]


def plan_now(farm: Farm, report: Callable[[float], None] = lambda share: None, only: str = "") -> int:
    """Bring plans and audits up to date, for the scans with `only` in their names. Returns how many needed it."""
    titles = set[str]()
    for _ in range(PLANNING_ROUNDS):
        queued = {job_id: title for job_id, title in follow_records(farm).items() if only in title}
        for job_id in queued:
            see_through(farm, job_id, report)
        titles.update(queued.values())
        if not queued:
            break
    return len(titles)


def _attempt(farm: Farm, job: Job, report: Callable[[float], None]) -> None:
    if job.attempts > MOST_ATTEMPTS:
        raise PomariumError(
            f"{job.title}: work on it was cut off {MOST_ATTEMPTS} times, most likely for lack of memory.{_remedy(job)}"
        )
    with _leased(farm, job, report) as advance:
        with syncing(farm.folder / "previews"):
            store = resolve_name(HANDLERS[job.kind])(farm, job.payload, advance)
        for part in () if callable(store) else store:
            with writing(farm.database) as conn:
                if not jobs.renew(conn, job):
                    return
                part(conn)
    _wait_for_database(farm, RESTART_S)
    with writing(farm.database) as conn:
        if jobs.finish(conn, job) and callable(store):
            store(conn)


def _wait_for_database(farm: Farm, most_s: float) -> None:
    until = time.monotonic() + most_s
    while time.monotonic() < until:
        with when_possible(), farm.database.connect():
            return
        time.sleep(POLL_S)


def _remedy(job: Job) -> str:
    return " Split the scan into parts." * (job.kind in (COUNT_SCAN, RECOUNT_SCAN))


def _fail(farm: Farm, job: Job, message: str, cause: PomariumError | None = None) -> None:
    with writing(farm.database) as conn:
        ours = give_up(farm, conn, job, message, cause)
    if ours and job.kind == COUNT_SCAN and not isinstance(cause, ClusterError):  # That one can be resumed.
        remove(farm.tiles_folder(job.payload["sha256"], "count"))


@contextmanager
def _leased(farm: Farm, job: Job, report: Callable[[float], None]) -> Iterator[Callable[[float], None]]:
    """Keep the job's lease and progress fresh from a thread. Yields the function that takes the progress."""
    progress, stop = 0.0, Event()

    def advance(share: float) -> None:
        nonlocal progress
        progress = share
        report(share)

    def beat() -> None:
        while not stop.wait(HEARTBEAT_S):
            with when_possible(), writing(farm.database) as conn:
                jobs.renew(conn, job, progress)

    heart = Thread(target=beat, daemon=True)
    heart.start()
    try:
        yield advance
    finally:
        stop.set()
        heart.join()
