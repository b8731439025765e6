"""One farm on either database, and under later versions."""

import io
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from alembic import command
from sqlalchemy import select, text
from sqlalchemy.exc import IntegrityError

from benchmarks.kill_cases import STORED_FARM, holdings, next_version
from db import blocks, crop, dumping, sensors, settings, trees
from db.connect import is_sqlite, migration_config, writing
from db.migrating import revision_of
from db.models import Base
from engine.errors import PomariumError
from scheduler.backups.restoring import restore
from scheduler.backups.rotation import Kind, backups_of
from scheduler.backups.saving import save_backup
from scheduler.demo.records import give
from scheduler.sensors.live import receive
from tests.conftest import REPEATED
from tests.records.test_queue import do
from tests.storage.stored_farm import FOLDER, exports_of


def every_row(farm):
    with farm.database.connect() as conn:
        return {x.name: conn.execute(select(x).order_by(*x.primary_key)).all() for x in Base.metadata.sorted_tables}


def flat(name, content):
    if name.endswith(".csv"):
        return pd.read_csv(io.BytesIO(content))
    return pd.DataFrame([each["properties"] for each in json.loads(content)["features"]])


@pytest.mark.parametrize("path", sorted(FOLDER.glob("????.zip")), ids=lambda path: path.stem)
def test_every_stored_farm_opens_with_the_exports_that_it_had(farm, path):
    restore(farm, path)

    now = exports_of(farm)
    with ZipFile(path.with_suffix(".exports.zip")) as archive:
        for name in archive.namelist():
            then = flat(name, archive.read(name))
            pd.testing.assert_frame_equal(flat(name, now[name])[list(then)], then, rtol=1e-6, obj=name)


def test_a_farm_goes_to_postgresql_and_back_with_every_row_and_export_the_same(new_farm, tmp_path):
    here, there, back = map(new_farm, ("sqlite", "postgresql", "sqlite"))
    restore(here, STORED_FARM)
    for source, target in (here, there), (there, back):
        save_backup(source, tmp_path / "farm.zip")
        restore(target, tmp_path / "farm.zip")

    assert all(every_row(here).values()), "Store the farm again, with a row in each table."
    assert repr(every_row(here)) == repr(every_row(there)) == repr(every_row(back))
    assert exports_of(here) == exports_of(there)


def test_a_farm_moves_to_postgresql_within_its_own_folder(new_farm, pomarium, tmp_path, monkeypatch):
    monkeypatch.setenv("POMARIUM_DATABASE_URL", "")
    pomarium("restore", STORED_FARM)
    pomarium("backup", "--out", tmp_path / "farm.zip")
    monkeypatch.setenv("POMARIUM_DATABASE_URL", new_farm("postgresql").database_url.replace("postgresql:", "postgres:"))

    assert pomarium("restore", tmp_path / "farm.zip").out.startswith("Restored ")
    assert pomarium("export", "limbs", "--out", tmp_path / "limbs.csv").code == 0


@pytest.mark.both
def test_the_migrations_build_the_tables_that_the_models_describe_and_a_backup_finds_them_all(farm):
    with writing(farm.database) as conn:
        command.check(migration_config(conn))  # It raises on any difference.
        if not is_sqlite(conn):
            conn.execute(text("CREATE TABLE another_programs (id INTEGER PRIMARY KEY)"))

        assert {each.name for each in dumping.our_tables(conn)} == set(Base.metadata.tables)
        if is_sqlite(conn):
            lasting = conn.scalars(text("SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'"))
            assert set(lasting) == {x.name for x in Base.metadata.sorted_tables if x.kwargs.get("sqlite_autoincrement")}


