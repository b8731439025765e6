from playwright.sync_api import expect

from tests.pages.steps import metric, tap, wait_for_colour
from tests.scores.conftest import BLOCK, hung_in, readings_csv, sensors_csv

BASE_CASE = (68, 57, 131)  # 0.83 on the colour scale


def test_a_server_left_alone_scores_what_is_dropped_in_its_inbox(page, start, farm):
    page.goto(start(jobs=True) + "/scores")
    expect(page.get_by_text("No prunings yet.")).to_be_visible()
    rows = hung_in("T1")
    files = {"blocks": BLOCK, "sensors": sensors_csv(rows), "prunings": "block,tree,date\nNorth,T1,2025-07-10"}

    for name, text in (files | {"logger": readings_csv(rows)}).items():
        (farm.folder / "inbox" / f"{name}.csv").write_text(text)

    expect(metric(page, "Mean score")).to_have_text("0.83")
    expect(metric(page, "Effective")).to_have_text("1 of 1")
    page.mouse.move(*wait_for_colour(page, BASE_CASE))
    expect(page.locator(".deck-tooltip")).to_contain_text("effective, 0.83")
    tap(page)
    expect(page.get_by_text("Light varies 40% less than before")).to_be_visible()

    page.goto(page.url)
    page.get_by_text("Change or delete this pruning").click()
    page.get_by_role("spinbutton", name="Wood removed").fill("50")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", name="Over-pruned")).to_be_visible()
