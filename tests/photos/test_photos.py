import json
import re
import struct
from datetime import date
from zlib import crc32

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw
from streamlit.testing.v1 import AppTest

from db import jobs, photos
from engine.pruning.flat import Branch
from engine.pruning.rules import Rules
from engine.simulate.photos.shading import noise
from engine.trim import photos as reading
from engine.trim.found import Found
from engine.trim.plans import plan_photo
from engine.trim.scheme.weights import load_scheme
from scheduler.learning.records import leads
from scheduler.photos.planning import plan_stored
from scheduler.plans.book import Book
from scheduler.worker import run_next
from tests.plans.test_audits import pages


def stored(farm):
    with farm.database.connect() as conn:
        return photos.find_photos(conn)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_a_photo_taken_sideways_is_read_upright(tmp_path, suffix):
    image, exif = Image.new("RGB", (160, 80), "black"), Image.Exif()
    image.paste("white", (0, 0, 40, 80))
    exif[0x0112] = 6  # Its left edge is the top.
    image.save(path := tmp_path / f"a{suffix}", exif=exif)

    rgb = reading.read_photo(path, (40, 80))

    assert reading.photo_size(path) == (80, 160)
    assert rgb[:15].min() > 200 > 50 > rgb[25:].max()


def test_a_camera_s_odd_tag_does_not_keep_its_photo_from_being_turned(tmp_path):
    exif = Image.Exif()
    exif.update({0x010F: "Make", 0x0112: 6})
    odd = exif.tobytes().replace(b"\x01\x0f\0\x02", b"\x01\x1a\0\x02")  # Its resolution is now a word.
    Image.new("RGB", (160, 80)).save(path := tmp_path / "a.jpg", exif=odd)

    assert odd != exif.tobytes()
    assert reading.read_photo(path).shape == (160, 80, 3)


def dated(image, path, written):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = written
    image.save(path, exif=exif.tobytes())
    return path


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_a_photo_s_day_is_its_camera_s_if_that_can_be_believed(tmp_path, suffix):
    def day(written):
        return reading.day_taken(dated(Image.new("RGB", (80, 80)), tmp_path / f"a{suffix}", written))

    assert day("2025:02:03 23:59:00") == day("2025-02-03T10:00") == date(2025, 2, 3)
    assert {day(f"{text} 00:00:00") for text in ("0000:00:00", "    :  :  ", "2000:01:05", "2999:01:01")} == {None}


def test_a_photo_is_dated_by_its_camera_unless_told_and_a_new_tree_is_owned_up_to(pomarium, farm, photo, tmp_path):
    paths = [dated(Image.open(photo), tmp_path / f"{n}.png", f"2025:02:0{n} 10:00:00") for n in (1, 2, 3)]
    (tmp_path / "counts.csv").write_text("block,tree,fruit_count\nNorth,R1-T1,20\n")
    pomarium("import", tmp_path / "counts.csv")

    assert "not known" not in pomarium("import", paths[0], "--tree", "1-1").out
    assert "R1-T11 was not known in North" in pomarium("import", paths[1], "--tree", "R1-T11").out
    pomarium("import", paths[2], "--date", "2025-01-20")
    assert "R2-T1 was not known in North" in pomarium("import", paths[2], "--tree", "R2-T1").out
    assert stored(farm).day.tolist() == [date(2025, 2, 2), date(2025, 2, 1), date(2025, 1, 20)]


def test_prune_writes_masks_of_the_photo_s_size_and_reasons_with_no_guessed_lengths(pomarium, photo, tmp_path):
    Image.open(photo).resize((640, 1472)).save(large := tmp_path / "large.JPG")

    assert pomarium("prune", large, "--system", "tall-spindle", "--out", tmp_path / "o").code == 0

    branches, cut = (np.asarray(Image.open(tmp_path / "o" / name)) for name in ("branches.png", "cuts.png"))
    cuts = pd.read_csv(tmp_path / "o" / "cuts.csv")
    assert branches.shape == cut.shape == (1472, 640)
    assert set(np.unique(branches)) == set(np.unique(cut)) == {0, 255}
    assert (cut <= branches).all()
    assert cuts.diameter_mm.isna().all()
    assert not any(re.search(r"\d (mm|m)\b", reason) for reason in cuts.reason)
    assert Image.open(tmp_path / "o" / "overlay.jpg").width > 640
    assert json.loads(pomarium("inspect", large, "--json").out)["height"] == 1472


def test_the_cut_mask_is_the_steep_limb_and_none_of_the_trunk():
    lines = [((150, 590), (150, 10), 16), ((150, 300), (215, 130), 4)]
    lines += [((150, y), (150 + side * 130, y - 10), 4) for y in (380, 430, 480) for side in (-1, 1)]
    image = Image.new("L", (300, 600))
    for base, tip, width in lines:
        ImageDraw.Draw(image).line([base, tip], 1, width)
    branches = [Branch(np.linspace(a, b, 40), np.full(40, w), min(at - 1, 0)) for at, (a, b, w) in enumerate(lines)]

    plan = plan_photo(Found.of(np.asarray(image, float), branches, False), Rules.of("tall-spindle"))

    assert plan.cuts.down.tolist() == pytest.approx([0.49], abs=0.02)
    assert plan.taken[215, 182]
    assert not plan.taken[:, :156].any()
    assert not plan.taken[320:].any()


