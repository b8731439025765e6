import json
import shutil
import tracemalloc
from datetime import timedelta
from zipfile import ZIP_BZIP2, ZipFile

import numpy as np
import pytest

from benchmarks.kill_cases import STORED_FARM, holdings
from db import blocks, jobs, readings, sources
from db.connect import utc_now
from engine.errors import PomariumError
from scheduler import clock
from scheduler.backups import daily, rotation, saving
from scheduler.backups.contents import MANIFEST, kept_files
from scheduler.backups.restoring import restore
from scheduler.backups.rotation import Kind, backups_of, rotate, take_backup
from scheduler.backups.saving import save_backup
from scheduler.demo.records import give
from scheduler.leftovers import undo_source
from scheduler.worker import run_next
from tests.plans.steps import visit
from tests.records.test_queue import do

READINGS = "time,sensor,air_temperature\n2025-06-21T12:00Z,a,20\n2025-06-21T13:00Z,a,21"


def contents(farm):
    return holdings(farm), {name: (farm.folder / name).read_bytes() for name in kept_files(farm.folder)}


def test_a_backup_holds_what_cannot_be_rebuilt_and_is_private(farm, new_farm, pomarium, tmp_path):
    give(farm, "a.csv", READINGS)
    kept = ["weights/ab/own.safetensors", "evaluator.safetensors", "previews/ab-skeletons-1/2.npz", "mqtt-client-id"]
    for name in [*kept, "demo/files/ab", "tiles/ab/1.npz", "inbox/_done/a.csv", "previews/ab.part", "old.zip"]:
        (farm.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (farm.folder / name).write_text(name)

    path = tmp_path / "new" / "farm.zip"

    assert "5 files" in pomarium("backup", "--out", path).out

    restore(other := new_farm(), path)
    assert contents(other) == contents(farm)
    assert [each.stat().st_mode & 0o777 for each in (path, other.folder / kept[0])] == [0o600] * 2
    assert set(kept) < set(kept_files(other.folder))


def test_a_backup_overwrites_no_other_kind_of_file_and_an_empty_farms_no_good_one(farm, pomarium, tmp_path):
    good = shutil.copy(STORED_FARM, tmp_path / "farm.zip")

    assert "no records" in pomarium("backup", "--out", good).err
    give(farm, "a.csv", READINGS)
    assert "not a backup" in pomarium("backup", "--out", farm.folder / "pomarium.db").err
    assert good.read_bytes() == STORED_FARM.read_bytes()


@pytest.mark.both
def test_a_backup_is_of_one_moment_though_the_farm_is_in_use(farm, new_farm, tmp_path, monkeypatch):
    give(farm, "a.csv", READINGS)
    moments, listed = [], []

    def listing(folder):
        listed.append(kept_files(folder))
        return listed[-1] + ["files/removed-meanwhile"] * (len(listed) == 2)

    def meanwhile(share):
        if share < 0.6 and len(listed) == 1:
            give(farm, "b.csv", READINGS.replace(",a,", ",b,"))
        elif share >= 0.6 and not moments:
            moments.append(contents(farm))
            undo_source(farm, 1)
            give(farm, "c.csv", READINGS.replace(",a,", ",c,"))

    monkeypatch.setattr(saving, "kept_files", listing)
    save_backup(farm, tmp_path / "farm.zip", meanwhile)

    restore(other := new_farm(), tmp_path / "farm.zip")
    assert ([contents(other)], len(listed)) == (moments, 3)
    assert do(other, sources.find_sources).name.tolist() == ["b.csv", "a.csv"]


def test_memory_does_not_grow_with_the_readings(farm, new_farm, tmp_path):
    give(farm, "a.csv", READINGS)
    peaks = []
    for count in (4000, 24_000):
        do(farm, readings.add, readings.Run(1, np.arange(count), np.arange(count) / 7))
        tracemalloc.start()
        save_backup(farm, tmp_path / "farm.zip", lambda share: None)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()

    assert peaks[1] < peaks[0] + 1_000_000  # The rows alone would take 3 MB more.


@pytest.mark.both
def test_numbers_come_back_to_the_last_bit_and_only_what_shrinks_is_compressed(farm, new_farm, tmp_path):
    give(farm, "a.csv", READINGS + "\n" * 500)
    values = np.random.default_rng(0).integers(0, 0x7FF << 52, 1000).view(float)  # any finite double
    do(farm, readings.add, readings.Run(1, np.arange(1001), values := np.append(values, np.inf)))
    farm.given_file("a" * 64).write_bytes(np.random.default_rng(0).bytes(5000))

    saved = save_backup(farm, tmp_path / "farm.zip").files

    restore(other := new_farm(), tmp_path / "farm.zip")
    assert do(other, readings.between, 1, 0, 1000).value.tolist() == values.tolist()
    with ZipFile(tmp_path / "farm.zip") as archive:
        deflated = {each.size: bool(archive.getinfo(each.member).compress_type) for each in saved.values()}
    assert deflated == {len(READINGS) + 500: True, 5000: False}


def test_records_are_replaced_only_when_asked_and_can_be_had_back(farm, pomarium):
    give(farm, "a.csv", READINGS)
    (farm.folder / "evaluator.safetensors").write_text("refitted")
    before = contents(farm)

    assert "--replace" in pomarium("restore", STORED_FARM).err
    assert contents(farm) == before
    told = pomarium("restore", STORED_FARM, "--replace").out
    assert not set(before[1]) & set(kept_files(farm.folder))
    assert pomarium("restore", told.split()[-1].rstrip("."), "--replace").code == 0
    assert contents(farm) == before


def test_files_are_not_lost_to_a_restore_that_is_given_the_wrong_database(farm):
    farm.database.connect().close()
    farm.given_file("a" * 64).write_text("a scan")

    with pytest.raises(PomariumError, match="--replace"):
        restore(farm, STORED_FARM)


def test_a_restore_is_refused_while_the_server_runs(farm):
    with clock.running_clock(farm), pytest.raises(PomariumError, match="Stop `pomarium serve`"):
        restore(farm, STORED_FARM)


def a_file(members):
    return next(iter(members[MANIFEST]["files"].values()))


def with_cell(table, column, value):
    def change(members):
        rows = json.loads(members[f"tables/{table}.jsonl"])
        rows[0][members[MANIFEST]["tables"][table]["columns"].index(column)] = value
        members[f"tables/{table}.jsonl"] = json.dumps(rows)

    return change


def with_file(name):
    return lambda members: members[MANIFEST]["files"].update({name: a_file(members)})


def altered(path, change):
    with ZipFile(STORED_FARM) as sound, ZipFile(path, "w") as archive:
        members = {name: sound.read(name) for name in sound.namelist()} | {MANIFEST: json.loads(sound.read(MANIFEST))}
        change(members)
        for name, content in members.items():
            archive.writestr(name, json.dumps(content) if isinstance(content, dict) else content)
    return path


BAD_FILES = [
    *map(with_file, ("../out", "files/../../out", "/out", "files\\..\\..\\out", "pomarium.db", "inbox/a.csv")),
    lambda members: members.pop(MANIFEST),
    lambda members: members.update({MANIFEST: "[" * 100_000}),
    lambda members: members.update({a_file(members)["member"]: "other bytes"}),
    lambda members: a_file(members).update(member=None),
    lambda members: members.pop("tables/tags.jsonl"),
]
BAD_ROWS = [
    lambda members: members.update({"tables/tags.jsonl": ""}),
    with_cell("tags", "tree_id", 9999),
    with_cell("blocks", "lat", "north"),
    with_cell("trees", "kept", 2),
    with_cell("prunings", "day", "2025-02-30"),
    lambda members: members.update({"tables/tags.jsonl": '[[1], ["a", 2, "b"]]'}),
    with_cell("captures", "sha256", "../../out"),
    with_cell("jobs", "payload", '{"sha256": "../.."}'),
]


def test_a_damaged_or_hostile_file_changes_nothing(farm, pomarium, tmp_path):
    give(farm, "a.csv", READINGS)
    before, sound = contents(farm), STORED_FARM.read_bytes()
    paths = [altered(tmp_path / f"{at}.zip", change) for at, change in enumerate(BAD_FILES + BAD_ROWS[2:])]
    for at, content in enumerate([b"", sound[: len(sound) // 2], sound[:5000] + b"flipped" + sound[5007:]]):
        paths.append(tmp_path / f"cut{at}.zip")
        paths[-1].write_bytes(content)
    with ZipFile(shutil.copy(STORED_FARM, tmp_path / "bomb.zip"), "a", ZIP_BZIP2) as archive:
        archive.writestr("more", "0")

    for path in (*paths, tmp_path / "bomb.zip"):
        refusal = pomarium("restore", path, "--replace")
        assert (refusal.code, refusal.err.count("\n"), "not a sound backup" in refusal.err) == (1, 1, True), path

    assert contents(farm) == before
    assert not [*tmp_path.rglob("out"), *farm.folder.glob("restoring"), *backups_of(farm, Kind.RESTORE)]


@pytest.mark.both
def test_rows_that_are_missing_or_refer_to_nothing_are_found_before_anything_changes(farm, tmp_path):
    do(farm, blocks.ensure_block, "North")

    for change in BAD_ROWS[:2]:
        with pytest.raises(PomariumError, match="not a sound backup"):
            restore(farm, altered(tmp_path / "bad.zip", change), replace=True)

    assert do(farm, blocks.all_blocks).name.tolist() == ["North"]


def test_a_backup_that_claims_more_than_the_disk_holds_is_not_unpacked(farm, tmp_path):
    with ZipFile(shutil.copy(STORED_FARM, tmp_path / "big.zip"), "a") as archive:
        archive.getinfo("tables/readings.jsonl").file_size = 1 << 60
        archive.comment = b"rewrite the directory"

    with pytest.raises(PomariumError, match="more than is free"):
        restore(farm, tmp_path / "big.zip")


def backs_up(farm, monkeypatch, hours):
    for module in (daily, rotation, jobs):
        monkeypatch.setattr(module, "utc_now", lambda: utc_now() + timedelta(hours=hours))
    daily.back_up_if_due(farm)
    return run_next(farm)


def test_one_backup_is_taken_a_day_whichever_way_the_clock_jumps_and_the_page_shows_it(farm, monkeypatch):
    assert not backs_up(farm, monkeypatch, 0)  # There is nothing to keep.
    give(farm, "a.csv", READINGS)

    taken = [backs_up(farm, monkeypatch, hours) for hours in (0, 1, 23, 25, 90_000, 90_001, 50, 51, 0)]

    assert taken == [True, False, False, True, True, False, True, False, True]
    assert [each.number for each in backups_of(farm, Kind.DAILY)] == [5, 4, 3, 1]
    assert f"4 kept in {farm.folder}" in " ".join(each.value for each in visit(farm, "system").caption).replace(
        "\\", ""
    )


def test_old_backups_go_and_a_scan_takes_its_room_once(farm, new_farm, monkeypatch):
    give(farm, "a.csv", READINGS)
    monkeypatch.setattr(rotation, "WEEKS_KEPT", 1)
    (given,) = (farm.folder / "files").iterdir()
    for _ in range(2):
        first = take_backup(farm, farm.database, Kind.DAILY)
    assert given.stat().st_nlink == 2

    undo_source(farm, 1)
    restore(other := new_farm(), first)
    for _ in range(6):
        take_backup(farm, farm.database, Kind.DAILY)
    rotate(farm)

    assert other.given_file(given.name).read_text() == READINGS
    assert [each.number for each in backups_of(farm, Kind.DAILY)] == [8, 7, 6]
    assert not list((first.parent / "stored").iterdir())


def test_farms_that_share_a_folder_keep_their_own_backups_and_a_missing_disk_is_told(farm, new_farm, monkeypatch):
    monkeypatch.setenv("POMARIUM_BACKUPS", str(disk := farm.folder.parent / "disk"))
    give(farm, "a.csv", READINGS)

    assert [backs_up(farm, monkeypatch, hours) for hours in (0, 0.5)] == [True, False]
    assert "could not be written" in do(farm, jobs.unfinished).message.item()
    disk.mkdir()
    assert backs_up(farm, monkeypatch, 1.1)
    take_backup(other := new_farm(), other.database, Kind.DAILY)
    assert (len(list(disk.iterdir())), len(do(farm, jobs.unfinished))) == (2, 0)


def test_a_daily_backup_leaves_room_for_the_records(farm, monkeypatch):
    give(farm, "a.csv", READINGS)
    monkeypatch.setattr(rotation, "RESERVE", 1 << 60)

    with pytest.raises(PomariumError, match="Free some space"):
        take_backup(farm, farm.database, Kind.DAILY)

    assert [path.name for path in (farm.folder / "backups").rglob("*")] == ["stored"]
