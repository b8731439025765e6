import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from db import jobs
from db.connect import utc_now, writing
from db.models.system import Lane
from scheduler import clock
from scheduler.scores import rescoring
from scheduler.scores.asking import RESCORE, queue_rescore, rescore_soon
from scheduler.settings import change_setting
from scheduler.worker import run_next
from tests.records.test_queue import do
from tests.scores.conftest import BLOCK, TREE, hung_in, readings_csv, sensors_csv


def ticks(farm):
    """Whether the clock queues a re-score, which is then run."""
    clock.queue_if_due(farm)
    return run_next(farm, lane=Lane.QUICK)


def meanwhile(monkeypatch, action):
    """Do something once a re-score has read its readings, and before it stores their scores."""
    scored = rescoring._scored

    def interrupted(*arguments):
        monkeypatch.setattr(rescoring, "_scored", scored)
        action()
        return scored(*arguments)

    monkeypatch.setattr(rescoring, "_scored", interrupted)


@pytest.fixture
def half_read(grower):
    """Returns the file that has yet to come."""
    rows = hung_in("T1")
    grower.hang(rows[rows.time_s < TREE.start_s(2)])
    grower.prune("T1,2025-07-10")
    return readings_csv(rows)


def test_a_rescore_is_queued_once_when_it_is_due_however_long_the_server_was_off(farm, monkeypatch):
    def later(minutes):
        monkeypatch.setattr(clock, "utc_now", lambda: utc_now() + timedelta(minutes=minutes))
        monkeypatch.setattr(jobs, "utc_now", clock.utc_now)
        return [ticks(farm), ticks(farm)]

    assert [later(minutes) for minutes in (0, 59, 61, 9000)] == [[True, False], [False] * 2, *[[True, False]] * 2]
    change_setting(farm, "rescore_minutes", 5)
    assert later(9006) == [True, False]


def test_the_clock_notices_changed_records_without_waiting_for_the_hour(grower, farm):
    rows = hung_in(None)
    ticks(farm)

    for text in (BLOCK, sensors_csv(rows), readings_csv(rows)):
        grower.give(text)
        assert [ticks(farm), ticks(farm)] == [True, False]


def test_many_who_ask_get_one_job_which_one_worker_takes_ahead_of_any_scan(farm):
    do(farm, jobs.enqueue, "count_scan", "a scan", "row.laz", {})

    with ThreadPoolExecutor(4) as many:
        asked = set(many.map(lambda _: do(farm, queue_rescore), range(8)))
        claimed = [job for job in many.map(lambda _: do(farm, jobs.claim, None, Lane.QUICK), range(8)) if job]

    assert [(job.id, job.kind) for job in claimed] == [(*asked, RESCORE)]


def test_readings_that_come_during_a_rescore_are_scored_by_one_that_follows(grower, half_read, monkeypatch):
    meanwhile(monkeypatch, lambda: (grower.give(half_read), rescore_soon(grower.farm)))

    grower.rescore()

    assert grower.standings().score.item() == pytest.approx(0.8347, abs=5e-5)


def test_a_worker_that_slept_through_its_lease_cannot_store_old_scores(grower, farm, half_read, monkeypatch):
    monkeypatch.setattr(jobs, "LEASE", timedelta(seconds=-1))
    meanwhile(monkeypatch, lambda: (grower.give(half_read), grower.rescore()))

    grower.rescore()

    assert grower.standings().score.item() == pytest.approx(0.8347, abs=5e-5)


def test_a_failure_is_shown_and_the_next_run_still_takes_in_the_readings(grower, farm, half_read, monkeypatch):
    grower.rescore()
    grower.give(half_read)
    meanwhile(monkeypatch, lambda: 1 / 0)
    with writing(farm.database) as conn:
        queue_rescore(conn, TREE.start_s(11))

    run_next(farm)

    assert "ZeroDivisionError" in clock.timed_jobs(farm)[0].failure
    grower.rescore()
    assert (grower.standings().verdict.item(), clock.timed_jobs(farm)[0].failure) == ("effective", None)


def test_the_quick_worker_loads_neither_torch_nor_numba():
    code = "import sys, scheduler.worker, scheduler.scores.rescoring; print({'torch', 'numba'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
