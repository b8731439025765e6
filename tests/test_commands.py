import json
import subprocess
import sys

import laspy
import numpy as np
import pandas as pd
import pytest


def test_help_and_pages_load_nothing_heavy():
    for module, heavy in (("cli.main", "{'numpy', 'torch', 'numba'}"), ("dashboard.server", "{'torch', 'numba'}")):
        check = f"import sys, {module}; print({heavy} & set(sys.modules))"

        assert subprocess.run([sys.executable, "-c", check], capture_output=True, text=True).stdout == "set()\n"


def test_segment_writes_its_files_in_the_scans_own_frame(row_file, tmp_path):
    subprocess.run([sys.executable, "-m", "cli", "segment", row_file, "--out", tmp_path, "--device", "cpu"], check=True)

    trees, fruit = pd.read_csv(tmp_path / "trees.csv"), pd.read_csv(tmp_path / "fruit.csv")
    truth, summary = (
        pd.read_csv(row_file.with_suffix(".trees.csv")),
        json.loads((tmp_path / "summary.json").read_text()),
    )
    assert list(trees)[:8] == ["tree_id", "x", "y", "z", "height_m", "trunk_diameter_mm", "fruit_count", "flags"]
    assert list(fruit) == ["fruit_id", "tree_id", "x", "y", "z", "diameter_mm", "confidence"]
    assert trees[["x", "y", "z"]].to_numpy() == pytest.approx(truth[["x", "y", "z"]].to_numpy(), abs=0.08)
    assert (summary["trees"], summary["fruit"], summary["epsg"], summary["backend"]) == (3, len(fruit), 32632, "numba")
    labelled = laspy.read(tmp_path / "labelled.laz")
    assert np.array_equal(labelled.xyz, laspy.read(row_file).xyz)
    assert set(labelled["fruit_id"]) == {0, *fruit.fruit_id}


@pytest.mark.parametrize("command", ["segment", "import"])
@pytest.mark.parametrize(
    ("kept", "cause"), [(slice(0), "empty"), (slice(50_000), "cut short"), (slice(9, 99), "not a 3D scan")]
)
def test_a_bad_file_gets_one_message_and_nothing_is_stored(pomarium, farm, row_file, tmp_path, command, kept, cause):
    bad = tmp_path / "[bold]bad.laz"
    bad.write_bytes(row_file.read_bytes()[kept])

    result = pomarium(command, bad, *(["--out", tmp_path / "out"] if command == "segment" else []))

    (message,) = result.err.splitlines()
    assert (result.code, result.out) == (1, "")
    assert "[bold]bad.laz: " in message
    assert cause in message
    assert not (tmp_path / "out").exists()
    assert not list(farm.folder.glob("*/*"))
    with farm.database.connect() as conn:
        assert [len(pd.read_sql_table(name, conn)) for name in ("blocks", "captures", "jobs")] == [0, 0, 0]


@pytest.mark.parametrize(
    ("option", "value", "fix"), [("--device", "tpu", "one of: cpu"), ("--model", __file__, "pomarium train")]
)
def test_a_wrong_device_or_model_is_named_with_its_fix(pomarium, row_file, tmp_path, option, value, fix):
    result = pomarium("segment", row_file, "--out", tmp_path, option, value)

    assert result.code == 1
    assert fix in result.err


def test_simulate_train_and_evaluate_follow_on_from_each_other(pomarium, tmp_path):
    scans, run = tmp_path / "scans", tmp_path / "run"
    pomarium("simulate", "--out", scans, "--trees", 1, "--spacing-mm", 12)
    pomarium("train", scans, "--out", run, "--steps", 2, "--voxels", 2000, "--from-scratch")

    figures = json.loads(pomarium("evaluate", scans, "--model", run / "haenet.safetensors").out)

    assert figures["trees"] == 1
    assert figures["mpq"] == pytest.approx((figures["pq"] + figures["pq_t"]) / 2, abs=1e-3)
    assert figures["miou"] < json.loads(pomarium("evaluate", scans).out)["miou"]
