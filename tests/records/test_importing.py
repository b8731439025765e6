import os
import shutil
import signal
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.names import Part
from engine.scan.cloud import Labels
from engine.scan.write import write_labelled
from scheduler.details import Details
from scheduler.importing import take_in
from scheduler.orchard.corrections import fix_count
from scheduler.scans.moving import remove_capture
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

    assert exported("--block", "north")[["tree", "scan"]].to_numpy().tolist() == [
        [f"R1-T{n}", "august.laz"] for n in (1, 2, 3)
    ]


def test_a_row_saved_twice_with_no_crs_is_counted_once(pomarium, exported, row, found, tmp_path):
    pomarium("import", *(rescan(tmp_path / f"{n}.laz", row.truth, shift_m=n / 7, crs=None) for n in (1, 2)))

    trees = exported()
    assert list(trees.fruit_count) == pytest.approx(list(found.trees.fruit_count), rel=0.06)
    assert trees.lon.isna().all()


def test_a_scan_is_numbered_from_the_row_and_tree_given_and_a_recount_keeps_its_corrections(
    pomarium, exported, farm, row_file
):
    pomarium("import", row_file, "--row", "12", "--first-tree", "7", "--reverse")
    fix_count(farm, 1, 1, 999)
    before = exported()

    assert "1 of 1" in pomarium("recount").out

    assert (list(before.tree), before.fruit_count[2]) == (["R12-T7", "R12-T8", "R12-T9"], 999)
    assert exported().equals(before)


def test_a_row_glimpsed_behind_another_is_not_counted(pomarium, exported, row, tmp_path):
    scan = row.truth.scan
    hidden = np.sin(9 * scan.xyz_m[:, 0]) * np.sin(7 * scan.xyz_m[:, 2]) < 0.1
    behind = np.flatnonzero(~hidden | (row.truth.labels.part == Part.TRUNK))[::3]
    xyz_m = np.vstack([scan.xyz_m, scan.xyz_m[behind] + np.float32([-1.2, 3.3, 0])])
    both = replace(scan, xyz_m=xyz_m, rgb=np.vstack([scan.rgb, scan.rgb[behind]]))

    pomarium("import", rescan(tmp_path / "two.laz", replace(row.truth, scan=both)))

    trees = exported()
    assert list(trees.status[trees.row == 1]) == ["counted"] * 3
    assert set(trees.status[trees.row != 1]) == {"unscanned"}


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

    remove_capture(farm, 1)

    assert exported().empty
    assert not list(farm.folder.glob("*/*"))
    assert "Stored" in pomarium("import", row_file).out


def test_an_import_that_is_cancelled_leaves_nothing_for_a_worker(pomarium, farm, row_file, monkeypatch):
    monkeypatch.setattr("scheduler.scans.counting.find_in_file", lambda *_, **__: signal.raise_signal(signal.SIGINT))

    assert pomarium("import", row_file).code == 130
    assert not run_next(farm)
    assert not [*farm.folder.glob("files/*"), *farm.folder.glob("previews/*")]


def test_the_latest_details_replace_those_of_a_scan_that_is_still_waiting(pomarium, exported, farm, row_file):
    with row_file.open("rb") as file:
        take_in(farm, file, Details("row.laz", "Wrong"))

    pomarium("import", row_file, "--block", "Right")

    assert set(exported().block) == {"Right"}


def test_a_file_name_that_is_not_utf8_is_imported(pomarium, exported, row_file, tmp_path):
    assert pomarium("import", shutil.copy(row_file, tmp_path / os.fsdecode(b"S\xfcd.laz"))).code == 0
    assert set(exported().scan) == {"S\ufffdd.laz"}
