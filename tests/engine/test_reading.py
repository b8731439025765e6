import laspy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import CRS

from engine.errors import ScanError
from engine.names import METRES, Units, Up
from engine.scan.cloud import Frame, Labels, Scan
from engine.scan.formats import read_raw
from engine.scan.read import read_scan, to_scan
from engine.scan.write import write_labelled
from tests.engine.files import CORNERS, write_las, write_ply


@given(st.sampled_from(Units), st.sampled_from(Up))
def test_any_units_and_up_axis_give_upright_metres_and_lead_back_to_the_file(tmp_path_factory, units, up):
    upright = np.roll([[0, 0, 0], [0, 0, 3.0]], "zxy".index(up[-1]), axis=1) * (-1 if "-" in up else 1)
    saved = upright / METRES[units] + 50

    scan = read_scan(write_ply(tmp_path_factory.mktemp("units") / "a.ply", saved), units, up)

    assert scan.xyz_m[1] - scan.xyz_m[0] == pytest.approx([0, 0, 3], abs=1e-5)
    assert scan.frame.to_file(scan.xyz_m) == pytest.approx(saved, abs=1e-3)
    assert np.linalg.det(scan.frame.to_metres) > 0  # turned, never mirrored


@pytest.mark.parametrize(
    ("epsg", "corner", "step", "metres"),
    [
        (2994, (636_000, 849_000, 400), 10, (3.048, 3.048)),  # Oregon, in feet
        (4326, (7, 60, 100), 1e-4, (5.580, 11.141)),  # A degree at 60° is 55,800 m across and 111,412 m high.
        (3857, (0, 8_399_738, 100), 10, (5.013, 5.004)),  # Web Mercator doubles lengths at 60°.
    ],
)
def test_a_crs_in_feet_degrees_or_web_mercator_gives_true_metres(tmp_path, epsg, corner, step, metres):
    xyz = corner + step * np.array([[0, 0, 0], [1, 1, 0]], float)

    scan = read_scan(write_las(tmp_path / "a.las", xyz, epsg, scale=step / 1000))

    assert (scan.xyz_m[1] - scan.xyz_m[0])[:2] == pytest.approx(metres, abs=0.002)


def test_utm_coordinates_keep_their_millimetres_through_reading_and_writing(tmp_path):
    xyz = np.random.default_rng(0).uniform(0, 900, (1000, 3)).round(3) + np.array([358_123, 5_610_987, 100])
    scan = read_scan(write_las(tmp_path / "in.laz", xyz, 32632))

    write_labelled(tmp_path / "out.laz", scan, Labels(*[np.arange(1000) % 7] * 3))

    written = laspy.read(tmp_path / "out.laz")
    assert np.abs(written.xyz - xyz).max() < 1e-6
    assert written.header.parse_crs().to_epsg() == 32632


def test_points_that_are_not_finite_are_dropped_with_their_labels(tmp_path):
    xyz = np.insert(CORNERS, 1, np.nan, axis=0)

    path = write_ply(tmp_path / "a.ply", xyz, part=np.arange(5))

    scan, fields = to_scan(path, read_raw(path, ("part",)), None, None)

    assert (len(scan.xyz_m), scan.skipped_points, list(fields["part"])) == (4, 1, [0, 2, 3, 4])


@pytest.mark.parametrize("full", [1.0, 255, 65535])
def test_colour_on_any_scale_becomes_bytes(tmp_path, full):
    level = np.array([0, 0.2, 0.6, 1]) * full

    scan = read_scan(write_ply(tmp_path / "a.ply", CORNERS, red=level, green=level, blue=level))

    assert list(scan.rgb[:, 0]) == [0, 51, 153, 255]


@pytest.mark.parametrize("name", ["a.las", "a.laz", "a.ply"])
@pytest.mark.parametrize("share", [0.001, 0.01, 0.5, 0.97])
def test_a_truncated_file_is_refused_by_name(tmp_path, name, share):
    write = write_ply if name == "a.ply" else write_las
    path = write(tmp_path / name, np.random.default_rng(0).random((3000, 3)))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])

    with pytest.raises(ScanError, match=f"{name}: .*cut short"):
        read_scan(path)


def test_a_short_las_file_is_refused_with_both_counts(tmp_path):
    path = write_las(tmp_path / "a.las", CORNERS)
    path.write_bytes(path.read_bytes()[:-30])

    with pytest.raises(ScanError, match="3 of its 4 points"):
        read_scan(path)


def test_map_coordinates_are_read_whole_from_text_and_refused_from_32_bit_floats(tmp_path):
    xyz = CORNERS + 5_610_000.123
    text = write_ply(tmp_path / "text.ply", xyz, kind="float")
    header = text.read_bytes().partition(b"end_header")[0].replace(b"ascii", b"binary_little_endian")
    (tmp_path / "binary.ply").write_bytes(header + b"end_header\n" + xyz.astype("<f4").tobytes())

    scan = read_scan(text)

    assert scan.frame.to_file(scan.xyz_m) == pytest.approx(xyz, abs=1e-4)
    with pytest.raises(ScanError, match="32-bit"):
        read_scan(tmp_path / "binary.ply")


def test_a_scan_kilometres_wide_asks_for_its_units(tmp_path):
    with pytest.raises(ScanError, match="--units mm"):
        read_scan(write_ply(tmp_path / "a.ply", CORNERS * 5000))


def test_a_scan_with_no_crs_has_no_place_on_earth():
    assert np.isnan(Scan(CORNERS, None).frame.to_lon_lat(CORNERS)).all()


def test_the_middle_of_a_utm_zone_is_on_its_meridian():
    frame = Frame(np.array([500_000.0, 0, 0]), crs=CRS(32632))

    assert frame.to_lon_lat(np.zeros((1, 3)))[0] == pytest.approx([9, 0])


def test_a_crs_that_cannot_be_read_is_no_crs(tmp_path):
    cloud = laspy.read(write_las(tmp_path / "a.las", CORNERS))
    cloud.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr("Unknown"))
    cloud.write(tmp_path / "a.las")

    assert read_scan(tmp_path / "a.las").frame.crs is None
