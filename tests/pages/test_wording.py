from datetime import datetime, timedelta

import pandas as pd
import pytest

from dashboard.colours import MEASURES, SCORE, legend_html
from dashboard.units import Unit
from dashboard.views import system
from engine.names import Standing
from scheduler.clock import Timed
from tests.engine.files import CORNERS, write_las

NOON = datetime(2025, 6, 21, 12)


@pytest.mark.parametrize(
    ("apart_s", "last", "following"),
    [
        (0, "just now (21 Jun, 12:00 UTC)", "due now"),
        (60, "60 seconds ago (21 Jun, 11:59 UTC)", "in 60 seconds (21 Jun, 12:01 UTC)"),
        (7 * 86_400, "7 days ago (14 Jun, 12:00 UTC)", "in 7 days (28 Jun, 12:00 UTC)"),
    ],
)
def test_a_timed_jobs_last_run_is_past_and_its_next_never_is(monkeypatch, apart_s, last, following):
    monkeypatch.setattr(system, "utc_now", lambda: NOON)
    before, after = (NOON + timedelta(seconds=sign * apart_s) for sign in (-1, 1))

    assert (system._last(Timed("", before)), system._next(Timed("", next_run=after))) == (last, following)
    assert system._next(Timed("", next_run=before)) == "due now"


def test_a_percent_sign_is_set_close_and_other_units_are_not():
    assert [Unit(label).text(1240) for label in ("%", "mm", "")] == ["1,240%", "1,240 mm", "1,240"]


def test_only_a_scale_that_leaves_trees_beyond_its_ends_says_so():
    trees = pd.DataFrame({"score": 0.5, "count": [0, 100], "status": Standing.COUNTED, "doubtful": False})

    scores, counts = (legend_html(each, trees, Unit(""), "fruit") for each in (SCORE, MEASURES["Count"]))

    assert ("≤ 2<" in counts, "≥ 98<" in counts, {"≤", "≥"} & set(scores)) == (True, True, set())


def test_inspect_gives_a_scans_box_without_rounding_noise(pomarium, tmp_path):
    said = pomarium("inspect", write_las(tmp_path / "a.las", CORNERS * 0.009)).out

    assert {"max: 0.009, 0.018, 0.027", "has colour: no"} <= set(said.splitlines())
