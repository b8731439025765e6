"""Keep each lane's worker process alive beside the dashboard, so that a crash takes nothing else down."""

import logging
import multiprocessing
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.process import BaseProcess
from threading import Event, Thread

from db import jobs
from db.connect import writing
from db.models.system import Lane
from scheduler.disk import at_work
from scheduler.farm import Farm
from scheduler.lanes import work
from scheduler.leftovers import job_label, when_possible

CHECK_S, RETRY_S = 0.5, 10
GRACE_S = 3  # `docker stop` kills everything after 10.

log = logging.getLogger(__name__)


@contextmanager
def running_worker(farm: Farm) -> Iterator[None]:
    """For the main thread. Meanwhile SIGTERM unwinds it, as Ctrl-C does, or the workers would be left behind."""
    stop = Event()

    def supervise(lane: Lane) -> None:
        while not stop.is_set():
            worker = multiprocessing.get_context("spawn").Process(target=work, args=(farm, lane), name=lane)
            try:
                worker.start()
            except OSError as error:  # such as a lack of memory
                log.warning("The %s worker cannot be started (%s); trying again.", lane, error)
                stop.wait(RETRY_S)
                continue
            while not stop.wait(CHECK_S) and worker.is_alive():
                pass
            if worker.is_alive():
                _dismiss(farm, worker)
            elif not stop.is_set():
                log.warning("The %s worker ended with code %s; starting another.", lane, worker.exitcode)

    def end(*_: object) -> None:
        stop.set()
        sys.exit()

    before = signal.signal(signal.SIGTERM, end)
    supervisors = [Thread(target=supervise, args=(lane,), daemon=True) for lane in Lane]
    for supervisor in supervisors:
        supervisor.start()
    try:
        yield
    finally:
        stop.set()
        for supervisor in supervisors:
            supervisor.join()
        signal.signal(signal.SIGTERM, before)


def _dismiss(farm: Farm, worker: BaseProcess) -> None:
    """It hands its job back itself, unless it is deep in a kernel. Either way the job loses no attempt."""
    worker.terminate()
    worker.join(GRACE_S)
    if not worker.is_alive():
        return
    try:
        with when_possible():
            with farm.database.connect() as conn:
                in_hand = [job for job in jobs.leased(conn) if at_work(farm.folder, job_label(job))]
            worker.kill()
            worker.join()
            with writing(farm.database) as conn:
                for job in in_hand:
                    if not at_work(farm.folder, job_label(job)):  # The others are other workers'.
                        jobs.release(conn, job)
    finally:
        worker.kill()
