"""Claim jobs and run them, in a worker process or in the command that queued them."""

import logging
import multiprocessing
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pkgutil import resolve_name
from threading import Event, Thread

import psutil

from db import jobs
from db.connect import writing
from db.jobs import Job
from db.models.system import Lane, Status
from db.outages import outage
from engine.errors import ClusterAwayError, ClusterError, PomariumError
from scheduler.access.hiding import hide_secrets
from scheduler.backups.daily import BACK_UP
from scheduler.demo.plan import SIMULATE_RECORDS, SIMULATE_ROW, SIMULATE_SENSORS, SIMULATE_WINTER
from scheduler.disk import remove, scratch, syncing
from scheduler.failures import dismiss_failure, give_up
from scheduler.farm import Farm
from scheduler.learning.asking import LEARN
from scheduler.leftovers import free_dead_jobs, job_label, when_possible
from scheduler.photos.intake import TRACE_PHOTO
from scheduler.plans.following import PLAN_SCAN, follow_records
from scheduler.scans.intake import COUNT_SCAN, RECOUNT_SCAN
from scheduler.scans.weights import TRY_WEIGHTS
from scheduler.scores.asking import RESCORE, last_run, queue_rescore

# By name, so that the dashboard's process never loads torch or numba. A handler computes, and returns the function
# that stores its results; one whose work comes in parts yields such a function for each.
HANDLERS = {
    COUNT_SCAN: "scheduler.scans.counting:count_scan",
    RECOUNT_SCAN: "scheduler.scans.counting:recount_scan",
    TRY_WEIGHTS: "scheduler.scans.trying:try_weights",
    SIMULATE_ROW: "scheduler.demo.rows:simulate_row",
    SIMULATE_RECORDS: "scheduler.demo.records:simulate_records",
    SIMULATE_SENSORS: "scheduler.demo.sensors:simulate_sensors",
    SIMULATE_WINTER: "scheduler.demo.winter:simulate_winter",
    PLAN_SCAN: "scheduler.plans.planning:plan_scan",
    LEARN: "scheduler.learning.rounds:learn_from_records",
    TRACE_PHOTO: "scheduler.photos.tracing:trace_photo",
    RESCORE: "scheduler.scores.rescoring:rescore",
    BACK_UP: "scheduler.backups.daily:back_up",
}
REHEARSAL = "engine.orchard.networks:rehearse"
MOST_ATTEMPTS = 3
PLANNING_ROUNDS = 4  # A scan's skeletons can call for comparisons with another's, and those for new plans.
POLL_S, HEARTBEAT_S = 0.1, 1.0
NICENESS = 10  # of the slow lane, so that pages and deliveries come before a scan
RESTART_S = 30  # how long finished work waits for a database that has gone away
FIRST_PAUSE_S, LONGEST_PAUSE_S = 1.0, 30.0  # between tries, while there is a cause to wait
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
                    cause = _cause_to_wait(error)
                    jobs.release(conn, job, cause and f"{job.title}: this waits, since {cause}.")
            raise
    return True


def _cause_to_wait(error: BaseException) -> str | None:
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


def work(farm: Farm, lane: Lane) -> None:
    """A worker process's whole life. It ends with its parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle, so that it stops us once.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    hide_secrets()
    if lane is Lane.SLOW:
        with suppress(psutil.AccessDenied):  # The server itself is nicer still.
            psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", NICENESS))
    parent = multiprocessing.parent_process()
    with suppress(KeyboardInterrupt):
        _warm_up(lane)
        pause_s = FIRST_PAUSE_S
        while parent is not None and parent.is_alive():
            try:
                with farm.database.connect() as conn:  # An idle worker takes no turn at the write lock.
                    wanted = jobs.any_open(conn, lane)
                busy, pause_s = wanted and run_next(farm, lane=lane), FIRST_PAUSE_S
                time.sleep(0 if busy else POLL_S)
            except Exception as error:
                if not (cause := outage(error.__cause__ or error) or _cause_to_wait(error)):
                    raise
                log.warning("The %s worker waits, since %s.", lane, cause)
                time.sleep(pause_s)
                pause_s = min(2 * pause_s, LONGEST_PAUSE_S)


def _warm_up(lane: Lane) -> None:
    """Pay for the imports, and for the kernels, before anyone waits."""
    resolve_name(HANDLERS[COUNT_SCAN if lane is Lane.SLOW else RESCORE])
    with suppress(PomariumError):  # The first scan will meet the same fault, and say so.
        if lane is Lane.SLOW:
            resolve_name(REHEARSAL)()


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
