from playwright.sync_api import expect

from benchmarks.plans import point_at_limb
from dashboard.plans.skeleton import CUT, KEPT
from db import plans
from scheduler.access.acting import Role
from scheduler.plans.giving import give_plans
from tests.access.test_every_page import every_part, offered
from tests.pages.conftest import browser, page, start  # noqa: F401
from tests.pages.steps import metric, tap, wait_for_colour
from tests.plans.conftest import AFTER

FIRST_DEAD_BOX = {"x": 158, "y": 52}  # The table is drawn on a canvas.


def click_limb(page, colour, words):  # noqa: F811
    point_at_limb(page, colour, words)
    tap(page)


def test_a_limb_clicked_in_3d_is_kept_then_cut_again_and_one_ticked_is_dead(page, start, planned):  # noqa: F811
    usual = f"{100 * planned.plans().removed_share.iloc[0]:.0f}%"
    page.goto(f"{start(jobs=True)}/plan?tab=Tree&tree={planned.plans().index[0]}")
    expect(metric(page, "Wood removed")).to_have_text(usual)

    click_limb(page, CUT, "the limit is")

    expect(page.get_by_role("button", name="Undo my choices")).to_be_visible()
    assert planned.ask(plans.marks).mark.tolist() == ["keep"]
    assert wait_for_colour(page, KEPT)

    click_limb(page, KEPT, "Marked to be kept")

    expect(page.get_by_role("button", name="Undo my choices")).to_have_count(0)
    expect(metric(page, "Wood removed")).to_have_text(usual)
    assert planned.ask(plans.marks).empty

    page.get_by_test_id("stDataFrame").locator(".dvn-scroller").click(position=FIRST_DEAD_BOX, delay=300)

    expect(page.get_by_text("Marked as dead, broken or diseased.").first).to_be_visible()
    assert planned.ask(plans.marks).mark.tolist() == ["dead"]


def test_a_viewer_sees_a_plan_and_is_offered_no_way_to_change_it(planned):
    give_plans(planned.farm, 1, "Ana's crew", AFTER)
    seen = set()

    for where, app in every_part(planned.farm, Role.VIEWER, ["plan"]):
        assert not offered(app), where
        seen |= {each.label for each in (*app.metric, *app.get("download_button"))}

    assert {"Trees planned", "Sureness", "Their sheet"} <= seen
