import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from spectral.io import envi

from engine.errors import PomariumError
from engine.names import Reduction
from engine.simulate.photos.shading import noise
from engine.trim.cubes import read
from engine.trim.cubes.read import open_cube
from engine.trim.cubes.reduction import band_means, fit_reduction
from engine.trim.cubes.reflectance import References, calibrate
from engine.trim.cubes.stitching import stitch


def saved(path, values, interleave="bil", byteorder=0, **fields):
    envi.save_image(str(path), values, interleave=interleave, byteorder=byteorder, metadata=fields, force=True)
    return path


def whole(path, **references):
    return np.vstack(list(calibrate(open_cube(path), References(**references)).strips()))


@given(st.sampled_from(["bsq", "bil", "bip"]), st.sampled_from(["u1", "i2", "u2", "f4", "f8"]), st.integers(0, 1))
def test_every_layout_reads_back_the_same_values(tmp_path_factory, interleave, dtype, byteorder):
    values = np.arange(60).reshape(3, 4, 5).astype(dtype)
    header = saved(tmp_path_factory.mktemp("cube") / "c.hdr", values, interleave, byteorder)

    assert (whole(header) == values).all()
    assert (whole(header.with_suffix(".img")) == values).all()


def test_a_line_scanner_s_references_are_averaged_and_a_dead_pixel_is_unknown(tmp_path, monkeypatch):
    monkeypatch.setattr(read, "STRIP_VALUES", 4)
    white = np.array([[[1000], [100]], [[1200], [100]]], "u2")
    frames = {
        "white": saved(tmp_path / "w.hdr", white),
        "dark": saved(tmp_path / "d.hdr", np.full((1, 2, 1), 100, "u2")),
    }

    values = whole(saved(tmp_path / "c.hdr", np.full((5, 2, 1), 350, "u2")), **frames)

    assert values[:, 0] == pytest.approx(np.full((5, 1), 0.25))  # (350 − 100) / (1100 − 100)
    assert np.isnan(values[:, 1]).all()


def test_a_target_in_view_reads_its_own_reflectance(tmp_path):
    counts = np.full((4, 6, 2), [100, 300], "u2")
    counts[1:3, 4:] = [400, 600]

    values = whole(saved(tmp_path / "c.hdr", counts), target=(4, 1, 2, 2), reflectance=0.8)

    assert values[1, 4] == pytest.approx([0.8, 0.8])
    assert values[0, 0] == pytest.approx([0.2, 0.4])


def test_band_means_skip_bad_bands_and_no_data_and_read_micrometres(tmp_path):
    fields = {"wavelength": [0.5, 0.51, 0.52, 0.9], "bbl": [1, 0, 1, 1], "data ignore value": -9999}
    cube = open_cube(saved(tmp_path / "c.hdr", np.array([[[2, 50, 4, 7], [-9999, 50, 4, 7]]], "f4"), **fields))

    assert band_means(cube, [(490, 530)]).apply(calibrate(cube, References())).ravel() == pytest.approx([3, 4])
    assert band_means(cube, [(690, 710)]) is None


def test_pca_follows_the_most_variance_and_pls_follows_the_wood(tmp_path):
    rng = np.random.default_rng(0)
    wood = rng.random((60, 60)) < 0.5
    values = np.dstack([rng.normal(0, 3, wood.shape), wood, rng.normal(0, 0.01, wood.shape)]).astype("f4")
    source = calibrate(open_cube(saved(tmp_path / "c.hdr", values, wavelength=[500, 600, 700])), References())

    assert np.abs(fit_reduction(source, Reduction.PCA, 1).weights).argmax() == 0
    assert np.abs(fit_reduction(source, Reduction.PLS, 1, wood).weights).argmax() == 1
    assert fit_reduction(source, Reduction.BANDS, 2).wavelengths_nm.tolist() == [500, 600]


