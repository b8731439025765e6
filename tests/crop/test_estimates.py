from datetime import date
from math import isnan

import pytest

from db import trees
from engine.errors import PomariumError
from scheduler.crop import summary
from scheduler.crop.block_crop import Lack
from scheduler.crop.facts import change_settings
from scheduler.crop.hand_counts import draw_trees, sheet_of
from scheduler.crop.sheets import thinning_list
from scheduler.exports import tree_table
from scheduler.orchard import corrections
from scheduler.orchard.visits import revise_survey
from tests.crop.conftest import BY_HAND, Grower

DATES = {"full_bloom": "2025-05-22", "harvest": "2025-10-14"}  # The survey is on day 90, and the harvest on day 145.


def labels(found):
    return [each.label for each in summary.caveats(found)]


def tree_id(found, name):
    return found.trees.index[found.trees.name == name][0]


def test_hand_counts_give_the_block_its_rows_and_its_trees_estimates(calibrated, farm):
    found, table = calibrated.crop(), tree_table(farm).set_index("tree")

    assert (found.fruit.value, found.fruit.margin) == pytest.approx((20_000, 1226), abs=0.5)
    assert found.rows().estimate.tolist() == [4000] * 5
    assert table.loc["2-3", ["fruit_estimate", "fruit_low", "fruit_high"]].tolist() == [100, 84.8, 115.2]


def test_without_hand_counts_there_is_no_estimate_and_no_interval(grower, farm):
    grower.survey()

    assert "needs 1 more" in grower.count(counts=[55, 70, 105, 120])
    assert (grower.crop().fruit.value, summary.range_text(grower.crop().fruit)) == (16_000, "no interval")
    assert "detected, uncalibrated" in labels(grower.crop())
    assert tree_table(farm)[["fruit_estimate", "fruit_low", "fruit_high"]].isna().all(axis=None)


def test_hand_counts_that_come_first_are_kept_for_their_survey(grower):
    assert "Kept but not used" in grower.count()

    grower.survey()

    assert grower.crop().calibration.ratio == 1.25


@pytest.mark.parametrize(
    ("season", "day"),
    [({"thinned": "2025-08-21"}, "2025-08-22"), ({"harvest": "2025-08-21"}, "2025-08-22"), (DATES, "2025-09-10")],
)
def test_a_hand_count_does_not_reach_across_thinning_picking_or_weeks(grower, season, day):
    grower.survey()
    grower.season(**season)

    assert "no survey of fruit is within 14 days" in grower.count(day)
    assert grower.crop().calibration is None


def test_rows_of_following_days_share_a_calibration_and_a_later_survey_has_its_own(grower, farm):
    grower.survey(rows=(1, 2))
    grower.survey("2025-08-21", rows=(3, 4, 5))
    grower.count()
    grower.survey("2025-09-01", rows=(5,))

    assert grower.crop().fruit.value == 20_000
    assert grower.crop(day=date(2025, 9, 1)).calibration is None
    assert tree_table(farm).groupby("row").fruit_estimate.count().tolist() == [40, 40, 40, 40, 0]


def test_one_blocks_hand_counts_leave_another_alone(calibrated, farm):
    Grower(farm, "South").survey()

    assert Grower(farm, "South").crop().calibration is None


def test_a_count_typed_again_replaces_the_first_and_a_mistyped_name_makes_no_tree(calibrated):
    said = calibrated.give(tree=["R1-T6", "9-99"], date="2025-08-22", hand_count=[95, 1])

    assert "no tree of that name: 9-99" in said
    assert (calibrated.crop().calibration.ratio, len(calibrated.crop().trees)) == (1.35, 200)
    with pytest.raises(PomariumError, match="two hand counts for one day"):
        calibrated.give(tree=["1-6", "R1-T6"], date="2025-08-22", hand_count=[1, 2])


def test_estimates_follow_corrections_and_changes_of_date(calibrated, farm):
    found = calibrated.crop()

    corrections.fix_count(farm, tree_id(found, "2-3"), found.round.name, 300)
    assert calibrated.crop().fruit.value == 20_000 - 100 + 300
    revise_survey(farm, found.round.name, date(2025, 7, 1))
    assert calibrated.crop().calibration is None


def test_estimates_follow_a_recount(orchard, grower):
    scan = orchard.scan(fruit=slice(10))
    grower.count(counts=[30] * 5)
    assert grower.crop().calibration.ratio == 3

    orchard.recount(scan)

    assert (grower.crop().calibration.ratio, grower.crop().fruit.value) == (1.5, 600)


def test_the_chosen_trees_span_the_counts_skip_odd_trees_and_then_stay(grower, farm):
    grower.survey()
    found = grower.crop()
    corrections.tag_trees(farm, found.trees.index[found.trees.row == "2"], ["Pollinizer"])
    for key in found.trees.index[found.trees.row == "3"][:3]:
        corrections.fix_count(farm, key, found.round.name, 80)
    found = grower.crop()

    for seed in range(10):
        draw_trees(farm, found, seed)
        with farm.database.connect() as conn:
            chosen = sheet_of(conn, found)
        assert (len(chosen), chosen["count"].nunique(), set(chosen.seed)) == (15, 5, {seed})
        assert not (chosen.position.isin([1, 40]) | (chosen.row == "2") | chosen.corrected).any()
    corrections.fix_count(farm, found.trees.index[0], found.round.name, 500)
    with farm.database.connect() as conn:
        assert sheet_of(conn, grower.crop()).index.equals(chosen.index)


