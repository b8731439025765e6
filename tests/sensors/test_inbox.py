from pathlib import Path

import pytest
from filelock import FileLock

from db import jobs
from db.connect import writing
from scheduler import watching, worker
from scheduler.inbox import inbox_folder, set_aside, sweep_inbox, try_again

READINGS = "time,sensor,par\n2025-06-21 12:00,a,5\n"
BLOCKS = "block,timezone\nNorth,Europe/Rome\nSouth,America/Chicago\n"


@pytest.fixture
def drop(farm):
    def put(name, content):
        (path := inbox_folder(farm) / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return put


@pytest.fixture
def sweep(farm, monkeypatch):
    """Sweep some times, five seconds apart."""
    clock = type("Clock", (), {"now": 0, "monotonic": lambda self: self.now})()
    monkeypatch.setattr(watching, "time", clock)

    def run(times=2):
        taken = 0
        for _ in range(times):
            clock.now += 5
            taken += sweep_inbox(farm)
        return taken

    return run


def listing(farm):
    return [str(path.relative_to(inbox_folder(farm))) for path in watching.files_in(inbox_folder(farm))]


def test_files_dropped_together_work_in_any_order(farm, drop, sweep, stored):
    drop("a.csv", READINGS)
    drop("South/b.csv", READINGS.replace(",a,", ",b,"))
    assert sweep(1) == 0
    drop("y.csv", "sensor,block,role\na,North,canopy\n")
    drop("z.csv", BLOCKS)

    assert sweep() == 4
    assert stored() == [("a", "par", "06-21 10:00", 5), ("b", "par", "06-21 17:00", 5)]
    assert listing(farm) == ["_done/South/b.csv", "_done/a.csv", "_done/y.csv", "_done/z.csv"]


def test_the_folder_is_not_listed_anew_for_each_file(drop, sweep, monkeypatch):
    inbox, listed = drop("a.csv", BLOCKS).parent, []
    monkeypatch.setattr(Path, "iterdir", lambda self, iterdir=Path.iterdir: listed.append(self) or iterdir(self))

    assert (sweep(), inbox in listed) == (1, False)


def test_a_growing_file_waits_and_one_that_had_stalled_is_read_again(drop, sweep, stored):
    with drop("a.csv", "time,par\n").open("a") as file:
        for hour in range(3):
            print(f"2025-06-21T0{hour}:00Z,1", file=file, flush=True)
            assert sweep(1) == 0
        assert sweep(1) == 1
        print("2025-06-21T09:00Z,1", file=file)

    assert sweep() == 1
    assert len(stored()) == 4


def test_temporary_and_hidden_files_and_links_are_left_alone(farm, drop, sweep, tmp_path):
    paths = [drop(name, BLOCKS) for name in (".a.csv", "~$a.xlsx", "a.csv.part", "a.crdownload", ".sync/a.csv")]
    (tmp_path / "private.csv").write_text(BLOCKS)
    (inbox_folder(farm) / "link.csv").symlink_to(tmp_path / "private.csv")

    assert sweep(10) == 0
    assert all(path.exists() for path in paths)


def test_bad_files_are_set_aside_with_the_reason_and_never_overwritten(farm, drop, sweep, stored):
    for content in (READINGS, READINGS.replace("12:00", "13:00")):
        drop("a.csv", content)
        assert sweep() == 0
    assert {name: "--timezone" in why for name, why in set_aside(farm).items()} == {"a.csv": True, "a (2).csv": True}

    try_again(farm)
    drop("blocks.csv", "block,timezone\nNorth,UTC\n")
    assert (sweep(), len(stored()), set_aside(farm)) == (3, 2, {})


@pytest.mark.parametrize("dismissed", [False, True])
def test_a_scan_that_fails_in_the_worker_is_set_aside_whole(farm, drop, sweep, monkeypatch, dismissed):
    drop("North/row.ply", scan := b"ply\nformat ascii 1.0\nelement vertex 9\n")
    assert sweep(3) == 1
    assert listing(farm)[0].startswith("_counting")

    monkeypatch.setitem(worker.HANDLERS, "count_scan", "builtins:divmod")
    worker.run_next(farm)
    if dismissed:
        with writing(farm.database) as conn:
            jobs.discard(conn, 1, "failed")
    sweep(1)

    assert listing(farm) == ["_failed/North/row.ply", "_failed/North/row.ply.why.txt"]
    assert (inbox_folder(farm) / "_failed/North/row.ply").read_bytes() == scan


def test_only_one_process_sweeps_at_a_time(farm, drop, sweep):
    drop("blocks.csv", BLOCKS)
    with FileLock(inbox_folder(farm) / ".lock"):
        assert sweep() == 0
    assert sweep() == 1
