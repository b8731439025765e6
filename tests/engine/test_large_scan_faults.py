import errno
import os
import socket
import threading

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

from db import jobs
from db.connect import writing
from db.models.system import Status
from engine.errors import ClusterAwayError
from engine.names import System
from engine.scan import sizes, spooling
from engine.tilework import cluster
from engine.tilework.runner import start_runner
from scheduler import worker
from scheduler.details import Details
from scheduler.importing import take_in
from scheduler.leftovers import clear_up
from scheduler.plans import tracing
from tests.engine.files import write_las


@pytest.fixture
def small_file(tmp_path):
    return write_las(tmp_path / "a.las", np.random.default_rng(0).random((2000, 3)) * 9)


@pytest.fixture
def receipt(farm, small_file):
    with small_file.open("rb") as file:
        return take_in(farm, file, Details("a.las", units="m", up="z"))


@pytest.fixture
def dead_address(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_S", 0.1)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{held.getsockname()[1]}"


def job_of(farm, receipt):
    with farm.database.connect() as conn:
        return jobs.find(conn, receipt.job_id)


def test_an_upload_waits_for_the_servers_cluster(farm, receipt, dead_address, monkeypatch):
    monkeypatch.setenv("POMARIUM_CLUSTER", dead_address)
    threads = set(threading.enumerate())

    for _ in range(worker.MOST_ATTEMPTS + 1):
        with pytest.raises(ClusterAwayError):
            worker.run_next(farm)

    job = job_of(farm, receipt)
    assert (job.status, job.attempts) == (Status.WAITING, 0)
    assert "waits, since the Dask cluster" in job.message
    assert farm.given_file(receipt.sha256).is_file()
    assert [each.name for each in set(threading.enumerate()) - threads if "IO loop" in each.name] in ([], ["IO loop"])


def test_an_import_that_names_an_absent_cluster_leaves_nothing_to_hold_up_the_queue(
    pomarium, farm, small_file, dead_address
):
    refused = pomarium("import", small_file, "--cluster", dead_address)

    assert (refused.code, worker.run_next(farm)) == (1, False)
    assert "No Dask scheduler answers" in refused.err


def test_a_scheduler_that_goes_between_two_tiles_is_named():
    with LocalCluster(n_workers=0, host="127.0.0.1", processes=True, dashboard_address=None) as local:
        joined = cluster.Cluster(local.scheduler_address, None)
        joined.close()  # as its client does once it cannot reconnect

        with pytest.raises(ClusterAwayError, match="stopped answering"):
            joined.run(None, None, {})
        with pytest.raises(ClusterAwayError, match="stopped answering"):
            _ = joined.tiles_at_once


def test_a_scan_with_no_room_for_its_tiles_waits_and_does_not_fill_the_disk(farm, receipt, monkeypatch):
    monkeypatch.setattr(sizes, "HELD_POINTS", 1000)
    monkeypatch.setattr(spooling, "RESERVE_BYTES", 1 << 60)

    with pytest.raises(OSError, match="No space"):
        worker.run_next(farm)

    assert "the disk is full" in job_of(farm, receipt).message
    assert not list(farm.folder.glob("tiles/*"))


def test_a_scan_that_is_given_up_takes_its_tiles_with_it(farm, receipt):
    (tiles := farm.tiles_folder(receipt.sha256, "count")).mkdir(parents=True)
    for _ in range(worker.MOST_ATTEMPTS):
        with writing(farm.database) as conn:
            jobs.end_lease(conn, jobs.claim(conn))

    worker.run_next(farm)

    assert (job_of(farm, receipt).status, tiles.exists()) == (Status.FAILED, False)


def test_forgotten_tiles_go_after_a_week_with_no_further_scan(farm):
    old, new = (farm.tiles_folder(letter * 64, "plan") for letter in "ab")
    for folder in (old, new):
        folder.mkdir(parents=True)
    os.utime(old, (0, 0))

    clear_up(farm)

    assert (old.exists(), new.exists()) == (False, True)


def test_finished_tiles_outlast_a_result_that_cannot_be_written(tmp_path):
    with pytest.raises(PermissionError), start_runner(tmp_path):
        raise PermissionError

    assert tmp_path.is_dir()


def test_a_full_disk_is_not_stored_as_a_scans_reason_for_having_no_plan(farm, monkeypatch):
    def fill(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tracing, "_label", fill)

    with pytest.raises(OSError, match="No space"):
        tracing.trace(farm, pd.Series({"name": "a.las"}), pd.DataFrame({"flags": [""]}), System.TALL_SPINDLE, print)


def test_a_spooled_scan_that_is_refused_leaves_no_folder(pomarium, tmp_path, small_file, monkeypatch):
    monkeypatch.setattr(sizes, "HELD_POINTS", 1000)

    refused = pomarium("segment", small_file, "--out", tmp_path / "out")  # Nothing in it shows which way is up.

    assert (refused.code, (tmp_path / "out").exists()) == (1, False)
