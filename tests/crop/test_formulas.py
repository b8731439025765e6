from math import isnan

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from engine.crop import forecast, thinning
from engine.crop.calibration import calibrate, one_from_each
from engine.crop.estimate import Estimate
from engine.crop.sampling import at_ends, expand, sample_of, suggest_stretches
from engine.crop.settings import CropSettings
from engine.crop.zones import zone_numbers, zone_shapes
from engine.errors import PomariumError
from tests.crop.conftest import BY_HAND, SEEN


def test_five_hand_counts_scale_the_block_with_an_interval():
    calibration = calibrate(SEEN, BY_HAND)

    total = calibration.total(16_000, 200)

    assert (calibration.ratio, calibration.scatter) == (1.25, 5)
    assert (total.value, total.margin) == pytest.approx((20_000, 1226), abs=0.5)
    assert calibration.margin(80) == pytest.approx(2.776 * 5 * 1.2**0.5, abs=0.01)
    assert calibration.margin(0) == calibration.margin(1) > 0


def test_fifteen_trees_that_scatter_by_15_percent_give_8_percent():
    misses = np.append(np.tile([15, -15], 7), 0)

    total = calibrate([100] * 15, 100 + misses).total(1e6, 10_000)

    assert total.margin / total.value == pytest.approx(0.083, abs=0.001)


def test_too_few_trees_or_no_fruit_seen_give_no_calibration():
    assert calibrate(SEEN[:4], BY_HAND[:4]) is None
    assert calibrate([0] * 5, BY_HAND) is None


@given(st.integers(0, 500), st.integers(1, 40), st.integers(0, 2**31))
def test_a_draw_takes_one_from_each_group(items, groups, seed):
    drawn = one_from_each(items, groups, seed)

    assert len(set(drawn)) == min(items, groups)
    assert all(abs(each - (n + 0.5) * items / len(drawn)) <= items / len(drawn) / 2 + 1 for n, each in enumerate(drawn))


def test_weight_and_growth_follow_the_published_curve():
    diameters_mm = 10 * np.cbrt(forecast.grown_g([30, 60, 90, 120, 150]) / 0.42)

    assert forecast.weight_g(75) == pytest.approx(177, abs=0.5)
    assert diameters_mm == pytest.approx([21, 48, 62, 71, 79], abs=0.5)
    assert forecast.growth(90, 145) == pytest.approx(110 / 55, abs=0.001)
    assert forecast.fit_g_per_cm3([50, 100], [50, 400]) == pytest.approx(0.4)


def test_the_harvest_adds_the_errors_of_count_and_weight_in_quadrature():
    kg = forecast.harvest_kg(Estimate(20_000, 1500), 200, CropSettings())

    assert (kg.value, kg.margin) == pytest.approx((3800, 3800 * 0.125))


def test_fruit_falls_into_5_mm_steps_and_the_nearest_box_count():
    fruit_g = forecast.weight_g([59, 60, 75, 95])  # 19,050 g holds 221, 210, 108 and 53 of them.

    sizes, boxes = (classes(fruit_g, CropSettings()).fruit for classes in (forecast.size_classes, forecast.box_classes))

    assert sizes[sizes > 0].to_dict() == {0: 0.25, 60: 0.25, 75: 0.25, 90: 0.25}
    assert boxes[boxes > 0].to_dict() == {163: 0.5, 113: 0.25, 64: 0.25}


def test_a_50_mm_trunk_with_160_fruit_keeps_118_and_loses_42():
    target = thinning.target_fruit(np.array([50, 80, np.nan]), 6, 120)

    assert target.tolist() == [118, 120, 120]
    assert thinning.to_remove(np.array([160, 90, 121]), target).tolist() == [42, 0, 1]


def test_the_cap_comes_from_the_target_yield_or_else_the_system():
    assert thinning.most_fruit(CropSettings(target_t_ha=60, fruit_g=200), "tall-spindle", 3000) == 100
    assert thinning.most_fruit(CropSettings(), "fruiting-wall", 3000) == 80
    assert isnan(thinning.most_fruit(CropSettings(), "ufo", 3000))
    with pytest.raises(PomariumError, match="zones must be from 3 to 5"):
        CropSettings(zones=9)


