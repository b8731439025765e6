from playwright.sync_api import expect

from dashboard.plans.skeleton import CUT, KEPT
from db import plans
from tests.pages.steps import metric, point_at_limb, wait_for_colour
from tests.plans.conftest import made, planned  # noqa: F401


def click_limb(page, colour, words):
    point_at_limb(page, colour, words)
    page.evaluate("() => { const now = Date.now(); Date.now = () => now }")  # Software drawing is too slow for a tap.
    page.mouse.down()
    page.mouse.up()


def test_a_limb_clicked_in_3d_is_kept_and_a_second_click_cuts_it_again(page, start, planned):  # noqa: F811
    usual = f"{100 * planned.plans().removed_share.iloc[0]:.0f} %"
    page.goto(f"{start('serve')}/plan?tab=Tree&tree={planned.plans().index[0]}")
    expect(metric(page, "Wood removed")).to_have_text(usual)

    click_limb(page, CUT, "the limit is")

    expect(page.get_by_role("button", name="Undo my choices")).to_be_visible()
    assert planned.ask(plans.marks).mark.tolist() == ["keep"]
    assert wait_for_colour(page, KEPT)

    click_limb(page, KEPT, "Marked to be kept")

    expect(page.get_by_role("button", name="Undo my choices")).to_have_count(0)
    expect(metric(page, "Wood removed")).to_have_text(usual)
    assert planned.ask(plans.marks).empty
