import io
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from dashboard import data
from dashboard.colours import GONE
from scheduler.orchard.places import area_ha
from tests.pages.steps import metric, wait_for_colour
from tests.records.conftest import Orchard

PHOTO = (90, 60, 200)


def settled(page):
    page.wait_for_timeout(500)
    expect(page.locator("[data-test-script-state=notRunning]")).to_be_attached()


def pick(page, label, option):
    page.get_by_role("combobox", name=re.compile(f"{label}$")).click()
    page.get_by_role("option", name=option).click()
    settled(page)


@pytest.fixture
def tiles(monkeypatch):
    """A tile server of our own. Yields the paths that it is asked for."""
    asked, picture = [], io.BytesIO()
    Image.new("RGB", (256, 256), PHOTO).save(picture, "png")

    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("Access-Control-Allow-Origin", "*")
            self.end_headers()
            self.wfile.write(picture.getvalue())

    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as server:
        monkeypatch.setenv("POMARIUM_SATELLITE_TILES", f"http://127.0.0.1:{server.server_port}/{{z}}/{{x}}/{{y}}")
        Thread(target=server.serve_forever, daemon=True).start()
        yield asked
        server.shutdown()


def test_a_manager_compares_seasons_by_link_and_turns_on_imagery_and_us_units(page, start, farm, tiles):
    orchard = Orchard(farm, rows=2, length=8)
    orchard.scan()
    orchard.scan("2026-08-20", gone="position == 3", fruit=slice(15))
    address = start()

    page.goto(address)
    pick(page, "Compare with", "Crop of 2025")
    page.goto(page.url)
    expect(page.get_by_text("-25% on the 14 trees in both")).to_be_visible()
    expect(metric(page, "Missing trees")).to_have_text("2")
    wait_for_colour(page, GONE)
    assert not tiles

    page.goto(f"{address}/settings")
    for choice in ("US", "Satellite imagery under the maps"):
        page.get_by_text(choice, exact=True).click()
        settled(page)
    page.goto(address)
    expect(metric(page, "Fruit size")).to_have_text("2.76 in")
    wait_for_colour(page, PHOTO)


def test_a_grower_answers_a_question_draws_an_outline_and_maps_a_table(page, start, farm, tmp_path):
    orchard = Orchard(farm, alike=True)
    orchard.scan()
    orchard.scan("2026-08-20", where="5 <= position <= 12", gps=(0.45, 0, 0))
    address = start()

    page.goto(f"{address}/review")
    expect(page.get_by_text("1. It runs from about R1-T5 to R1-T12")).to_be_visible()
    page.get_by_role("button", name="Use this fit").click()
    expect(page.get_by_text("Nothing needs a look.")).to_be_visible()

    page.goto(f"{address}/blocks?tab=Outline")
    plan = page.locator("main > canvas")
    width_px = plan.bounding_box()["width"]
    px_per_m = 0.9 * width_px / 27  # 19 m of trees, and a border of 4 m
    for corner_m in ([-10, -2], [10, -2], [10, 2], [-10, 2]):
        plan.click(position=dict(zip("xy", np.array(corner_m) * px_per_m + [width_px / 2, 210], strict=True)))
        settled(page)
    page.get_by_role("button", name="Save this outline").click()
    expect(page.get_by_role("button", name="Remove the outline")).to_be_visible()
    assert area_ha(data.all_blocks(farm).iloc[0]) == pytest.approx(0.008, rel=0.05)

    (tmp_path / "service.csv").write_text("Etikett;Anzahl\n1-2;41\n1-3;52\n")
    page.goto(f"{address}/surveys?tab=Add+counts")
    page.locator("input[type=file]").set_input_files(tmp_path / "service.csv")
    pick(page, "Count", "Anzahl")
    pick(page, "Tree name", "Etikett")
    page.get_by_role("button", name="Store the counts").click()
    expect(page.get_by_text("Stored the counts of 2 trees.")).to_be_visible()

    page.goto(f"{address}/tree?tree=2&correct=true")
    expect(metric(page, "Fruit counted")).to_have_text("41")
    page.get_by_label("True count in this survey").fill("44")
    page.get_by_role("button", name="Save count").click()
    expect(metric(page, "Fruit counted")).to_have_text("44")
