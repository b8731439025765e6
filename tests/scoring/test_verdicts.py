from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import PomariumError
from engine.names import System
from engine.scoring.inputs import Thresholds, hours_needed
from engine.scoring.score import score_pruning
from engine.scoring.update import running_score

UNEVEN, EVEN, OPEN = (0.10, 0.20, 0.40, 0.70), (0.20, 0.35, 0.50, 0.65), (0.75, 0.80, 0.85, 0.90)
CLOUDS = {"tau": (UNEVEN, UNEVEN), "sky": (1000, 400)}
ON_THE_LIMITS = {"tau": (UNEVEN, (0.1625, 0.2375, 0.3875, 0.6125)), "limbs": ((30, 60), (30, 60)), "swing": (1, 1)}
NO_CHANGE = "criteria met, no change shown"
WINTER, LEAF_OUT = date(2025, 2, 15), date(2025, 5, 20)


def letters(history):
    summary = history.summary
    return "".join(result[0].upper() for result in (summary.light, summary.angle, summary.microclimate))


@pytest.mark.parametrize(
    ("change", "lost", "criteria", "verdict", "y"),
    [
        ({}, None, "PPP", "effective", 0.8347),
        (CLOUDS, None, "FPP", NO_CHANGE, 0.4375),
        (CLOUDS | {"limbs": ((45, 50), (20, 25))}, None, "FFP", "not effective", 0.1875),
        (CLOUDS | {"limbs": ((20, 25), (45, 50))}, None, "FPP", "effective", 0.4375),
        ({}, "role == 'reference'", "PPU", "effective", 0.8630),
        ({"swing": (0.5, 3)}, "role == 'limb'", "PUF", "not enough data", 0.6630),
        ({}, "sensor in ('light 1', 'light 2') and time_s >= {day_1}", "UPP", NO_CHANGE, None),
        ({"tau": (UNEVEN, OPEN)}, None, "PPP", "over-pruned", 0.25),
        (ON_THE_LIMITS, None, "FPF", "not effective", 0.625),
    ],
)
def test_worked_cases_give_their_criteria_verdict_and_score(tree, change, lost, criteria, verdict, y):
    readings = tree.readings(**change)
    history = tree.score(readings.query(f"not ({lost.format(day_1=tree.start_s(1))})") if lost else readings)

    assert (letters(history), history.summary.verdict, history.columns["verdict"][-1]) == (criteria, verdict, verdict)
    assert history.summary.score == (y and pytest.approx(y, abs=5e-5))


def test_each_finished_day_has_a_row_and_updates_start_on_day_3(tree):
    rows = tree.score(tree.readings()).frame()

    assert rows.day.tolist() == list(range(1, 11))
    assert rows.day[rows.valid].tolist() == rows.day[rows.score.notna()].tolist() == list(range(3, 11))
    assert rows.verdict.tolist() == ["not enough data"] * 9 + ["effective"]
    last = rows.iloc[-1]
    assert last.date == pd.Timestamp("2025-07-20")
    assert last[["g", "cv0", "cv", "q", "r_t", "r_h"]].tolist() == pytest.approx(
        [0.397, 0.756, 0.456, 1, 1, 2], abs=5e-4
    )


def test_an_invalid_day_changes_neither_the_score_nor_alpha():
    assert running_score(np.array([0.8, 0.4, np.nan, 0.6]))[1] == pytest.approx([0.8, 0.7486, 0.7486, 0.7256], abs=5e-5)


@given(seed=st.integers(0, 2**32 - 1), repeated=st.floats(0, 1), pieces=st.integers(1, 4))
def test_any_order_split_or_repetition_gives_the_same_history(tree, seed, repeated, pieces):
    rng, pruning, readings = np.random.default_rng(seed), tree.pruning(), tree.readings()
    readings = pd.concat([readings, readings.assign(time_s=readings.time_s + 900), readings.iloc[::5]])
    readings = readings.assign(value=readings.value * rng.normal(1, 0.01, len(readings))).sample(
        frac=0.7, random_state=rng
    )
    sent = pd.concat([readings, readings.sample(frac=repeated, random_state=rng)]).sample(frac=1, random_state=rng)
    download = (sent.time_s - tree.start_s(0)) // 3600 % pieces
    sensors = [series for _, part in sent.groupby(download) for series in tree.series(part, pruning)]

    history, in_order = score_pruning(pruning, sensors), tree.score(readings.sort_values("time_s"))

    pd.testing.assert_frame_equal(history.frame(), in_order.frame(), check_exact=True)
    assert history.summary == in_order.summary


