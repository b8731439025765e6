import errno
import io
import multiprocessing
import os
import signal
import time
from datetime import datetime, timedelta
from pathlib import Path
from threading import Timer

import pytest
from apscheduler.schedulers import base
from sqlalchemy import event, text

from benchmarks import kill_cases as cases
from benchmarks.kills import Bench
from db import blocks, connect, jobs, scores, sensors
from db.models.system import Status
from db.outages import outage
from engine.errors import PomariumError
from scheduler import clock, disk, inbox, watching, worker
from scheduler.demo.records import give
from scheduler.details import Details
from scheduler.farm import Farm
from scheduler.importing import take_in
from scheduler.scans.intake import COUNT_SCAN
from scheduler.sensors import files, mqtt
from scheduler.sensors.live import receive
from scheduler.worker import run_next, see_through
from tests.records.test_queue import do, wait_for
from tests.sensors.conftest import uplink as uplink
from tests.sensors.test_live import THINGS, broker, says  # noqa: F401
from tests.storage.test_backups import READINGS

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")


def is_killed(farm, work):
    """Run it in a forked process."""
    farm.close()
    (child := multiprocessing.get_context("fork").Process(target=work)).start()
    child.join()
    return child.exitcode == -signal.SIGKILL


def die(*_, **__):
    os.kill(os.getpid(), signal.SIGKILL)


def handled_by(monkeypatch, handler):
    monkeypatch.setattr(worker, "resolve_name", lambda name: handler)


def makes_a_block(*_):
    return lambda conn: blocks.ensure_block(conn, "North")


@pytest.fixture
def scan(farm):
    """A queued scan's receipt."""
    return take_in(farm, io.BytesIO(b"LASF, which only its job will read"), Details("row.laz"))


@pytest.mark.both
def test_kills_at_random_moments(request, database, tmp_path):
    """`python -m benchmarks.kills` has 200, of every kind of work."""
    bench = Bench(tmp_path, request.getfixturevalue("postgres") if database == "postgresql" else None)
    works = (cases.read_anew, cases.back_up_daily, cases.migrate), (cases.take_uplinks, cases.restore_over)

    found = [bench.kill(work) for work in works[database == "postgresql"]]

    assert set(found) <= {"not begun", "to go on", "done"}  # It raises on any fault.


def test_a_file_whose_import_is_killed_before_its_commit_goes(farm, monkeypatch):
    def work():
        farm.database.connect().close()
        monkeypatch.setattr(Farm, "keep_file", lambda *given, keep=Farm.keep_file: die(keep(*given)))
        give(farm, "a.csv", READINGS)

    assert is_killed(farm, work)
    assert len(list(farm.folder.glob("files/*"))) == 1
    assert do(farm, sensors.channels).empty
    assert not list(farm.folder.glob("*/*"))


def test_a_kill_while_a_file_replaces_its_earlier_import_leaves_the_new_one_whole(farm, monkeypatch):
    naive = READINGS.replace("Z", "").encode()
    take_in(farm, io.BytesIO(naive), Details("a.csv", timezone="UTC"))

    def work():
        monkeypatch.setattr(files, "undo_source", die)
        take_in(farm, io.BytesIO(naive), Details("a.csv", timezone="+02:00"))

    assert is_killed(farm, work)
    (channel,) = do(farm, sensors.channels).itertuples()
    assert (channel.readings, channel.first_s % 86_400 / 3600, len(list(farm.folder.glob("files/*")))) == (2, 10, 1)


def test_a_restore_that_is_killed_among_its_files_is_finished_by_whatever_comes_next(farm, new_farm, monkeypatch):
    give(farm, "a.csv", READINGS)
    cases.restore_over(sound := new_farm(), None)

    def work():
        monkeypatch.setattr(Path, "rename", lambda *given, rename=Path.rename: die(rename(*given)))
        cases.restore_over(farm, None)

    assert is_killed(farm, work)
    assert (cases.holdings(farm), cases.files_left(farm)) == (cases.holdings(sound), cases.files_left(sound))


@pytest.mark.both
def test_a_scan_that_kills_each_worker_is_taken_up_at_once_and_then_fails_with_its_cause(farm, scan, monkeypatch):
    monkeypatch.setattr(jobs, "LEASE", timedelta(days=1))  # It is as if the clock had been set back, too.
    handled_by(monkeypatch, die)

    assert [is_killed(farm, lambda: run_next(farm)) for _ in range(3)] == [True] * 3

    with pytest.raises(PomariumError, match=r"row\.laz: work on it was cut off 3 times"):
        see_through(farm, scan.job_id, lambda share: None)
    assert not list(farm.folder.glob("*/*"))


def test_a_living_workers_job_is_left_to_it(farm, scan, monkeypatch):
    taken = []
    handled_by(monkeypatch, lambda *_: taken.append(run_next(farm)) or makes_a_block())

    assert (run_next(farm), taken) == (True, [False])