def test_frames_in_any_order_stitch_back_into_their_scene_and_a_stranger_is_named():
    scene, other = (np.dstack([noise(np.random.default_rng(k), 150, 400, (12, 12))] * 5) for k in (0, 1))

    joined = stitch({"left": scene[:, :180], "right": scene[:, 220:], "middle": scene[:, 100:300]})

    assert joined.shape == pytest.approx(scene.shape, abs=1)
    assert np.nanmean(np.abs(joined[:149, :399] - scene[:149, :399])) < 0.05
    with pytest.raises(PomariumError, match="other: it shares too little"):
        stitch({"left": scene[:, :180], "other": other})


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda header: header.with_suffix(".img").write_bytes(b"12"), "cut short, with 2 of 48 bytes"),
        (lambda header: header.with_suffix(".img").unlink(), "data file is missing"),
        (lambda header: header.write_text("ENVI\nlines = 2"), "header cannot be read"),
        (lambda header: header.write_text(header.read_text().replace("lines = 2", "lines = 99999999")), "up to"),
        (lambda header: header.write_text(header.read_text().replace("samples = 3", "samples = 6000000")), "Crop it"),
        (lambda header: header.write_text(header.read_text() + "file compression = 1"), "is compressed"),
    ],
)
def test_a_spoilt_cube_is_refused_with_its_cause(pomarium, tmp_path, spoil, said):
    spoil(header := saved(tmp_path / "c.hdr", np.ones((2, 3, 4), "u2")))

    assert said in pomarium("inspect", header).err


def test_prepare_writes_reflectance_and_never_over_what_it_was_given(pomarium, tmp_path):
    cube = saved(tmp_path / "c.hdr", np.full((2, 3, 2), [10, 30], "u2"), wavelength=[550, 800])
    white = saved(tmp_path / "w.hdr", np.full((1, 3, 2), 40, "u2"))

    pomarium("prepare", cube, "--white", white, "--band", 790, "--out", tmp_path / "out.hdr")

    assert whole(tmp_path / "out.hdr") == pytest.approx(np.full((2, 3, 1), 0.75))
    assert "would replace" in pomarium("prepare", cube, "--white", white, "--out", white).err
    assert "not swapped" in pomarium("prepare", cube, "--white", cube, "--dark", white, "--out", tmp_path / "x.hdr").err


def test_a_cube_of_raw_counts_is_planned_as_a_photo_is(pomarium, tmp_path, example):
    counts = (example.picture.rgb[..., ::-1] / 255) ** 1.8 * [2000, 4000, 3000]
    cube = saved(tmp_path / "c.hdr", counts.astype("u2"), wavelength=[480, 550, 650])
    white = saved(tmp_path / "w.hdr", np.full((1, counts.shape[1], 3), [2000, 4000, 3000], "u2"))

    assert pomarium("prune", cube, "--white", white, "--system", "tall-spindle", "--out", tmp_path / "o").code == 0

    found = np.asarray(Image.open(tmp_path / "o" / "branches.png")) > 0
    assert cv2.dilate(np.uint8(example.truth[..., 0] > 0), np.ones((3, 3)))[found].mean() > 0.8


def test_real_cubes_match_their_records_and_a_calibrated_white_reads_one(real_data, pomarium):
    folder = real_data / "images" / "cubes"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        about, pixel = json.loads(pomarium("inspect", folder / f"{name}.hdr", "--json").out), expected["pixel"]
        same = ("lines", "samples", "bands", "data_file", "interleave", "dtype")
        assert [about[key] for key in same] == [expected[key] for key in same]
        assert about["wavelengths_nm"][:: about["bands"] - 1] == [
            expected["first_wavelength"],
            expected["last_wavelength"],
        ]
        assert (
            whole(folder / about["data_file"])[pixel["line"], pixel["sample"], pixel["bands"]].tolist()
            == pixel["values"]
        )

    white, dark = folder / "maize_kernel_white.hdr", folder / "maize_kernel_dark.hdr"
    values = whole(white, white=white, dark=dark)
    assert (values[np.isfinite(values)] == 1).all()
    assert np.isnan(values).mean() < 0.005
