import errno
import io
from datetime import date

import pytest
from PIL import Image
from streamlit.testing.v1 import AppTest

from db import jobs
from db.models.system import Status
from engine.errors import ClusterError, PomariumError, ScanError
from engine.trim.photos import PhotoError
from scheduler.details import Details
from scheduler.failures import can_try_again, dismiss_failure, try_again
from scheduler.importing import take_in
from scheduler.leftovers import clear_up
from scheduler.worker import MOST_ATTEMPTS, run_next
from tests.records.test_own_scans import scans_page
from tests.records.test_queue import do
from tests.storage.test_faults import handled_by


def upload(farm, name):
    file = io.BytesIO()
    Image.new("RGB", (64, 64)).save(file, "JPEG") if name.endswith(".jpg") else file.write(b"LASF")
    file.seek(0)
    return take_in(farm, file, Details(name, "North", date(2025, 8, 20)))


def fail_with(farm, monkeypatch, error):
    def handler(*_):
        raise error

    handled_by(monkeypatch, handler)
    run_next(farm)


@pytest.mark.parametrize("name", ["row.laz", "tree.jpg"])
@pytest.mark.parametrize("error", [MemoryError(), KeyError(), ClusterError("away"), PomariumError("no weights")])
def test_a_sound_file_whose_job_failed_is_listed_and_kept_until_it_is_dismissed(farm, monkeypatch, name, error):
    receipt = upload(farm, name)

    fail_with(farm, monkeypatch, error)
    clear_up(farm)

    assert do(farm, jobs.unfinished)[["title", "status"]].to_numpy().tolist() == [[name, Status.FAILED]]
    assert can_try_again(farm, do(farm, jobs.find, receipt.job_id))
    dismiss_failure(farm, receipt.job_id)
    assert not farm.given_file(receipt.sha256).exists()


@pytest.mark.parametrize(("name", "error"), [("row.laz", ScanError("damaged")), ("tree.jpg", PhotoError("no tree"))])
def test_a_file_that_is_refused_goes_at_once(farm, monkeypatch, name, error):
    receipt = upload(farm, name)

    fail_with(farm, monkeypatch, error)
    try_again(farm, receipt.job_id)

    assert not farm.given_file(receipt.sha256).exists()
    assert do(farm, jobs.unfinished).status.tolist() == [Status.FAILED]


def test_a_scan_that_the_worker_cannot_open_is_kept(farm, monkeypatch):
    receipt, refusal = upload(farm, "row.laz"), ScanError("the file cannot be opened")
    refusal.__cause__ = PermissionError(errno.EACCES, "Permission denied")

    fail_with(farm, monkeypatch, refusal)

    assert can_try_again(farm, do(farm, jobs.find, receipt.job_id))


def test_a_failures_message_holds_no_secret(farm, monkeypatch):
    upload(farm, "row.laz")

    fail_with(farm, monkeypatch, KeyError("postgresql://farm:open-sesame@server/farm"))

    assert "farm:***@server" in do(farm, jobs.unfinished).message.item()


@pytest.mark.both
def test_a_scan_that_killed_its_workers_is_tried_again_with_its_own_day(farm, monkeypatch):
    receipt, seen = upload(farm, "row.laz"), []
    for _ in range(MOST_ATTEMPTS):
        do(farm, jobs.end_lease, do(farm, jobs.claim))
    handled_by(monkeypatch, lambda farm, request, report: lambda conn: seen.append(request["day"]))
    run_next(farm)
    assert "cut off 3 times" in do(farm, jobs.unfinished).message.item()

    try_again(farm, receipt.job_id)
    run_next(farm)

    assert (seen, farm.given_file(receipt.sha256).read_bytes()) == (["2025-08-20"], b"LASF")
    assert do(farm, jobs.unfinished).empty


@pytest.mark.parametrize(("button", "left"), [("again", [Status.WAITING]), ("dismiss", [])])
def test_the_page_tries_a_kept_file_again_or_deletes_it(farm, monkeypatch, button, left):
    receipt = upload(farm, "tree.jpg")
    fail_with(farm, monkeypatch, MemoryError())

    page = AppTest.from_function(scans_page, args=(farm,), default_timeout=60).run()
    page.button(f"{button}_{receipt.job_id}").click().run()

    assert not page.exception
    assert [job.status for job in [do(farm, jobs.find, receipt.job_id)] if job] == left
    assert farm.given_file(receipt.sha256).exists() == bool(left)
