from datetime import date

import pytest

from dashboard.views.plan import TABS
from db import blocks, plans
from db.connect import writing
from scheduler.plans.book import block_rules
from scheduler.settings import change_setting
from tests.plans.conftest import BLOCK
from tests.plans.steps import press, visit


def test_the_pages_open_on_an_empty_farm(farm):
    assert visit(farm, "plan").subheader[0].value == "No trees yet"
    assert "Nothing to compare yet" in visit(farm, "audit").markdown[0].value


def test_the_system_is_asked_for_and_every_tab_opens_while_plans_wait(planned, farm):
    with writing(farm.database) as conn:
        blocks.update_block(conn, BLOCK, system=None)
    page = visit(farm, "plan")
    page.selectbox[-1].set_value("fruiting-wall")

    press(page, "Plan them")

    shown = {tab: visit(farm, "plan", tab=tab, tree="99", day="soon") for tab in TABS}
    assert shown["Block"].metric[0].value == "0 of 3"
    assert "waiting to be planned" in shown["Tree"].info[0].value


def test_rules_typed_in_inches_are_stored_in_millimetres_and_the_rest_stay_exact(planned, farm):
    change_setting(farm, "us_units", True)
    page = visit(farm, "plan", tab="Rules")
    boxes = {box.label: box for box in page.number_input}
    boxes["Cut a limb thicker than, in"].set_value(1.0)
    boxes["Cut a limb that hangs beyond, °"].set_value(None)

    press(page, "Save")

    assert planned.ask(plans.all_rules).changes[BLOCK] == {
        "too_thick": pytest.approx(25.4),
        "hanging": None,
        "in_alley": None,
    }
    press(page, "Back to the defaults")
    assert planned.ask(block_rules)[BLOCK]["too_thick"] == 20
    assert page.number_input[1].value == 0.79


def test_a_plan_is_given_marked_done_and_audited_on_the_pages(rescanned, farm):
    page = visit(farm, "plan", tab="Crew", day="2026-01-10")
    assert "crew" in press(page, "Give to this crew").error[0].value
    rescanned.prune("North,,2025-01-10,Home,")
    page.run().selectbox[-1].set_value("Home")
    page.date_input[0].set_value(date(2026, 1, 12))
    press(page, "Give to this crew").date_input[1].set_value(date(2026, 1, 20))

    assert "Done on 20 Jan 2026" in press(page, "Mark as done").markdown[-2].value

    found = rescanned.audits()
    crews, _, cuts = visit(farm, "audit", tree=str(found.tree_id.iloc[2])).dataframe
    assert crews.value[["crew", "trees", "made"]].to_numpy().tolist() == [["Home", 3, found.made.sum()]]
    assert "missed" in set(cuts.value.status)