def test_shuffled_rows_with_a_third_sent_twice_change_nothing(tree):
    readings = tree.readings()
    sent = pd.concat([readings, readings.iloc[::3]]).sample(frac=1, random_state=0)

    pd.testing.assert_frame_equal(tree.score(sent).frame(), tree.score(readings).frame())


@pytest.mark.parametrize("today", [-9, 0, 1, 2, 6, 10])
def test_an_unfinished_day_has_no_row_and_earlier_rows_never_change(tree, today):
    early, whole = tree.score(tree.readings(), now_s=tree.start_s(today + 1) - 1), tree.score(tree.readings())

    assert early.frame().equals(whole.frame()[: max(today - 1, 0)]) or (today < 2 and early.frame().empty)
    assert early.summary.verdict == "not enough data"
    assert f"2025-07-20 is over, after {11 - today} more day" in early.summary.why


def test_scoring_ends_on_day_60_or_at_the_next_pruning(tree):
    readings, later = tree.readings(days=(-7, 70)), tree.start_s(80)
    again = tree.score(readings, now_s=later, next_day=date(2025, 7, 18))

    assert tree.score(readings, now_s=later).columns["day"][-1] == 60
    assert again.columns["day"][-1] == 7
    assert "pruned again on 2025-07-18" in again.summary.why


def test_losing_the_darkest_sensor_is_no_gain(tree):
    readings = tree.readings(**CLOUDS).query(f"sensor != 'light 1' or time_s < {tree.start_s(1)}")

    assert tree.score(readings).frame().iloc[-1][["g", "light_sensors"]].tolist() == [0, 3]


def test_one_baseline_day_as_even_as_the_days_after_fails_light(tree):
    readings = tree.readings()
    one_day = readings.time_s.between(tree.start_s(-3), tree.start_s(-2))
    readings.loc[one_day, "value"] = tree.readings(tau=(EVEN, EVEN)).value
    history = tree.score(readings)

    assert history.columns["g"][-1] > 0.25
    assert history.summary.light == "fail"


@pytest.mark.parametrize(
    ("lost", "words"),
    [
        ("sensor in ('light 1', 'light 2') and day >= 9", "light 1 has 2 days and light 2 has 2 days of the 3 needed"),
        ("quantity == 'par' and day < -1", "light 1 has 1 day, "),
        ("sensor in ('light 1', 'light 2')", "3 light sensors in the canopy, and has 2"),
        ("sensor == 'limb 2' and day > 7", "limb 2 has 1 day of the 2 needed in days 7 to 10"),
        ("sensor == 'sky'", "no reference station"),
        ("sensor == 'air' and quantity == 'relative_humidity'", "air has 0 days"),
    ],
)
def test_an_unknown_criterion_names_what_is_missing(tree, lost, words):
    readings = tree.readings().eval(f"day = (time_s - {tree.start_s(0)}) // 86400", engine="python")

    assert words in tree.score(readings.query(f"not ({lost})")).summary.why


def test_the_rule_score_starts_the_score_or_stands_alone(tree):
    started, alone = tree.score(tree.readings(), rule_score=0.5), tree.score(tree.readings()[:0], rule_score=0.5)

    assert started.columns["score"][:3] == pytest.approx([0.5, 0.5, 0.9 * 0.5 + 0.1 * 0.8347], abs=1e-5)
    assert (started.summary.rules_only, alone.summary.rules_only, alone.summary.score) == (False, True, 0.5)


@pytest.mark.parametrize(("share", "verdict", "start"), [(1 / 3, "effective", 0.9), (0.34, "over-pruned", 0.25)])
def test_removing_over_a_third_is_over_pruning(tree, share, verdict, start):
    history = tree.score(tree.readings(), removed_share=share, rule_score=0.9)

    assert (history.summary.verdict, history.columns["score"][0]) == (verdict, start)


def test_a_scan_gives_angles_only_where_no_tilt_sensors_do(tree):
    scans = {"scan_angles_deg": (35, 40, 50, 60, 80), "scan_angles_before_deg": (10, 20, 35, 40, 50, 60, 80)}
    history = tree.score(tree.readings(**CLOUDS).query("role != 'limb'"), **scans)

    assert set(history.columns["q"]) == {0.8}
    assert history.summary.verdict == "effective"
    assert tree.score(tree.readings(), **scans).columns["q"][-1] == 1


