import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from db import jobs
from db.connect import writing
from scheduler.details import Details
from scheduler.importing import take_in
from scheduler.scans.intake import stored_scan
from scheduler.supervisor import running_worker
from scheduler.worker import MOST_ATTEMPTS, run_next


def do(farm, query, *arguments):
    with writing(farm.database) as conn:
        return query(conn, *arguments)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def receipt(farm, row_file):
    with row_file.open("rb") as file:
        return take_in(farm, file, Details("row.laz"))


@pytest.fixture
def lapsing_leases(monkeypatch):
    monkeypatch.setattr(jobs, "LEASE", timedelta(seconds=-1))


def test_each_job_goes_to_one_of_many_workers(farm):
    queued = [do(farm, jobs.enqueue, "kind", f"key {n}", "title", {}) for n in range(20)]

    with ThreadPoolExecutor(6) as workers:
        claimed = list(workers.map(lambda _: do(farm, jobs.claim), range(30)))

    assert sorted(job.id for job in claimed if job) == queued


@pytest.mark.usefixtures("receipt", "lapsing_leases")
def test_a_worker_that_lost_its_lease_cannot_finish_the_job(farm):
    slow, second = do(farm, jobs.claim), do(farm, jobs.claim)

    assert (do(farm, jobs.finish, slow), do(farm, jobs.finish, second)) == (False, True)


@pytest.mark.usefixtures("lapsing_leases")
def test_a_job_that_keeps_killing_its_worker_fails_with_its_cause(farm, receipt):
    for _ in range(MOST_ATTEMPTS):
        do(farm, jobs.claim)

    run_next(farm)

    assert "cut off 3 times" in do(farm, jobs.find, receipt.job_id).message


def test_an_interrupted_job_is_free_again_at_once(farm, receipt):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_next(farm, report=interrupt)

    assert stored_scan(farm, receipt.sha256) is None
    assert run_next(farm)
    assert stored_scan(farm, receipt.sha256)[0]["tree_count"] == 3


def test_a_killed_worker_is_replaced(farm, receipt):
    with running_worker(farm):
        wait_for(multiprocessing.active_children)
        multiprocessing.active_children()[0].kill()

        wait_for(lambda: stored_scan(farm, receipt.sha256))

    assert stored_scan(farm, receipt.sha256)[0]["tree_count"] == 3