@pytest.mark.parametrize("rough", [0, 40])
def test_a_blank_or_a_lawn_is_told_that_it_has_no_tree_and_nothing_is_kept(pomarium, farm, tmp_path, rough):
    lawn = [70, 120, 50] + rough * noise(np.random.default_rng(0), 736, 200, (14, 3))[..., None]
    Image.fromarray(lawn.clip(0, 255).astype(np.uint8)).save(path := tmp_path / "lawn.png")

    told = pomarium("import", path, "--block", "North", "--tree", "R1-T1")

    assert (told.code, "lawn.png: no tree was found" in told.err) == (1, True)
    assert stored(farm).empty
    assert not list((farm.folder / "files").iterdir())


def test_a_damaged_or_vast_photo_is_refused_with_its_cause(pomarium, photo, tmp_path):
    (tmp_path / "short.png").write_bytes(photo.read_bytes()[:5000])
    (tmp_path / "a.heic").write_bytes(b"\0\0\0\x18ftypheic")

    assert "short.png: the picture is damaged" in pomarium("import", tmp_path / "short.png").err
    assert "Most Compatible" in pomarium("import", tmp_path / "a.heic").err
    for side, said in ((10_000, "claims 10,000 by 10,000 pixels in only 5,000 bytes"), (60_000, "110 megapixels")):
        header = b"IHDR" + struct.pack(">2I", side, side) + (start := photo.read_bytes()[:5000])[24:29]
        (tmp_path / "vast.png").write_bytes(start[:12] + header + struct.pack(">I", crc32(header)) + start[33:])
        assert said in pomarium("import", tmp_path / "vast.png").err
        assert said in pomarium("inspect", tmp_path / "vast.png").err


def test_a_photo_is_stored_once_reaches_the_crew_and_keeps_within_the_year_s_limit(pomarium, farm, photo, tmp_path):
    (tmp_path / "b.csv").write_text("block,lat,lon,timezone,system\nNorth,50,8,UTC,tall-spindle\n")
    (tmp_path / "p.csv").write_text("block,tree,date,removed_share\nNorth,R3-T12,2026-01-05,0.33\n")
    pomarium("import", tmp_path / "b.csv")

    assert "Stored in North." in pomarium("import", photo, "--date", "2026-02-01").out
    assert "Placed in North, tree 3-12" in pomarium("import", photo, "--tree", "3-12").out
    assert "Nothing changed" in pomarium("import", photo, "--tree", "3-13").out
    assert len(plan_stored(farm, stored(farm).iloc[0]).plan.cuts) > 0
    for name in ("cuts.csv", "sheet.pdf"):
        assert pomarium("export", "photo-cuts", "--out", tmp_path / name).code == 0
    first, (page,) = pd.read_csv(tmp_path / "cuts.csv").iloc[0], pages((tmp_path / "sheet.pdf").read_bytes())
    assert first[["block", "tree", "date", "number"]].tolist() == ["North", "3-12", "2026-02-01", 1]
    assert "North, tree 3-12" in page
    assert first.reason[:20] in page
    pomarium("import", tmp_path / "p.csv")
    assert plan_stored(farm, stored(farm).iloc[0]).plan.cuts.empty


def test_an_upload_on_the_page_is_shown_with_its_reasons_and_a_kept_limb_stays_and_is_learned_from(farm, photo):
    def app(farm):
        import streamlit as st

        from dashboard.views import photos
        from scheduler.settings import read_settings

        st.session_state["settings"] = read_settings(farm)
        photos.show(farm)

    page = AppTest.from_function(app, args=(farm,), default_timeout=60).run()
    page.text_input[0].set_value("R1-T2").run()
    page.file_uploader[0].set_value(("tree.png", photo.read_bytes(), "image/png")).run()
    with farm.database.connect() as conn:
        assert list(jobs.open_of_kind(conn, "trace_photo").values()) == ["tree.png"]
    run_next(farm)
    page.run().selectbox[-1].select("tall-spindle").run()

    assert not page.exception
    assert stored(farm).tree.tolist() == ["R1-T2"]
    assert any(text.value.startswith("1. ") for text in page.markdown)
    assert stored(farm).day.tolist() == [date.today()]

    next(each for each in page.text_input if each.label == "It shows tree").set_value("R1-T22")
    next(each for each in page.button if each.label == "Save").click().run()

    assert "was not known in" in page.warning[0].value

    doubted = plan_stored(farm, stored(farm).iloc[0]).plan.branch_of(1)
    page.button_group[0].set_value(1).run()

    plan = plan_stored(farm, stored(farm).iloc[0]).plan
    assert doubted not in map(plan.branch_of, plan.cuts.number)
    with farm.database.connect() as conn:
        (lead,) = leads(farm, Book(conn, with_past=True), load_scheme().weights)
    record = lead.make()
    assert lead.kind == record.reading.kind == "tall-spindle, dormant, in pictures"
    assert plan.picture.branch[record.reading.limbs.rows[record.shown & ~record.done]].tolist() == [doubted]
