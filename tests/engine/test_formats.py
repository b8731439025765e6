import json
import struct

import numpy as np
import pye57
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypcd4 import Encoding, PointCloud

from engine.errors import ScanError
from engine.scan.describe import describe_scan
from engine.scan.formats import is_scan, read_raw
from tests.engine.files import CORNERS, write_las, write_ply

RNG = np.random.default_rng(0)
XYZ = RNG.uniform(-9, 9, (40, 3)).round(3)
RGB = RNG.integers(20, 200, (40, 1)) + RNG.integers(0, 50, (40, 3))
NORMALS = np.abs(XYZ) / np.linalg.norm(XYZ, axis=1, keepdims=True)
INTENSITY, LABEL = RNG.integers(0, 256, (40, 1)), RNG.integers(0, 7, (40, 1))
STATED = {"metre": "m", "foot": "ft", "US survey foot": "ft", "degree": "degree"}


def as_text(*columns, separator=" "):
    return "".join(separator.join(f"{value:g}" for value in row) + "\n" for row in np.hstack(columns))


@pytest.fixture
def stored(tmp_path):
    """A file with no extension, as the farm keeps it."""

    def write(content):
        (tmp_path / "stored").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "stored"

    return write


def test_files_from_other_software_give_their_known_points_box_colour_and_crs(real_data, pomarium):
    for name, truth in json.loads((real_data / "formats" / "expected.json").read_text()).items():
        about = json.loads(pomarium("inspect", real_data / "formats" / name, "--json").out)

        for key in ("points", "has_colour", "epsg", "crs_name"):
            assert about[key] == truth[key], name
        assert about["min"] + about["max"] == pytest.approx(truth["min"] + truth["max"], rel=0, abs=1e-5), name
        assert about["mean_rgb"] == pytest.approx(truth["mean_rgb"], abs=1.5), name
        assert truth["linear_unit"] is None or about["units"] == STATED[truth["linear_unit"]], name


@given(
    st.sampled_from([" ", "\t", ",", ";", ", ", "   "]),
    st.sampled_from(["", "//X,Y,Z,R,G,B\n", "# Row 4, by phone\n\n", "x,y,z,red,green,blue\n", "40\n"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_text_scan_reads_the_same_however_it_was_saved(tmp_path_factory, separator, top, line_end, encoding):
    text = top.replace(",", separator) + as_text(XYZ, RGB, separator=separator)
    text = text.replace(".", ",") if separator == ";" else text
    (path := tmp_path_factory.mktemp("text") / "stored").write_text(text, encoding, newline=line_end)

    raw = read_raw(path)

    assert is_scan(path, "row.txt")
    assert pytest.approx(XYZ) == raw.xyz.T
    assert (raw.colour == RGB).all()


@pytest.mark.parametrize(
    ("more", "colour"),
    [
        ((INTENSITY, RGB), RGB),
        ((RGB, INTENSITY), RGB),
        ((NORMALS, RGB), RGB),
        ((RGB / 255, NORMALS), RGB / 255),
        ((NORMALS,), None),
        ((LABEL,), None),
        ((INTENSITY, LABEL, LABEL), None),
    ],
)
def test_colour_is_told_from_normals_intensity_and_labels(stored, more, colour):
    found = read_raw(stored(as_text(XYZ, *more))).colour

    assert found is None if colour is None else found == pytest.approx(colour, abs=1e-5)


def test_headings_give_the_order_and_the_units(stored):
    about = describe_scan(stored("id;Z (mm);X (mm);Y (mm);class\n1;30;10;20;leaf\n2;31;11;21;fruit\n"))

    assert (about["min"], about["units"], about["has_colour"]) == ([10, 20, 30], "mm", False)


@pytest.mark.parametrize(
    "text",
    [
        "tree_id,x,y,z,height_m,fruit_count\n1,2.1,3.5,0.1,3.2,80\n",
        "time,x,y,z\n1718000000,0.01,0.02,0.98\n",
        "par,air_temperature,relative_humidity\n1200,21.5,60\n",
        "# day,temp,rh\n150.5,21.5,60\n",
        "block,year,harvest_kg\n4,2025,12000\n",
        "".join(f"{1718000000 + 600 * n},21.5,60\n" for n in range(20)),
    ],
)
def test_tables_and_loggers_files_are_not_scans(stored, text):
    assert not is_scan(stored(text), "a.csv")


def test_an_outlines_corners_are_not_a_scan(stored):
    assert not is_scan(stored(f"<coordinates>\n{as_text(XYZ, separator=',')}</coordinates>"), "North.kml")


def test_each_scan_of_a_pts_file_has_its_own_count(stored):
    both = f"40\n{as_text(XYZ, INTENSITY, RGB)}" * 2

    assert read_raw(stored(both)).xyz.shape == (3, 80)
    with pytest.raises(ScanError, match="79 of its 80"):
        read_raw(stored(both[: both.rindex("\n", 0, -1) + 1]))


def test_text_that_ends_in_the_middle_of_a_line_is_cut_short(stored):
    with pytest.raises(ScanError, match="cut short"):
        read_raw(stored(as_text(XYZ) + "1.5 2."))


@pytest.mark.parametrize("encoding", [Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED])
def test_a_pcd_file_is_read_unless_it_claims_more_than_it_holds(tmp_path, stored, encoding):
    PointCloud.from_xyz_points(np.tile(XYZ, (5, 1))).save(tmp_path / "a.pcd", encoding)

    assert read_raw(tmp_path / "a.pcd").xyz.T[:40] == pytest.approx(XYZ, abs=1e-5)
    with pytest.raises(ScanError, match="200 of its 250,000,000"):
        read_raw(stored((tmp_path / "a.pcd").read_bytes().replace(b"POINTS 200", b"POINTS 250000000")))


@pytest.mark.parametrize("name", ["a.las", "a.laz"])
@pytest.mark.parametrize("at", [100, 243, 247])  # the numbers of records, of extended records, and of points
def test_a_las_header_that_claims_too_much_is_refused(tmp_path, stored, name, at):
    content = bytearray(write_las(tmp_path / name, CORNERS).read_bytes())
    struct.pack_into("<I", content, at, 250_000_000)

    with pytest.raises(ScanError, match="cut short"):
        read_raw(stored(content))


def test_a_ply_header_that_claims_too_much_is_refused(tmp_path, stored):
    text = write_ply(tmp_path / "a.ply", CORNERS).read_text().replace("vertex 4", "vertex 250000000")

    for content in (text, text.replace("ascii", "binary_little_endian")):
        with pytest.raises(ScanError, match="4 of its 250,000,000"):
            read_raw(stored(content))


def test_each_scan_of_an_e57_file_is_moved_by_its_own_pose(tmp_path, stored):
    points = {"cartesianX": np.array([1.0, 2]), "cartesianY": np.zeros(2), "cartesianZ": np.zeros(2)}
    with pye57.E57(str(tmp_path / "a.e57"), "w") as file:
        file.write_scan_raw(points | {"cartesianInvalidState": np.array([0, 2], "b")})
        file.write_scan_raw(points, rotation=np.sqrt([0.5, 0, 0, 0.5]), translation=np.array([10.0, 0, 5]))

    about = describe_scan(tmp_path / "a.e57")

    assert (about["points"], about["skipped_points"], about["units"]) == (3, 1, "m")
    assert about["min"] + about["max"] == pytest.approx([1, 0, 0, 10, 2, 5])  # A quarter turn takes x to y.
    with pytest.raises(ScanError, match="E57 file is cut short"):
        read_raw(stored((tmp_path / "a.e57").read_bytes()[:2000]))