def test_the_block_asks_for_its_planted_trees_and_then_stands_for_them(calibrated):
    assert "counted trees only" in labels(calibrated.crop())

    calibrated.give(planted_trees=2000)

    assert calibrated.crop().fruit.value == pytest.approx(200_000)


def test_a_forecast_needs_the_blocks_own_dates_and_50_days(calibrated):
    assert calibrated.crop().forecast is Lack.DATES

    calibrated.season(full_bloom="2025-07-02", harvest="2025-10-14")

    assert calibrated.crop().forecast is Lack.TOO_EARLY


def test_a_forecast_grows_the_fruit_and_is_set_against_the_real_harvest(calibrated):
    calibrated.give(planted_trees=200, area_ha=0.1)
    calibrated.season(**DATES, thinned="2025-08-30", harvest_kg=7000)

    found = calibrated.crop()

    # 20,000 fruit × 177.2 g × 2 × 0.95, give or take 6.13% and 10%
    assert (found.forecast.kg.value, found.forecast.kg.margin) == pytest.approx((6733, 790), abs=1)
    metric, us = ([each.value for each in summary.amounts(found, us).values()] for us in (False, True))
    assert metric == pytest.approx([6.733, 17.72, 67.33], rel=0.001)
    assert us == pytest.approx([353.4, 17.72, 1430], rel=0.001)
    assert "was 4% low, and its interval held it" in summary.harvest_text(found, us=False)
    assert labels(found) == ["before thinning"]


def test_errors_of_weight_add_up_over_the_farm_and_errors_of_count_do_not(calibrated, farm):
    (south := Grower(farm, "South")).survey(fruit_size=75)
    south.count()
    for each in (calibrated, south):
        each.season(**DATES)

    total = summary.farm_total([calibrated.crop(), south.crop()], "Tonnes", us=False)

    assert total.margin / total.value == pytest.approx((0.1**2 + 0.0613**2 / 2) ** 0.5, abs=0.001)


def test_a_table_with_no_sizes_has_no_forecast_until_a_weight_is_given(grower, farm):
    grower.survey()
    grower.season(**DATES)
    assert grower.crop().forecast is Lack.SIZES

    change_settings(farm, 1, fruit_g=200)

    assert grower.crop().forecast.kg.value == pytest.approx(16_000 * 0.2 * 0.95)
    assert isnan(grower.crop().forecast.kg.margin)
    assert "weight assumed" in labels(grower.crop())


def test_a_scans_own_fruit_make_the_size_classes(orchard, grower):
    orchard.scan()
    grower.season(**DATES)

    shares = summary.class_shares(grower.crop(), us=False, boxes=False).weight

    assert shares[shares > 0].to_dict() == {"85–90": 1}  # 70 mm × ∛2


def test_the_thinning_list_goes_up_one_row_and_down_the_next(calibrated, farm):
    with farm.database.connect() as conn:
        corrections.tag_trees(farm, trees.of_block(conn, 1).query("position > 5").index, ["polliniser"])

    heavy = thinning_list(calibrated.crop())

    assert heavy.name[:5].tolist() == ["1-4", "1-5", "2-5", "2-4", "3-4"]
    assert heavy.remove[:2].tolist() == [7, 32]  # 125 and 150 fruit, on trunks that carry 118


def test_a_trunk_from_the_winter_scan_sets_the_target(orchard, grower):
    orchard.dormant_scan("2025-02-01", trunk_diameter_mm=50.0)
    orchard.scan(trunk_diameter_mm=58.0)

    assert set(grower.crop().trees.target) == {118}


def test_trunks_that_a_noisy_scan_halves_set_no_target(orchard, grower):
    orchard.scan(trunk_diameter_mm=28.0)
    grower.give(system="tall-spindle")

    assert set(grower.crop().trees.target) == {120}

    grower.give(tree=["1-1", "1-2"], date="2025-03-01", bud_count=200, trunk_diameter_mm=28)
    assert grower.crop().trees.target[:3].tolist() == [37, 37, 120]


@pytest.mark.parametrize("place", ["tree", "position"])
def test_a_clipboard_may_give_the_row_and_the_number_in_it(grower, place):
    grower.survey()

    grower.give(row=1, **{place: [6, 7, 8, 9, 10]}, date="2025-08-22", hand_count=BY_HAND)

    assert grower.crop().calibration.ratio == 1.25


def test_a_rescan_off_by_a_metre_is_exported_at_the_trees_first_places(orchard):
    orchard.scan()
    before = orchard.table()[["lon", "lat"]]

    orchard.scan("2026-08-20", gps=(0.3, 1, 0))

    assert orchard.table()[["lon", "lat"]].equals(before)
