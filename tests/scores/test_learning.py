from datetime import date

import pandas as pd
import pytest

from engine.errors import PomariumError
from engine.names import System
from engine.simulate.foliage import Case
from engine.simulate.seasons import season_readings
from scheduler.demo.plan import DEMO_BLOCKS
from scheduler.demo.sensors import CREWS, WHOLE_BLOCK, simulate_sensors
from scheduler.scores.methods import Method, save_method
from scheduler.scores.outlook import outlook_of
from scheduler.scores.prunings import judge_pruning
from scheduler.worker import rescore_now
from tests.scores.conftest import BLOCK, TREE, readings_csv, sensors_csv

REFIT = "train", "--network", "evaluator", "--judged"


def test_only_an_evaluator_refitted_to_the_farms_judgements_may_give_the_score(grower, farm, pomarium):
    trees = {f"T{n}": ([Case.GOOD, Case.POOR][n % 2], TREE.day) for n in range(20)}
    place = {"system": System.CENTRAL_LEADER, "latitude": 47, "longitude": TREE.longitude}
    rows, hung = season_readings(trees, date(2025, 7, 3), date(2025, 7, 20), **place)
    grower.give(BLOCK, sensors_csv(hung), readings_csv(rows.assign(time_s=rows.time.dt.as_unit("s").astype(int))))
    grower.prune(*(f"{tree},2025-07-10" for tree in trees), ",2025-07-21")
    rescore_now(farm)
    by_rules = grower.scores()
    with pytest.raises(PomariumError, match="only simulated seasons"):
        save_method(farm, 1, Method(learned=True))
    assert "There are 0 and 0" in pomarium(*REFIT).err
    assert [outlook_of(farm, 1, key).words for key in (1, 2)] == ["likely effective", "likely not effective"]
    for key in range(1, 21):
        judge_pruning(farm, key, key % 2 == 1)

    assert "10 prunings judged effective and 10 judged not" in pomarium(*REFIT).out
    pd.testing.assert_frame_equal(grower.scores(), by_rules)
    save_method(farm, 1, Method(learned=True))
    rescore_now(farm)

    learned, outlook = grower.scores(), outlook_of(farm, 1, 1)
    assert outlook.refitted
    assert learned.query("tree == 'T0' and day == 10").f.item() == pytest.approx(outlook.chance, abs=2e-4)
    assert learned.verdict.equals(by_rules.verdict)


def test_the_demos_prunings_get_the_verdicts_that_they_were_simulated_to_earn(grower, farm):
    by_tree, whole = DEMO_BLOCKS
    grower.give("block,lat,lon,system\n" + "".join(f"{name},50.625,6.992,tall-spindle\n" for name in DEMO_BLOCKS))
    grower.give("block,row,position,fruit\n" + "".join(f"{by_tree},1,{n},80\n" for n in range(1, 11)))
    earned = {Case.GOOD: "effective", Case.POOR: "not effective", Case.OVER_PRUNED: "over-pruned"}
    cases = [*(each for own in CREWS.values() for each in own), WHOLE_BLOCK]

    simulate_sensors(farm, {"year": 2025}, lambda share: None)
    rescore_now(farm)

    found = grower.listed().sort_index()
    expected = [earned.get(each[age], "criteria met, no change shown") for age in (0, 1) for each in cases]
    assert found.verdict.tolist() == expected
    assert found.block[found.tree.isna()].tolist() == [whole, whole]
