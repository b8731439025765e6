import io
import re
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from dashboard import data

AWKWARD = "*North* :red[1] <b>$2$</b> www.example.com :smile:"
DARKEST, RING = (68, 1, 84), (255, 0, 200)  # the top of the colour scale; the mark round a fruit


def wait_for_colour(page, colour):
    """The middle, on the page, of the pixels that the deck.gl canvas draws in a colour."""
    canvas = page.get_by_test_id("stDeckGlJsonChart")
    for _ in range(120):
        image = np.asarray(Image.open(io.BytesIO(canvas.screenshot())).convert("RGB"), int)
        lines, columns = np.nonzero(np.abs(image - colour).max(axis=2) < 25)
        if len(lines) > 50:
            box = canvas.bounding_box()
            return box["x"] + np.median(columns), box["y"] + np.median(lines)
        time.sleep(0.5)
    raise AssertionError(f"Nothing was drawn in {colour}.")


def upload(page, path):
    page.locator("input[type=file]").set_input_files(path)
    expect(page.get_by_test_id("stFileChipDeleteBtn")).to_be_visible()
    expect(page.get_by_test_id("stFileChipIconSpinner")).to_have_count(0)
    page.get_by_role("button", name="Count the fruit").click()


def metric(page, label):
    return page.get_by_test_id("stMetric").filter(has_text=label).get_by_test_id("stMetricValue")


def test_a_new_user_uploads_a_scan_sees_the_map_and_clicks_a_tree(page, start, farm, row_file):
    page.goto(start("serve"))
    page.get_by_role("link", name="Upload a scan").click()
    upload(page, row_file)
    expect(metric(page, "Trees")).to_have_text("3")
    page.get_by_role("button", name="Show on the map").click()
    expect(metric(page, "Trees counted")).to_have_text("3 of 3")

    page.mouse.move(*wait_for_colour(page, DARKEST))
    trees = data.block_trees(farm, 1, 1)
    heaviest = trees.loc[trees.fruit_count.idxmax()]
    expect(page.locator(".deck-tooltip")).to_contain_text(f"{heaviest.fruit_count} fruit")
    page.evaluate("() => { const now = Date.now(); Date.now = () => now }")  # Software drawing is too slow for a tap.
    page.mouse.down()
    page.mouse.up()

    expect(page.get_by_role("heading", name=f"Tree {heaviest.tree}")).to_be_visible()
    expect(metric(page, "Fruit seen")).to_have_text(str(heaviest.fruit_count))
    wait_for_colour(page, RING)


def test_a_failed_upload_shows_its_cause_until_it_is_dismissed(page, start, tmp_path):
    (tmp_path / "*notes*.laz").write_text("Row 3 needs mowing.")
    page.goto(start("serve") + "/scans")

    upload(page, tmp_path / "*notes*.laz")

    expect(page.get_by_role("alert")).to_contain_text("*notes*.laz: this is not a 3D scan.")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_of_two_scans_with_one_name_the_chosen_one_is_removed(page, start, pomarium, farm, row_file, tmp_path):
    (tmp_path / row_file.name).write_bytes(row_file.read_bytes() + b" ")
    pomarium("import", row_file, tmp_path / row_file.name)
    page.goto(start("serve") + "/scans?scan=1")

    page.get_by_role("combobox", name=re.compile("Scan$")).click()
    page.get_by_role("option", name="2. row.laz").click()
    page.wait_for_url("**scan=2")
    page.get_by_role("button", name="Remove").click()
    page.locator(".st-key-remove_2 button").click()

    expect(page.locator(".st-key-remove_2")).to_have_count(0)
    assert list(data.all_scans(farm).id) == [1]


def test_a_users_names_stay_text(page, start, pomarium, row_file):
    pomarium("import", row_file, "--block", AWKWARD)

    page.goto(start("serve") + "/tree?tree=2")

    caption = page.get_by_test_id("stCaptionContainer").filter(has_text="scanned")
    assert caption.inner_text().replace("\u2060", "").startswith(AWKWARD)
    expect(caption.locator("a, em, b")).to_have_count(0)


def test_the_demo_shows_trees_is_marked_on_every_page_and_leaves_real_records_alone(page, start, farm):
    page.goto(start("demo"))
    wait_for_colour(page, DARKEST)

    for name in ("Tree", "Scans", "Yield map"):
        page.get_by_role("link", name=name).first.click()
        expect(page.get_by_role("heading", name=name).first).to_be_visible()
        expect(page.get_by_text("The demo blocks are simulated.")).to_be_visible()
    assert data.all_blocks(farm).empty


def test_the_server_answers_only_to_its_own_name(start):
    server = HTTPConnection(urlsplit(start("serve")).netloc)

    server.request("GET", "/", headers={"Host": "orchard.example"})

    assert server.getresponse().status == 400
