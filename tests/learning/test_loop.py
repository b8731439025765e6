from dataclasses import replace
from datetime import date

import pandas as pd
import pytest

from db import jobs
from engine.pruning.choosing import Mark
from engine.trim.scheme.lessons import Source
from scheduler.demo.records import give
from scheduler.learning import rounds
from scheduler.learning.asking import LEARN, learn_if_due
from scheduler.learning.records import leads
from scheduler.learning.versions import in_use, roll_back
from scheduler.plans.book import Book
from scheduler.plans.giving import give_plans
from scheduler.plans.marking import history_of, mark_limb
from scheduler.worker import plan_now, rescore_now, run_next
from tests.learning.conftest import HANGING, LONG, spindle, store_skeletons
from tests.plans.conftest import BLOCK, Manager
from tests.plans.steps import press, visit
from tests.records.conftest import Orchard
from tests.scores.conftest import TREE, hung_in, readings_csv, sensors_csv


def test_marks_on_some_trees_reach_the_others_show_on_the_page_and_are_rolled_back(marked, farm, pomarium):
    assert "Plans follow version 1." in pomarium("learn").out

    plans = marked.plans()
    tree_id, skeleton = plans.index[-1], plans.skeleton.iloc[-1]
    assert plans.departures.tolist()[-3:] == [0, 1, 1]
    said = [each.value for each in visit(farm, "plan", tab="Tree", tree=str(tree_id)).markdown]
    assert any(f"Limb {LONG}" in x and "you have marked limbs like it to be cut" in x for x in said)
    mark_limb(farm, tree_id, skeleton, LONG, Mark.KEEP)
    assert marked.plans().cuts.tolist()[-2:] == [2, 1]

    press(visit(farm, "plan", tab="Learning"), "Roll back to the rules alone")

    assert (marked.ask(in_use), marked.plans().departures.sum()) == (0, 0)
    assert "paused" in pomarium("learn").err
    assert "nothing to roll back" in pomarium("roll-back").err
    assert "no version 7" in pomarium("roll-back", "--to", 7).err


def test_the_clock_queues_one_round_a_week_and_a_roll_back_during_it_stands(marked, farm, monkeypatch):
    learn = rounds.learn
    monkeypatch.setattr(rounds, "learn", lambda *given: (learn(*given), roll_back(farm, 0))[0])
    learn_if_due(farm)
    job = marked.ask(jobs.find_by_key, LEARN)

    assert run_next(farm, job.id)

    learn_if_due(farm)
    assert (marked.ask(in_use), marked.ask(jobs.find, job.id).status) == (0, "done")


def test_a_new_farm_is_told_that_there_is_nothing_to_learn_from(farm, pomarium):
    learn_if_due(farm)

    assert not run_next(farm)
    assert pomarium("learn").out == "There are no marks or audits to learn from yet.\nPlans follow the rules alone.\n"


def test_an_audit_and_a_finished_score_make_a_record_and_the_next_years_history(farm, build, shipped):
    """Of two trees, the crew prunes the first, and takes its long limb too. It leaves the second alone."""
    manager, orchard, leaf_out = Manager(farm), Orchard(farm, length=2), date(2026, 5, 20)
    give(farm, "blocks.csv", f"block,lat,lon,timezone,system\nNorth,47,{TREE.longitude},UTC,tall-spindle")
    trees = [spindle(build, seed) for seed in range(2)]
    store_skeletons(farm, orchard.dormant_scan(), trees)
    names = manager.plans().name.tolist()
    give_plans(farm, BLOCK, "Home", date(2026, 1, 16))
    left = replace(trees[0], around_m=trees[0].node_m[(trees[0].node_limb == 0) | (trees[0].node_limb >= LONG)])
    store_skeletons(farm, orchard.dormant_scan("2026-02-01"), [left, trees[1]])
    sensed = hung_in(names[0], day=leaf_out, days=(1, 25))
    controls = hung_in(names[1], day=leaf_out, days=(1, 25), tau=(TREE.uneven,) * 2).query("quantity == 'par'")
    sensed = pd.concat([sensed, controls.query("role == 'canopy'").assign(role="control")])
    give(farm, "sensors.csv", sensors_csv(sensed))
    give(farm, "readings.csv", readings_csv(sensed))
    give(
        farm,
        "p.csv",
        "\n".join(["block,tree,date,crew,leaf_out", *(f"North,{x},2026-01-20,Home,{leaf_out}" for x in names)]),
    )
    plan_now(farm)

    def records(day):
        rescore_now(farm, now_s=TREE.start_s(day, leaf_out))
        book = manager.ask(lambda conn: Book(conn, with_past=True))
        return book, [lead.make() for lead in leads(farm, book, shipped.weights)]

    assert [x.sources for x in records(30)[1]] == [{Source.CREWS}, set()]
    book, (first, _) = records(62)
    assert first.sources == {Source.CREWS, Source.SCORES}
    assert ((first.shown.nonzero()[0] + 2).tolist(), (first.done.nonzero()[0] + 2).tolist()) == (
        [HANGING],
        [HANGING, LONG],
    )
    history = history_of(farm, book.past(first.tree_key, date(2027, 1, 10)))
    assert (history.scores[0], history.series[0, 0]) == pytest.approx((first.score, 0.425), abs=0.001)
    assert book.past(first.tree_key, date(2026, 6, 1)) == ()
