import shutil
import subprocess
from datetime import date

import pandas as pd
import pytest

from db import audits
from engine.errors import PomariumError
from scheduler.plans.giving import give_plans, mark_done, take_back
from scheduler.plans.rules import save_rules, save_wording
from scheduler.plans.sheets import block_sheet, given_sheet
from scheduler.scans.moving import remove_capture
from scheduler.settings import change_setting
from tests.plans.conftest import AFTER, BEFORE, BLOCK
from tests.plans.steps import visit

GIVEN, PRUNED = date(2026, 1, 12), date(2026, 1, 20)


def give(manager, day=GIVEN, rows=("1",)):
    return give_plans(manager.farm, BLOCK, "Home", day, rows, BEFORE)


def assert_two_of_three_were_pruned(found):
    assert (found.rule_score > 0.5).tolist() == (found.made > 0).tolist() == [True, True, False]


def test_an_orchard_with_a_scanner_and_no_sensors_has_scores_and_trends(planned, made, pomarium, tmp_path):
    mark_done(planned.farm, give(planned), PRUNED)
    (tmp_path / "seasons.csv").write_text("block,year,full_bloom\nNorth,2026,2026-04-20")

    assert pomarium("import", made.after, tmp_path / "seasons.csv", "--block", "North", "--date", AFTER).code == 0

    pomarium("export", "scores", "--out", tmp_path / "scores.csv")
    last, found = pd.read_csv(tmp_path / "scores.csv").groupby("tree").last(), planned.audits()
    assert_two_of_three_were_pruned(found)
    assert last.score.tolist() == pytest.approx(found.rule_score.tolist(), abs=1e-5)
    assert set(last.angle) <= {"pass", "fail"}
    by_crew = visit(planned.farm, "scores", tab="Trends").dataframe[-1].value
    assert by_crew[["crew", "score"]].to_numpy().tolist() == [["Home", pytest.approx(last.score.mean())]]


def test_with_no_given_plan_the_wood_removed_is_shown_and_nobody_is_scored(rescanned):
    assert (rescanned.audits().removed_share > 0.15).tolist() == [True, True, False]
    rescanned.prune("North,,2026-01-20,Home,")

    found = rescanned.audits()

    assert found.crew.tolist() == ["Home"] * 3
    assert found.rule_score.isna().all()
    assert found.missed.isna().all()
    assert rescanned.ask(audits.scanned).scan_removed_share.item() == pytest.approx(found.removed_share.mean(), 1e-4)


def test_a_crew_is_judged_by_what_it_was_given_whatever_changes_afterwards(rescanned, pomarium):
    handout = give(rescanned, rows=())
    save_rules(rescanned.farm, BLOCK, {"most_removed": 0})
    pomarium("recount")
    mark_done(rescanned.farm, handout, PRUNED)

    assert_two_of_three_were_pruned(found := rescanned.audits())
    assert rescanned.ask(audits.scanned).rule_score.item() == pytest.approx(found.rule_score.mean(), 1e-4)

    take_back(rescanned.farm, handout)
    assert rescanned.audits().rule_score.isna().all()
    assert rescanned.ask(audits.scanned).rule_score.isna().all()


def test_another_crew_is_not_judged_by_it(rescanned):
    give(rescanned)
    rescanned.prune("North,R1-T1,2026-01-20,Others,", "North,R1-T2,2026-01-20,home,")

    found = rescanned.audits().head(2)

    assert found.rule_score.notna().tolist() == [False, True]


def test_a_plan_cannot_be_given_after_the_work_or_done_before_it_was_given(planned):
    with pytest.raises(PomariumError, match="given on 12 Jan"):
        mark_done(planned.farm, give(planned), BEFORE)
    planned.prune("North,,2026-01-20,Home,")
    with pytest.raises(PomariumError, match="pruned since"):
        give(planned, AFTER)


def test_a_withdrawn_or_removed_scan_takes_its_score_away(rescanned):
    mark_done(rescanned.farm, give(rescanned), PRUNED)
    assert len(rescanned.audits()) == 3
    rescanned.revise(AFTER, withdrawn=True)
    assert rescanned.audits().empty
    assert rescanned.ask(audits.scanned).empty

    rescanned.revise(AFTER, withdrawn=False)
    remove_capture(rescanned.farm, 1)
    assert rescanned.audits().empty
    assert rescanned.ask(audits.scanned).rule_score.isna().all()


def test_scans_before_and_after_on_one_day_are_told_apart_by_the_wood_that_went(rescanned):
    rescanned.revise(AFTER, day=BEFORE)
    assert rescanned.audits().empty  # They may be a row's two sides.

    rescanned.prune("North,,2026-01-10,Home,")

    assert (rescanned.audits().removed_share > 0.15).tolist() == [True, True]
    assert rescanned.plans().capture_id.tolist()[:2] == [2, 2]
    assert (rescanned.plans().removed_share[:2] < 0.1).all()


def test_a_plan_given_done_and_checked_in_one_day_is_scored(planned, made):
    mark_done(planned.farm, give(planned, BEFORE), BEFORE)
    assert planned.audits().empty

    planned.scan(made.after, BEFORE)

    assert_two_of_three_were_pruned(planned.audits())


def test_the_later_scan_may_come_in_first(rescanned, made):
    remove_capture(rescanned.farm, 1)
    rescanned.prune("North,,2026-01-20,Home,")
    assert rescanned.audits().empty

    rescanned.scan(made.before, BEFORE)

    assert (rescanned.audits().removed_share > 0.15).tolist() == [True, True, False]


def pages(pdf):
    tool = shutil.which("pdftotext") or pytest.skip("Poppler is not installed.")
    return subprocess.run([tool, "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode().split("\f")[:-1]


def test_the_sheet_is_a_page_of_rules_and_then_the_chosen_trees_in_walking_order(planned):
    first, _, last = planned.plans().index
    change_setting(planned.farm, "us_units", True)
    handout = give(planned)
    save_wording(planned.farm, BLOCK, "dormant", "<b>Tag & leave</b> cankers.\n" + f"{'Wide words. ' * 8}\n" * 29)

    (own,), theirs = pages(block_sheet(planned.farm, BLOCK)), pages(given_sheet(planned.farm, handout, [last, first]))

    assert "1. <b>Tag & leave</b> cankers." in own
    assert "Never cut the leader" in theirs[0]
    assert [page.split(":")[0] for page in theirs[1:]] == ["Tree R1-T1", "Tree R1-T3"]
    assert " ft" in theirs[1]
    assert " mm" not in "".join(theirs)