@pytest.mark.parametrize(("system", "q"), [(System.TALL_SPINDLE, 2 / 3), (System.OPEN_VASE, 0), (System.UFO, 1 / 3)])
def test_each_system_has_its_own_good_angles(tree, system, q):
    readings = tree.readings(limbs=((10, 90, 100),) * 2)

    assert tree.score(readings, system=system).columns["q"][-1] == pytest.approx(q, abs=1e-6)


def test_a_limb_that_sags_a_tenth_within_the_window_is_not_good(tree):
    readings = tree.readings()
    readings.loc[(readings.sensor == "limb 1") & (readings.time_s > tree.start_s(9)), "value"] = 50

    assert tree.score(readings).columns["q"][-1] == 0.5  # 5 / 47.5


def test_a_block_sets_its_own_thresholds(tree):
    assert letters(tree.score(tree.readings(), Thresholds(light_gain=0.4, temperature_range_c=1))) == "FPF"
    with pytest.raises(PomariumError, match="light_gain is 25"):
        Thresholds(light_gain=25)


@pytest.mark.parametrize(("after", "f"), [(EVEN, 0.9), (OPEN, 0.25)])
def test_a_learned_value_counts_on_valid_days_only_and_is_capped_while_too_open(tree, after, f):
    history = tree.score(tree.readings(tau=(UNEVEN, after)), Thresholds(), np.full(10, 0.9))

    assert history.columns["f"] == pytest.approx([np.nan] * 2 + [f] * 8, nan_ok=True)


@pytest.mark.parametrize("known", [{"leaf_out": LEAF_OUT}, {"full_blooms": (date(2024, 4, 25), date(2025, 4, 20))}, {}])
def test_a_dormant_pruning_waits_for_leaves(tree, known):
    history = tree.score(tree.readings(day=WINTER), day=WINTER, now_s=tree.start_s(0, date(2025, 4, 1)), **known)

    assert (letters(history), history.summary.verdict, history.summary.score) == ("UUU", "waiting for leaves", None)
    assert history.columns["verdict"].tolist() == ["waiting for leaves"] * 44
    assert ("2025-05-30" if known else "Enter its leaf-out") in history.summary.why


def test_july_is_winter_in_the_south(tree):
    assert tree.pruning(latitude=-39).dormant
    assert hours_needed(tree.pruning(latitude=-39)) == []


def in_spring(tree, *more, **change):
    readings = pd.concat([tree.readings(day=LEAF_OUT, **change), *more])
    return tree.score(readings, day=WINTER, leaf_out=LEAF_OUT, now_s=tree.start_s(11, LEAF_OUT))


def lights(tree, tau, day, role="canopy"):
    rows = tree.readings(tau=(tau, tau), day=day, days=(0, 12)).query("quantity == 'par'")
    return rows if role == "canopy" else rows.query("role == 'canopy'").assign(role=role, sensor="c" + rows.sensor)


def test_a_bare_tree_is_never_a_baseline(tree):
    history = in_spring(tree, limbs=((20, 25), (45, 50)))

    assert (letters(history), history.summary.verdict) == ("UPP", NO_CHANGE)
    assert "control sensors" in history.summary.why


def test_controls_come_before_last_season(tree):
    history = in_spring(tree, lights(tree, UNEVEN, LEAF_OUT, "control"), lights(tree, EVEN, date(2024, 5, 22)))

    assert (history.summary.verdict, history.summary.score) == ("effective", pytest.approx(0.8347, abs=5e-5))
    assert history.columns["valid"].sum() == 8


def test_controls_in_another_layout_are_no_baseline(tree):
    assert in_spring(tree, lights(tree, UNEVEN[1:], LEAF_OUT, "control")).summary.light == "unknown"


def test_last_season_lends_its_days_nearest_in_the_calendar(tree):
    bare, july, september = (lights(tree, x, date(2024, m, 1)) for x, m in ((EVEN, 4), (UNEVEN, 7), (EVEN, 9)))

    assert in_spring(tree, bare, july, september).columns["g"][-1] == pytest.approx(0.397, abs=5e-4)


def test_light_seldom_passes_where_nothing_was_pruned(never_pruned):
    light = pd.Series([score_pruning(*case).summary.light for case in never_pruned])

    assert (light != "unknown").mean() > 0.5
    assert (light == "pass").mean() <= 0.05
