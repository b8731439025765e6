import json

import laspy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from engine.names import METRES, Part, Units, Up
from engine.scan.arriving import SurpriseError, start_reading
from engine.scan.bearings.judge import take_bearings
from engine.scan.describe import describe_scan
from engine.scan.framing import UnsettledError, upright_turn
from engine.scan.read import read_scan
from tests.engine.files import write_las


@pytest.fixture(scope="module")
def xyz_m(row):
    return np.random.default_rng(0).permutation(row.truth.scan.xyz_m)[:30_000].astype(float)


def saved_as(xyz_m, units, up):
    return xyz_m @ upright_turn(up).T / METRES[units]


@settings(max_examples=12)
@given(st.sampled_from(Units), st.sampled_from(Up))
def test_a_row_in_any_units_and_any_way_up_is_read_right_and_only_feet_and_inches_are_asked(xyz_m, units, up):
    found = take_bearings(saved_as(xyz_m, units, up), None, None)

    assert (found.units, found.up) == (None if units in (Units.FT, Units.IN) else units, up)


def test_a_hillside_is_not_levelled(xyz_m):
    found = take_bearings(xyz_m + np.outer(xyz_m[:, 0], [0, 0, 0.4]), None, None)

    assert (found.units, found.up, found.level) == (Units.M, Up.Z, None)


def test_a_screen_behind_a_tree_is_not_taken_for_the_ground(row):
    tree_m = row.truth.scan.xyz_m[row.truth.labels.tree_id == 1][::8] + np.array([0, 2, -1.2])
    screen_m = np.random.default_rng(0).uniform([-1.5, 3.2, -1.2], [1.5, 3.21, 1.5], (len(tree_m), 3))
    view = saved_as(np.random.default_rng(0).permutation(np.vstack([tree_m, screen_m])), Units.M, Up.MINUS_Y)

    assert take_bearings(view, None, None).up in (Up.MINUS_Y, None)


def test_bare_ground_is_read_as_it_is(row, tmp_path):
    ground_m = row.truth.scan.xyz_m[row.truth.labels.part == Part.GROUND][::5].astype(float)

    assert np.array_equal(read_scan(write_las(tmp_path / "a.las", ground_m)).frame.to_metres, np.eye(3))


def test_a_cloud_from_photographs_is_refused_until_one_distance_scales_it_and_is_then_levelled(
    xyz_m, tmp_path, pomarium
):
    path = write_las(tmp_path / "a.las", Rotation.from_rotvec([0.7, 0.5, 2]).apply(xyz_m) / 2)

    with pytest.raises(UnsettledError, match=r"--units .* --scale"):
        read_scan(path)
    about = json.loads(pomarium("inspect", path, "--json", "--scale", "1.5=300 cm").out)

    assert describe_scan(path)["units"] is None
    assert about["height_m"] == pytest.approx(np.ptp(np.quantile(xyz_m[:, 2], [0.001, 0.999])), abs=0.15)
    assert pomarium("inspect", path, "--scale", "0=2m").code == 2


@pytest.mark.parametrize("units", [Units.M, Units.MM])
def test_a_large_file_with_y_up_is_put_right_once_it_has_arrived(xyz_m, tmp_path, units):
    path = write_las(tmp_path / "a.las", saved_as(xyz_m, units, Up.Y))

    with start_reading(path, block_points=10_000) as arriving:
        with pytest.raises(SurpriseError):
            list(arriving.blocks())
        scan = arriving.whole()

    assert np.abs(scan.xyz_m - scan.xyz_m[0] - (xyz_m - xyz_m[0])).max() < 0.002
    assert np.abs(scan.frame.to_file(scan.xyz_m) - laspy.read(path).xyz).max() < 0.01


def test_a_large_file_in_feet_is_refused_once_it_has_arrived(xyz_m, tmp_path):
    path = write_las(tmp_path / "a.las", saved_as(xyz_m, Units.FT, Up.Z))

    with pytest.raises(UnsettledError, match="--units"), start_reading(path, block_points=10_000) as arriving:
        arriving.whole()


def test_real_scans_are_read_as_metres_with_z_up(real_data):
    paths = [*real_data.glob("fruit/*.laz"), *real_data.glob("wood/*/*.laz")]

    assert {(about["units"], about["up"]) for about in map(describe_scan, paths)} == {("m", "z")}


def test_real_trees_as_their_cameras_saved_them_have_their_height(real_data):
    for name, truth in json.loads((real_data / "wood" / "expected.json").read_text())["as_saved"].items():
        about = describe_scan(real_data / "wood" / "as_saved" / name)

        assert (about["units"], about["up"]) == (truth["units"], truth["up"].lstrip("+"))
        assert about["height_m"] == pytest.approx(truth["height_m"], abs=0.01)
