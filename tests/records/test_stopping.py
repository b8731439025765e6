"""SIGTERM, as `docker stop` and systemd send it."""

import multiprocessing
import os
import signal
import time
from contextlib import suppress
from functools import partial

import psutil
import pytest

from db import jobs
from db.models.system import Lane, Status
from scheduler import lanes, supervisor, worker
from tests.records.test_queue import do, wait_for
from tests.serving import FORKS, serving


def busy_worker(hears, farm, lane):
    """One that does not hear is as one deep in a kernel."""

    def attempt(*_):
        signal.signal(signal.SIGTERM, signal.default_int_handler if hears else signal.SIG_IGN)
        (farm.folder / "busy").touch()
        time.sleep(60)

    worker._attempt = attempt
    with suppress(KeyboardInterrupt):
        worker.run_next(farm, lane=lane)


def test_a_server_leaves_no_worker_behind():
    with serving(workers=True) as server:
        family = (x for x in psutil.Process().children(recursive=True) if x.ppid() != os.getpid())
        listener = next(x for x in family if any(each.laddr.port == server.port for each in x.net_connections()))
        workers = [each for each in listener.children() if "spawn_main" in " ".join(each.cmdline())]

    assert [each.is_running() for each in workers] == [False, False]


def start_busy_worker(farm):
    """Its warm-up fails, as on a GPU that another program has filled."""

    def attempt(*_):
        (farm.folder / "busy").touch()
        time.sleep(20)

    worker._attempt, lanes.HANDLERS["count_scan"], lanes.REHEARSAL = attempt, "builtins:divmod", "builtins:divmod"
    multiprocessing.get_context("fork").Process(target=lanes.work, args=(farm, Lane.SLOW)).start()


def test_the_worker_of_a_killed_server_hands_its_job_back_and_ends(farm):
    job_id = do(farm, jobs.enqueue, "kind", "key", "a long one", {})
    (server := FORKS.Process(target=start_busy_worker, args=(farm,))).start()
    wait_for((farm.folder / "busy").exists, 30)
    (orphan,) = psutil.Process(server.pid).children()

    server.kill()
    with suppress(psutil.NoSuchProcess):
        wait_for(lambda: orphan.status() == psutil.STATUS_ZOMBIE, 10)

    job = do(farm, jobs.find, job_id)
    assert (job.status, job.attempts) == (Status.WAITING, 0)


@pytest.mark.parametrize("hears", [True, False])
def test_a_stopped_workers_job_waits_with_no_attempt_used_and_a_commands_goes_on(farm, monkeypatch, hears):
    monkeypatch.setattr(supervisor, "work", partial(busy_worker, hears))
    monkeypatch.setattr(supervisor, "GRACE_S", 30 if hears else 0.1)
    monkeypatch.setattr(supervisor, "Lane", [supervisor.Lane.SLOW])
    theirs, ours = (do(farm, jobs.enqueue, "kind", key, key, {}) for key in ("a command's", "the server's"))

    def serve_and_stop(*_):
        with supervisor.running_worker(farm):
            wait_for((farm.folder / "busy").exists)
            with pytest.raises(SystemExit):
                signal.raise_signal(signal.SIGTERM)
        found.extend(do(farm, jobs.find, each) for each in (theirs, ours))

    found = []
    monkeypatch.setattr(worker, "_attempt", serve_and_stop)
    worker.run_next(farm, theirs)

    assert [(job.status, job.attempts) for job in found] == [(Status.RUNNING, 1), (Status.WAITING, 0)]
    assert not [each for each in multiprocessing.active_children() if each.name == "slow"]
