"""Keep a worker process alive beside the dashboard, so that a scan that crashes it takes nothing else down."""

import logging
import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from scheduler.farm import Farm
from scheduler.worker import work

CHECK_S, GRACE_S = 0.5, 10

log = logging.getLogger(__name__)


@contextmanager
def running_worker(farm: Farm) -> Iterator[None]:
    stop = Event()

    def supervise() -> None:
        while not stop.is_set():
            worker = multiprocessing.get_context("spawn").Process(target=work, args=(farm,))
            worker.start()
            while not stop.wait(CHECK_S) and worker.is_alive():
                pass
            if not stop.is_set():
                log.warning("The worker ended with code %s; starting another.", worker.exitcode)
            worker.terminate()
            worker.join(GRACE_S)
            worker.kill()

    supervisor = Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stop.set()
        supervisor.join()
