import re
from dataclasses import replace

from playwright.sync_api import expect

from benchmarks.browser import open_menu
from dashboard import data
from db import captures
from db.connect import writing
from db.models.system import Lane
from scheduler.demo.plan import DEMO_BLOCKS
from scheduler.exports import tree_table
from scheduler.farm import demo_farm
from scheduler.orchard.corrections import rename_tree
from scheduler.worker import run_next
from tests.crop.conftest import Grower
from tests.pages.steps import DARKEST, RING, give_previews, metric, tap, upload, wait_for_colour
from tests.records.conftest import Orchard

AWKWARD = "*North* :red[1] <b>$2$</b> www.example.com :smile:"
TAGGED = "@@=<img src=x>$&"


def test_a_new_user_uploads_a_scan_sees_the_map_and_clicks_a_tree(page, start, farm, row_file):
    page.goto(start(workers=True))
    page.get_by_role("link", name="Upload a scan").click()
    upload(page, row_file)
    expect(metric(page, "Trees")).to_have_text("3")
    page.get_by_role("button", name="Show on the map").click()
    expect(metric(page, "Trees counted")).to_have_text("3 of 3")

    page.mouse.move(*wait_for_colour(page, DARKEST))
    trees = tree_table(farm)
    heaviest = trees.loc[trees.fruit_count.idxmax()]
    expect(page.locator(".deck-tooltip")).to_contain_text(f"{heaviest.fruit_count} fruit")
    tap(page)

    expect(page.get_by_role("heading", name=f"Tree {heaviest.tree}")).to_be_visible()
    expect(metric(page, "Fruit seen")).to_have_text(str(heaviest.fruit_count))
    wait_for_colour(page, RING)


def test_a_failed_upload_shows_its_cause_until_it_is_dismissed(page, start, tmp_path):
    (tmp_path / "*notes*.laz").write_text("LASF, and then the battery ran out.")
    page.goto(start(jobs=True) + "/scans")

    upload(page, tmp_path / "*notes*.laz")

    expect(page.get_by_role("alert")).to_contain_text("*notes*.laz: this LAS or LAZ file is cut short or damaged")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_of_two_scans_with_one_name_the_chosen_one_is_removed(page, start, farm):
    orchard = Orchard(farm)
    both = [orchard.scan(), orchard.scan()]
    with writing(farm.database) as conn:
        captures.update_captures(conn, both, name="row.laz")
    give_previews(farm)
    page.goto(start() + "/scans?scan=1")

    page.get_by_role("combobox", name=re.compile("Scan$")).click()
    page.get_by_role("option", name="2. row.laz,").click()
    expect(page.locator(".st-key-anew_2")).to_be_visible()
    page.get_by_role("button", name="Remove").click()
    page.locator(".st-key-remove_2 button").click()

    expect(page.locator(".st-key-remove_2")).to_have_count(0)
    assert list(data.ask(farm, captures.listed).index) == [1]


def test_a_users_names_stay_text_in_captions_tooltips_and_messages(page, start, farm):
    Grower(farm, AWKWARD).give(tree=["1-1", "1-2"], date="2025-08-20", fruit_count=[10, 90])
    rename_tree(farm, 2, TAGGED)
    page.goto(start())

    page.mouse.move(*wait_for_colour(page, DARKEST))
    expect(page.locator(".deck-tooltip")).to_contain_text(f"Tree {TAGGED}")
    tap(page)

    caption = page.get_by_test_id("stCaptionContainer").filter(has_text="row 1, position 2")
    assert caption.inner_text().replace("\u2060", "").startswith(AWKWARD)
    assert page.get_by_role("heading").first.inner_text().replace("\u2060", "") == f"Tree {TAGGED}"
    expect(caption.locator("a:not([href='#photos']), em, b")).to_have_count(0)


def test_the_demo_shows_trees_is_marked_on_every_page_and_leaves_real_records_alone(page, start, farm, monkeypatch):
    monkeypatch.setitem(DEMO_BLOCKS, "Demo Gala", replace(DEMO_BLOCKS["Demo Gala"], trees=2))
    page.goto(start("demo"))

    for _ in ("Simulate the first row", "Count it"):
        assert run_next(demo_farm(), lane=Lane.SLOW)
    wait_for_colour(page, DARKEST)

    for name in ("Scans", "Tree", "Yield map"):
        open_menu(page, name)
        page.get_by_role("menuitem", name=name).click()
        expect(page.get_by_role("heading", name=name).first).to_be_visible()
        expect(page.get_by_text("The demo blocks are simulated.")).to_be_visible()
    assert data.all_blocks(farm).empty
