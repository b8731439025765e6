import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from engine.scoring import gaps
from engine.scoring.cleaning import hourly_means
from engine.scoring.health import sensor_health
from engine.scoring.readiness import readiness

HOURS = np.arange(7 * 24)
DAYLIGHT = np.maximum(-1500 * np.cos(HOURS * np.pi / 12), 0)
AIR = {"air_temperature", "relative_humidity"}


@pytest.mark.parametrize(
    ("quantity", "time_s", "value", "mean"),
    [
        ("relative_humidity", [0, 60, 120], [104, 90, 106], 95),
        ("air_temperature", [0, 60, 120], [-2, 6551.6, np.nan], -2),
        ("par", [0, 0, 0, 60], [100, 100, 200, 450], 300),
    ],
)
def test_an_hour_is_the_mean_of_its_possible_distinct_readings(quantity, time_s, value, mean):
    assert hourly_means(time_s, value, quantity, 0)[1].tolist() == [mean]


def test_hours_are_solar_and_gaps_stay_gaps():
    time_s = [18 * 3600 - 481, 18 * 3600 - 480, 23 * 3600]  # At 88° W, noon is 17:52 UTC.

    assert hourly_means(time_s, [1, 2, 3], "par", -88)[0].tolist() == [11, 12, 17]
    assert hourly_means([0], [-888.88], "par", 0)[0].tolist() == []


@given(arrays(float, array_shapes(min_dims=2), elements=st.floats(-9, 9) | st.just(np.nan)))
def test_statistics_over_gaps_agree_with_numpy(values):
    with warnings.catch_warnings(action="ignore"):
        expected = *np.nanquantile(values, [0.05, 0.5], -1), np.nanmean(values, -1), np.nanstd(values, -1, ddof=1)

    found = *gaps.quantiles(values, 0.05, 0.5), gaps.mean(values), gaps.deviation(values)

    np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("quantity", "value", "state"),
    [
        ("par", DAYLIGHT, "working"),
        ("par", DAYLIGHT - 0.4, "working"),
        ("par", DAYLIGHT * (HOURS < 120), "stuck"),
        ("branch_angle", HOURS * 0 + 45, "working"),
        ("relative_humidity", np.where(HOURS < 100, 80, 100), "working"),
        ("relative_humidity", HOURS * 0 + 100, "stuck"),
        ("air_temperature", np.minimum(HOURS, 130) / 10, "stuck"),
        ("air_temperature", np.where(HOURS < 160, HOURS / 10, 6550), "out of range"),
        ("air_temperature", np.where(HOURS == 160, 6550, HOURS / 10), "working"),
        ("battery", HOURS * 0 + 3.6, "working"),
    ],
)
def test_only_a_faulty_sensor_is_reported(quantity, value, state):
    assert sensor_health(HOURS * 3600, value, quantity, 168 * 3600).state == state


def test_silence_is_judged_against_how_often_a_sensor_reports():
    assert sensor_health(HOURS * 3600, DAYLIGHT, "par", 239 * 3600).why == "Nothing for 3 days."
    assert sensor_health([0, 86400, 172800], [45, 45, 45], "branch_angle", 280_000).state == "working"
    assert sensor_health([], [], "par", 0).state == "silent"


def test_readiness_says_what_can_be_scored_and_what_to_add():
    placed = [("canopy", {"par"} | AIR), ("canopy", {"par"}), ("reference", AIR)]
    short, ready = readiness(placed), readiness([*placed, ("canopy", {"par"})])

    assert short.summary == "Only microclimate can be measured, and a verdict needs two criteria."
    assert short.to_add[0].startswith("Add 1 light sensor in")
    assert (ready.can_score, ready.angle) == (True, False)
    assert (readiness(placed, scanned=True).can_judge, readiness(placed, scanned=True).can_score) == (True, False)
