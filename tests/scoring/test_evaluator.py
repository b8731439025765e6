import json
import subprocess
import sys
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open

from engine.errors import PomariumError
from engine.names import System
from engine.scoring.evaluator.examples import unseen_season
from engine.scoring.evaluator.metrics import figures_of
from engine.scoring.evaluator.outlook import in_words, outlooks
from engine.scoring.evaluator.refit import refit
from engine.scoring.evaluator.weights import SHIPPED, load_evaluator
from engine.scoring.score import score_pruning
from engine.simulate.foliage import Case
from engine.simulate.seasons import season_readings


@pytest.fixture(scope="module")
def weights():
    return load_evaluator()


@pytest.fixture(scope="module")
def seasons():
    return [unseen_season(700_000 + number, days=10) for number in range(300)]


def last_chances(weights, seasons):
    return np.array([x[-1] for x in outlooks(weights, [(season.pruning, season.sensors) for season in seasons])])


def test_the_shipped_evaluator_beats_the_rules_on_unseen_seasons(weights, seasons):
    truth = np.array([season.crown.effective for season in seasons])
    rules = np.array([score_pruning(x.pruning, x.sensors).summary.verdict == "effective" for x in seasons])

    assert figures_of(last_chances(weights, seasons), truth)["f1"] > max(figures_of(rules, truth)["f1"], 0.8)
    with safe_open(SHIPPED, "numpy") as file:
        assert file.metadata()["command"].startswith("pomarium train --network evaluator")


@given(number=st.integers(0, 10_000), days_short=st.integers(0, 30))
def test_a_day_rests_on_no_later_reading_nor_on_the_order_of_sensors(weights, number, days_short):
    season = unseen_season(number, days=20)
    earlier = replace(season.pruning, now_s=season.pruning.now_s - days_short * 86_400)

    whole, early = outlooks(weights, [(season.pruning, season.sensors), (earlier, season.sensors[::-1])])
    rows, early_rows = score_pruning(season.pruning, season.sensors), score_pruning(earlier, season.sensors)

    assert early == pytest.approx(whole[: len(early_rows.frame())], abs=2e-4, nan_ok=True)
    assert early_rows.columns["score"] == pytest.approx(rows.columns["score"][: len(early)], nan_ok=True)


def test_there_is_no_outlook_until_a_sensor_reports_after_the_pruning(weights, tree):
    pruning, readings = tree.pruning(), tree.readings()
    late = readings[~readings.time_s.between(tree.start_s(0), tree.start_s(3))]

    nothing, later = outlooks(weights, [(pruning, []), (pruning, tree.series(late, pruning))])

    assert np.isnan(nothing).tolist() == [True] * 10
    assert np.isnan(later).tolist() == [True] * 2 + [False] * 8


def test_a_cloudy_week_is_no_reason_for_hope(weights, tree):
    pruning, changes = tree.pruning(), ({}, {"tau": (tree.uneven, tree.uneven), "sky": (1000, 400)})

    pruned, cloudy = outlooks(weights, [(pruning, tree.series(tree.readings(**x), pruning)) for x in changes])

    assert cloudy.max() < 0.5 < pruned.min()


def test_the_outlook_is_seldom_good_where_nothing_was_pruned(weights, never_pruned):
    chances = [chance[9] for chance in outlooks(weights, never_pruned)]

    assert np.median(chances) < 0.5
    assert np.mean([in_words(chance) == "likely effective" for chance in chances]) <= 0.05


def test_refitting_learns_a_stricter_manager(weights, seasons):
    strict = np.array([x.crown.effective and x.crown.benefit > 0.22 for x in seasons])

    fitted = refit([(x.pruning, x.sensors, label) for x, label in zip(seasons[:150], strict, strict=False)])

    before, after = (figures_of(last_chances(x, seasons[150:]), strict[150:])["f1"] for x in (weights, fitted.weights))
    assert after > before
    assert fitted.figures["refitted"]["f1"] > fitted.figures["shipped"]["f1"]


def test_refitting_refuses_too_few_of_one_kind_with_readings(tree):
    pruning = tree.pruning()
    sensors = tree.series(tree.readings(), pruning)

    with pytest.raises(PomariumError, match="There are 12 and 9"):
        refit([(pruning, sensors, True)] * 12 + [(pruning, sensors, False)] * 9 + [(pruning, [], False)])


def test_train_and_evaluate_follow_on_from_each_other(pomarium, tmp_path):
    small = "--network", "evaluator", "--seasons", 100
    pomarium("train", *small, "--out", tmp_path, "--steps", 40)

    run = pomarium("evaluate", *small, "--unseen", 60, "--model", tmp_path / "evaluator.safetensors")

    figures = json.loads(run.out)
    assert list(figures["methods"]) == ["evaluator", "rules", "svm", "mlp", "random_forest"]
    assert list(figures["without"]) == ["light", "angle", "microclimate"]
    assert figures["methods"]["evaluator"]["accuracy"] > 0.55
    assert "not the evaluator's weights" in pomarium("evaluate", *small, "--model", __file__).err
    assert "either labelled scans" in pomarium("evaluate").err


def test_named_cases_earn_their_verdicts_from_plain_readings(tree):
    trees = {case.value: (case, tree.day) for case in (Case.GOOD, Case.POOR, Case.OVER_PRUNED)}
    place = {"system": System.CENTRAL_LEADER, "latitude": 47, "longitude": tree.longitude}
    readings, sensors = season_readings(trees, date(2025, 7, 1), date(2025, 7, 25), **place)
    rows = readings.merge(sensors).assign(time_s=lambda x: x.time.dt.as_unit("s").astype("int64"))

    verdicts = [tree.score(rows[rows.tree.isna() | (rows.tree == name)]).summary.verdict for name in trees]

    assert verdicts == ["effective", "not effective", "over-pruned"]
    assert len(sensors) == 3 * 7 + 1


def test_scores_outlooks_and_simulated_readings_need_neither_torch_nor_numba():
    modules = "engine.scoring.score, engine.scoring.evaluator.outlook, engine.simulate.seasons"
    code = f"import sys, {modules}; print({{'torch', 'numba'}} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