@pytest.mark.both
def test_odd_values_are_held_alike(farm):
    block_id = np.int64(do(farm, blocks.ensure_block, "North"))
    with writing(farm.database) as conn:
        odd = {"lat": np.nan, "lon": -0.0, "area_ha": np.float32(0.5), "planted_trees": 2**40, "cultivar": "a\0b"}
        blocks.update_block(conn, block_id, **odd)
        settings.put(conn, "odd", [float("inf"), "\0", 0.1 + 0.2])
        sensors.ensure_sensors(conn, ["é", "_z", "f", "a b", "ab"])
    for minute in (0, 1):
        sent = {"deviceInfo": {"deviceName": "n\0l"}, "time": f"2025-06-21T12:0{minute}:00Z", "fPort": 1}
        receive(farm, json.dumps(sent | {"object": {"x\0y": 1}}).encode(), "webhook")

    (row,) = every_row(farm)["blocks"]
    assert repr([getattr(row, name) for name in odd]) == repr([None, 0.0, 0.5, 2**40, "a\ufffdb"])
    assert do(farm, settings.all_settings) == {"odd": [float("inf"), "\0", 0.1 + 0.2]}
    assert do(farm, sensors.channels).readings.tolist() == [2]
    names = do(farm, sensors.all_sensors).name.tolist()
    assert (len(names), names) == (6, sorted(names))


@pytest.mark.both
def test_a_reader_sees_one_moment_and_a_writer_sees_the_writer_before_it(farm):
    def add_one(_):
        with writing(farm.database) as conn:
            settings.put(conn, "count", settings.all_settings(conn).get("count", 0) + 1)

    with farm.database.connect() as reader, ThreadPoolExecutor(4) as writers:
        assert settings.all_settings(reader) == {}
        list(writers.map(add_one, range(12)))
        assert settings.all_settings(reader) == {}
    assert do(farm, settings.all_settings) == {"count": 12}


@pytest.mark.both
def test_ids_go_on_after_a_restore_and_none_is_given_twice(farm, new_farm, tmp_path):
    give(farm, "blocks.csv", "block,system\nNorth,\nGone,")
    do(farm, blocks.delete_block, 2)
    save_backup(farm, tmp_path / "farm.zip")

    restore(other := new_farm(), tmp_path / "farm.zip")

    assert do(other, blocks.ensure_block, "New") == 3


@pytest.mark.both
def test_a_migration_follows_a_backup_and_keeps_the_rows_that_refer_to_a_rebuilt_table(stored, new_farm, tmp_path):
    before, counted = holdings(stored), do(stored, crop.hand_counts).hand_count
    stored.close()

    with next_version(tmp_path):
        after, (backup,) = holdings(stored), backups_of(stored, Kind.UPGRADE)
        restore(other := new_farm(), backup.path)  # It is of the older version.

        assert [name for name in before if before[name] != after[name]] == ["hand_counts"]
        assert do(stored, crop.hand_counts).hand_count.equals(counted + 1)
        assert (holdings(other), do(other, revision_of)) == (after, "9999")
        with pytest.raises(IntegrityError):  # Foreign keys hold again.
            do(stored, trees.change_tags, [9999], ["tag"], [])


@pytest.mark.both
def test_a_newer_versions_records_and_backup_are_refused_untouched(farm, pomarium, new_farm, tmp_path):
    with next_version(tmp_path):
        give(farm, "blocks.csv", "block,system\nNorth,")
        save_backup(farm, tmp_path / "newer.zip")
    farm.close()
    files = {path: path.read_bytes() for path in farm.folder.glob("*.db")}

    refusal = pomarium("rescore")

    assert (refusal.code, "newer version" in refusal.err) == (1, True)
    assert {path: path.read_bytes() for path in files} == files
    with next_version(tmp_path):
        assert do(farm, blocks.all_blocks).name.tolist() == ["North"]
    with pytest.raises(PomariumError, match="newer version"):
        restore(new_farm(), tmp_path / "newer.zip")


@pytest.mark.parametrize(
    "url",
    ["postgresql://u:hunter2@/farm?host={}", "postgresql://u:hunter2@x:hunter2/a", "mysql://u:hunter2@x", "hunter2"],
)
def test_a_database_that_cannot_be_reached_gets_one_line_without_its_password(pomarium, monkeypatch, tmp_path, url):
    monkeypatch.setenv("POMARIUM_DATABASE_URL", url.format(tmp_path))

    (line,) = pomarium("rescore").err.splitlines()

    assert ("POMARIUM_DATABASE_URL" in line, "hunter2" in line) == (True, False)


def test_the_tests_that_are_repeated_on_postgresql_exist():
    for path, name in (each.split("::") for each in REPEATED):
        assert f"def {name}(" in (Path(__file__).parents[2] / path).read_text()