def stretches(*rows):
    """Each row as text: a digit for a tree's fruit, x for a missing tree, ? for an unscanned one, and . for no tree."""
    status = {"x": "missing", "?": "unscanned"}
    trees = [
        (str(row), position, status.get(mark, "counted"), float(mark) if mark.isdigit() else np.nan)
        for row, marks in enumerate(rows)
        for position, mark in enumerate(marks)
        if mark != "."
    ]
    return pd.DataFrame(trees, columns=["row", "position", "status", "fruit"])


def block_fruit(trees, planted, holes_are_gaps=True):
    return expand(Estimate(trees.fruit.sum(), 0), sample_of(trees, planted, holes_are_gaps=holes_are_gaps))


def test_the_stretch_is_the_unit_of_sampling():
    found = block_fruit(stretches("2222", "4444......6666"), 120)

    # Sums of 8, 16 and 24 have s = 8, and t is 4.303: 4.303 · (120 / 4) · 8 · √(0.9 / 3)
    assert (found.value, found.margin) == pytest.approx((480, 565.6), abs=0.1)


def test_gaps_and_missing_trees_are_as_common_in_the_rest_of_the_block():
    assert block_fruit(stretches("55.55", "5x555", "55x55"), 150).value == pytest.approx(600)


def test_a_clipboard_that_skips_trees_leaves_no_gaps():
    assert block_fruit(stretches("5.5.5", "5.5.5", "5.5.5"), 150, holes_are_gaps=False).value == pytest.approx(750)


def test_a_block_whose_places_are_all_known_fills_in_only_its_standing_trees():
    assert block_fruit(stretches("5.x55", "??x??"), 10).value == pytest.approx(35)
    assert block_fruit(stretches("5.x55", "55555"), 10) == Estimate(40, 0)


def test_two_stretches_give_no_interval_but_a_row_that_lacks_one_tree_does():
    assert isnan(block_fruit(stretches("456", "456"), 100).margin)
    assert 0 < block_fruit(stretches("456" * 5 + "?"), 16).margin < 2


def test_a_scans_ends_are_those_of_each_run_of_counted_trees():
    trees = stretches("111.1??????111", "11").rename(columns={"fruit": "count"})

    assert trees.position[at_ends(trees)].tolist() == [0, 4, 11, 13, 0, 1]


def test_intervals_hold_when_the_trees_of_a_row_are_alike():
    rng, held = np.random.default_rng(0), []
    row, position = np.divmod(np.arange(2000), 20)
    fruit = rng.normal(100, 25, 100)[row] + rng.normal(0, 20, 2000)
    block = pd.DataFrame({"row": row, "position": position, "status": "counted", "fruit": fruit})[
        rng.random(2000) > 0.04
    ]
    for _ in range(250):
        found = block_fruit(block[block.row.isin(rng.choice(100, 10, replace=False))], 2000)
        held.append(found.low <= block.fruit.sum() <= found.high)

    assert 0.92 <= np.mean(held) <= 0.98


def test_suggested_stretches_make_a_tenth_and_spread_over_the_block():
    rows = pd.DataFrame({"row": range(1, 41), "first": 1, "last": 100})

    chosen = suggest_stretches(rows, 0.1, 20, seed=1)

    assert (chosen["last"] - chosen["first"] + 1).sum() == 400
    assert ((chosen.row - 1) // 2).tolist() == list(range(20))


@given(st.integers(1, 4), st.integers(1, 30), st.integers(3, 5))
def test_each_tree_stands_in_its_own_zone_and_no_other(rows, length, zones):
    xy_m = np.mgrid[:length, :rows].reshape(2, -1).T * [1.0, 3.5]
    zone = zone_numbers(xy_m, xy_m[:, 0], zones)

    inside = np.array([shapely.contains_xy(shape, *xy_m.T) for shape in zone_shapes(xy_m, zone)])

    assert (inside == (zone == np.arange(1, len(inside) + 1)[:, None])).all()
    assert zone[0] == 1 and zone[-1] == zone.max() <= zones  # noqa: PT018