def test_what_a_commit_refers_to_is_on_the_disk_before_it(farm, monkeypatch):
    steps, sync = [], disk.sync
    monkeypatch.setattr(disk, "sync", lambda path: sync(path) or steps.append(path.name))
    event.listen(farm.database, "commit", lambda conn: steps.append("commit"))
    handled_by(monkeypatch, lambda *_: (farm.folder / "previews" / "new").touch() or makes_a_block())

    take_in(farm, io.BytesIO(b"LASF"), Details("row.laz"))
    run_next(farm)

    assert steps == ["file", "files", "commit", "commit", "new", "previews", "commit"]
    assert do(farm, lambda conn: conn.scalar(text("PRAGMA synchronous"))) == 2  # FULL


@pytest.mark.both
def test_a_scan_that_meets_a_full_disk_is_kept_and_says_why_it_waits(farm, scan, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    handled_by(monkeypatch, full)
    for _ in range(worker.MOST_ATTEMPTS + 1):
        with pytest.raises(OSError, match="No space"):
            run_next(farm)

    assert do(farm, jobs.unfinished).message.item() == "row.laz: this waits, since the disk is full."
    handled_by(monkeypatch, makes_a_block)
    assert (run_next(farm), farm.given_file(scan.sha256).exists(), len(do(farm, blocks.all_blocks))) == (True, True, 1)


def test_a_full_database_gets_one_message_stores_nothing_and_leaves_the_inbox_as_it_is(farm, pomarium, monkeypatch):
    pages = do(farm, lambda conn: conn.scalar(text("PRAGMA page_count")))
    (path := farm.folder / "inbox" / "a.csv").parent.mkdir()
    path.write_text("time,sensor,par\n" + "".join(f"2025-06-21T12:{n % 60:02}Z,s{n // 60},{n}\n" for n in range(2000)))
    monkeypatch.setattr(watching, "SETTLE_S", 0)
    with monkeypatch.context() as full:
        full.setattr(connect, "PRAGMAS", (*connect.PRAGMAS, f"max_page_count={pages}"))
        farm.close()

        refusal = pomarium("import", path)
        clock._tick(clock.sweep, farm)

        assert (refusal.code, refusal.err.count("\n"), "the disk is full" in refusal.err) == (1, 1, True)
        assert clock.timed_jobs(farm)[1].failure == "Its files wait, since the disk is full."
        assert do(farm, sensors.channels).empty
        assert not list(farm.folder.glob("files/*"))
    farm.close()
    assert (inbox.sweep_inbox(farm), do(farm, sensors.channels).readings.sum()) == (1, 2000)


def test_work_and_uplinks_outlast_a_crash_of_the_database(new_farm, postgres, broker, uplink, monkeypatch):  # noqa: F811
    farm = new_farm("postgresql")
    job_id, counted = do(farm, jobs.enqueue, COUNT_SCAN, "key", "row.laz", {}), []

    def count(*_):
        counted.append(postgres.stop())
        with pytest.raises(Exception, match="connection") as refusal:
            receive(farm, uplink(9), "webhook")
        assert outage(refusal.value) == "the database server does not answer"
        for minute in (1, 2):
            broker.send(THINGS, uplink(minute), qos=0)
            says(farm, "could not be stored")
        Timer(0.3, postgres.start).start()
        return makes_a_block()

    handled_by(monkeypatch, count)
    with mqtt.listening(farm):
        says(farm, "listening")
        receive(farm, uplink(0), "webhook")
        run_next(farm)
        wait_for(lambda: do(farm, sensors.channels).readings.sum() == 3, 30)

    assert (do(farm, jobs.find, job_id).status, len(counted)) == (Status.DONE, 1)


@pytest.mark.parametrize("years", [-30, 30])
def test_timed_work_goes_on_when_the_clock_jumps(farm, monkeypatch, years):
    class Jumped(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(365 * years)

    ticks = []
    monkeypatch.setattr(clock, "TICK", timedelta(seconds=0.05))
    for name in ("queue_if_due", "sweep", "learn_if_due", "clear_up"):
        monkeypatch.setattr(clock, name, ticks.append)
    with clock.running_clock(farm):
        wait_for(lambda: ticks)
        for module in (base, clock):
            monkeypatch.setattr(module, "datetime", Jumped)
        before = len(ticks)

        wait_for(lambda: len(ticks) > before + 20, 20)


def test_pages_see_new_scores_after_the_clock_is_set_back(stored, monkeypatch):
    before = do(stored, scores.pulse)
    do(stored, scores.mark_stale, [2])
    monkeypatch.setattr(time, "time", lambda: before[0] - 3600)

    worker.rescore_now(stored)

    assert do(stored, scores.pulse) > before
