"""Keep each lane's worker process alive beside the dashboard, so that a crash takes nothing else down."""

import logging
import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from db.models.system import Lane
from scheduler.farm import Farm
from scheduler.worker import work

CHECK_S, GRACE_S = 0.5, 10

log = logging.getLogger(__name__)


@contextmanager
def running_worker(farm: Farm) -> Iterator[None]:
    stop = Event()

    def supervise(lane: Lane) -> None:
        while not stop.is_set():
            worker = multiprocessing.get_context("spawn").Process(target=work, args=(farm, lane), name=lane)
            try:
                worker.start()
            except OSError as error:  # such as a lack of memory
                log.warning("The %s worker cannot be started (%s); trying again.", lane, error)
                stop.wait(GRACE_S)
                continue
            while not stop.wait(CHECK_S) and worker.is_alive():
                pass
            if not stop.is_set():
                log.warning("The %s worker ended with code %s; starting another.", lane, worker.exitcode)
            worker.terminate()
            worker.join(GRACE_S)
            worker.kill()

    supervisors = [Thread(target=supervise, args=(lane,), daemon=True) for lane in Lane]
    for supervisor in supervisors:
        supervisor.start()
    try:
        yield
    finally:
        stop.set()
        for supervisor in supervisors:
            supervisor.join()
