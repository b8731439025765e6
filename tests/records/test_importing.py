import os
import shutil
import signal
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from db import scans
from engine.names import Part
from engine.scan.cloud import Labels
from engine.scan.write import write_labelled
from scheduler.intake import ScanDetails, remove_scan, submit_scan
from scheduler.worker import run_next


@pytest.fixture
def exported(pomarium, tmp_path):
    def export(*options):
        assert pomarium("export", "trees", "--out", tmp_path / "trees.csv", *options).code == 0
        return pd.read_csv(tmp_path / "trees.csv")

    return export


def rescan(path, truth, kept=slice(None), shift_m=0.1, **frame):
    scan = truth.scan
    moved = replace(scan, xyz_m=scan.xyz_m[kept] + shift_m, rgb=scan.rgb[kept], frame=replace(scan.frame, **frame))
    write_labelled(path, moved, Labels(*[np.zeros(len(moved.rgb), int)] * 3))
    return path


def test_an_imported_scan_is_exported_tree_by_tree(pomarium, exported, row_file, found):
    assert pomarium("import", row_file, "--block", "Hügel", "--date", "2026-08-20").code == 0

    trees = exported()
    assert list(trees)[:11] == "block tree row position status x y lon lat date fruit_count".split()  # noqa: SIM905
    assert list(trees.fruit_count) == pytest.approx(list(found.trees.fruit_count), abs=2)
    assert trees.loc[0, ["block", "status", "date"]].tolist() == ["Hügel", "counted", "2026-08-20"]
    assert trees.loc[0, ["lon", "lat"]].tolist() == pytest.approx([6.9939, 50.6334], abs=0.001)


def test_the_same_file_twice_changes_nothing(pomarium, exported, row_file):
    pomarium("import", row_file, "--block", "North")
    before = exported()

    again = pomarium("import", row_file, "--block", "South")

    assert (again.code, "already in North" in again.out) == (0, True)
    assert exported().equals(before)


def test_a_rescan_sees_the_same_trees_and_a_winter_one_keeps_their_crop(pomarium, exported, row, row_file, tmp_path):
    pomarium("import", row_file, "--block", "North", "--date", "2026-07-01")
    pomarium("import", rescan(tmp_path / "august.laz", row.truth), "--block", " north", "--date", "2026-08-01")
    bare = ~np.isin(row.truth.labels.part, (Part.LEAF, Part.FRUIT))
    pomarium("import", rescan(tmp_path / "winter.laz", row.truth, bare), "--block", "NORTH", "--date", "2026-12-01")

    assert exported("--block", "north")[["tree", "scan"]].to_numpy().tolist() == [[n, "august.laz"] for n in (1, 2, 3)]


def test_scans_with_no_crs_are_never_taken_for_each_other(pomarium, exported, row, tmp_path):
    pomarium("import", *(rescan(tmp_path / f"{n}.laz", row.truth, shift_m=n / 100, crs=None) for n in (1, 2)))

    trees = exported()
    assert list(trees.tree) == [1, 2, 3, 4, 5, 6]
    assert trees.lon.isna().all()


def test_one_bad_file_does_not_hold_up_the_next(pomarium, exported, row_file):
    assert pomarium("import", __file__, row_file).code == 1
    assert len(exported()) == 3


def test_a_name_like_a_formula_stays_text(pomarium, exported, row_file):
    pomarium("import", row_file, "--block", "=1+1")

    assert set(exported().block) == {"'=1+1"}


def test_an_empty_farm_exports_a_header_and_an_unknown_block_is_refused(pomarium, exported, tmp_path):
    assert exported().empty
    assert "no block called West" in pomarium("export", "trees", "--out", tmp_path / "a.csv", "--block", "West").err


def test_removing_a_scan_leaves_nothing_and_it_can_be_imported_again(pomarium, exported, farm, row_file):
    pomarium("import", row_file)
    with farm.database.connect() as conn:
        scan_id = scans.all_scans(conn).id[0]

    remove_scan(farm, scan_id)

    assert exported().empty
    assert not list(farm.folder.glob("*/*"))
    assert "Stored" in pomarium("import", row_file).out


def test_an_import_that_is_cancelled_leaves_nothing_for_a_worker(pomarium, farm, row_file, monkeypatch):
    monkeypatch.setattr("scheduler.counting.segment_file", lambda *_: signal.raise_signal(signal.SIGINT))

    assert pomarium("import", row_file).code == 130
    assert not run_next(farm)
    assert not list(farm.folder.glob("*/*"))


def test_the_latest_details_replace_those_of_a_scan_that_is_still_waiting(pomarium, exported, farm, row_file):
    with row_file.open("rb") as file:
        submit_scan(farm, file, ScanDetails("row.laz", "Wrong"))

    pomarium("import", row_file, "--block", "Right")

    assert set(exported().block) == {"Right"}


def test_a_file_name_that_is_not_utf8_is_imported(pomarium, exported, row_file, tmp_path):
    assert pomarium("import", shutil.copy(row_file, tmp_path / os.fsdecode(b"S\xfcd.laz"))).code == 0
    assert set(exported().scan) == {"S\ufffdd.laz"}
