"""The life of a lane's worker process: warm up, and run its jobs until the server ends."""

import logging
import multiprocessing
import os
import signal
import time
from contextlib import suppress
from pkgutil import resolve_name
from threading import Thread

import psutil

from db import jobs
from db.models.system import Lane
from db.outages import outage
from scheduler.access.hiding import hide_secrets
from scheduler.farm import Farm
from scheduler.handlers import HANDLERS
from scheduler.scans.intake import COUNT_SCAN
from scheduler.scores.asking import RESCORE
from scheduler.worker import POLL_S, cause_to_wait, run_next

REHEARSAL = "engine.orchard.networks:rehearse"
NICENESS = 10  # of the slow lane, so that pages and deliveries come before a scan
FIRST_PAUSE_S, LONGEST_PAUSE_S = 1.0, 30.0  # between tries, while there is a cause to wait

log = logging.getLogger(__name__)


def work(farm: Farm, lane: Lane) -> None:
    """A worker process's whole life. It ends with its parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle, so that it stops us once.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    hide_secrets()
    if lane is Lane.SLOW:
        with suppress(psutil.AccessDenied):  # The server itself is nicer still.
            psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", NICENESS))
    with suppress(KeyboardInterrupt):
        Thread(target=_end_with_parent, daemon=True).start()
        _warm_up(lane)
        pause_s = FIRST_PAUSE_S
        while True:
            try:
                with farm.database.connect() as conn:  # An idle worker takes no turn at the write lock.
                    wanted = jobs.any_open(conn, lane)
                busy, pause_s = wanted and run_next(farm, lane=lane), FIRST_PAUSE_S
                time.sleep(0 if busy else POLL_S)
            except Exception as error:
                if not (cause := outage(error.__cause__ or error) or cause_to_wait(error)):
                    raise
                log.warning("The %s worker waits, since %s.", lane, cause)
                time.sleep(pause_s)
                pause_s = min(2 * pause_s, LONGEST_PAUSE_S)


def _end_with_parent() -> None:
    """A server that is killed cannot stop its workers, and a scan may have hours to go."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _warm_up(lane: Lane) -> None:
    """Pay for the imports, and for the kernels, before anyone waits."""
    resolve_name(HANDLERS[COUNT_SCAN if lane is Lane.SLOW else RESCORE])
    if lane is Lane.SLOW:
        with suppress(Exception):  # The first scan will meet the same fault, and say so. Backups must go on.
            resolve_name(REHEARSAL)()
