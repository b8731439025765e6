import re
from http.client import HTTPConnection
from urllib.parse import urlsplit

from playwright.sync_api import expect

from benchmarks.pages import open_menu
from dashboard import data
from db import captures
from scheduler.exports import tree_table
from tests.pages.steps import DARKEST, RING, metric, upload, wait_for_colour

AWKWARD = "*North* :red[1] <b>$2$</b> www.example.com :smile:"


def test_a_new_user_uploads_a_scan_sees_the_map_and_clicks_a_tree(page, start, farm, row_file):
    page.goto(start("serve"))
    page.get_by_role("link", name="Upload a scan").click()
    upload(page, row_file)
    expect(metric(page, "Trees")).to_have_text("3")
    page.get_by_role("button", name="Show on the map").click()
    expect(metric(page, "Trees counted")).to_have_text("3 of 3")

    page.mouse.move(*wait_for_colour(page, DARKEST))
    trees = tree_table(farm)
    heaviest = trees.loc[trees.fruit_count.idxmax()]
    expect(page.locator(".deck-tooltip")).to_contain_text(f"{heaviest.fruit_count} fruit")
    page.evaluate("() => { const now = Date.now(); Date.now = () => now }")  # Software drawing is too slow for a tap.
    page.mouse.down()
    page.mouse.up()

    expect(page.get_by_role("heading", name=f"Tree {heaviest.tree}")).to_be_visible()
    expect(metric(page, "Fruit seen")).to_have_text(str(heaviest.fruit_count))
    wait_for_colour(page, RING)


def test_a_failed_upload_shows_its_cause_until_it_is_dismissed(page, start, tmp_path):
    (tmp_path / "*notes*.laz").write_text("LASF, and then the battery ran out.")
    page.goto(start("serve") + "/scans")

    upload(page, tmp_path / "*notes*.laz")

    expect(page.get_by_role("alert")).to_contain_text("*notes*.laz: this LAS or LAZ file is cut short or damaged")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_of_two_scans_with_one_name_the_chosen_one_is_removed(page, start, pomarium, farm, row_file, tmp_path):
    (tmp_path / row_file.name).write_bytes(row_file.read_bytes() + b" ")
    pomarium("import", row_file, tmp_path / row_file.name)
    page.goto(start("serve") + "/scans?scan=1")

    page.get_by_role("combobox", name=re.compile("Scan$")).click()
    page.get_by_role("option", name="2. row.laz,").click()
    page.wait_for_url("**scan=2")
    page.get_by_role("button", name="Remove").click()
    page.locator(".st-key-remove_2 button").click()

    expect(page.locator(".st-key-remove_2")).to_have_count(0)
    assert list(data.ask(farm, captures.listed).index) == [1]


def test_a_users_names_stay_text(page, start, pomarium, row_file):
    pomarium("import", row_file, "--block", AWKWARD)

    page.goto(start("serve") + "/tree?tree=2")

    caption = page.get_by_test_id("stCaptionContainer").filter(has_text="position")
    assert caption.inner_text().replace("\u2060", "").startswith(AWKWARD)
    expect(caption.locator("a:not([href='#photos']), em, b")).to_have_count(0)


def test_the_demo_shows_trees_is_marked_on_every_page_and_leaves_real_records_alone(page, start, farm):
    page.goto(start("demo"))
    wait_for_colour(page, DARKEST)

    for name in ("Tree", "Scans", "Yield map"):
        open_menu(page, name)
        page.get_by_role("menuitem", name=name).click()
        expect(page.get_by_role("heading", name=name).first).to_be_visible()
        expect(page.get_by_text("The demo blocks are simulated.")).to_be_visible()
    assert data.all_blocks(farm).empty


def test_the_server_answers_only_to_its_own_name(start):
    server = HTTPConnection(urlsplit(start("serve")).netloc)

    server.request("GET", "/", headers={"Host": "orchard.example"})

    assert server.getresponse().status == 400
