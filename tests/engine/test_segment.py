from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.field import judge_fruit
from engine.names import FruitColour, Part, Sensor, System
from engine.orchard.clusters import find_centres
from engine.orchard.segment import NOTHING_FOUND, TOO_SPARSE, segment_scan
from engine.orchard.spheres import fit_spheres
from engine.scan.cloud import Scan
from engine.simulate.row import RowPlan
from engine.simulate.truth import Visit, simulate
from engine.training.metrics import Matches, Tally


def only(truth, kept):
    return replace(truth.scan, xyz_m=truth.scan.xyz_m[kept], rgb=truth.scan.rgb[kept])


def test_an_unseen_laser_row_with_posts_gives_its_trees_and_fruit(model):
    truth = simulate(Visit(RowPlan(trees=6, post_gap_m=3), seed=900_002)).truth
    tally = Tally()

    tally.add(truth, segment_scan(truth.scan, model))

    figures = tally.summary()
    assert (figures["trees_missed"], figures["trees_false"]) == (0, 0)
    assert figures["fruit_f1"] >= 0.95
    assert figures["count_error_per_tree"] <= 0.1
    assert figures["diameter_mae_mm"] <= 6  # A sphere reads a squat apple as narrower than callipers do.


@pytest.mark.parametrize(("sensor", "least_f1"), [("ak", 0.94), ("unibo", 0.72)])
def test_real_depth_camera_scans_give_their_fruit(real_data, model, sensor, least_f1):
    pooled = Matches()
    for path in real_data.glob(f"fruit/{sensor}_*.laz"):
        finds, wanted = judge_fruit(path, model)
        pooled.add(finds.hit.sum(), len(finds), wanted)

    assert pooled.f1 >= least_f1


def test_heights_and_trunks_are_measured(row, found):
    assert list(found.trees.height_m) == pytest.approx(list(row.truth.trees.height_m), abs=0.3)
    assert list(found.trees.trunk_diameter_mm) == pytest.approx(list(row.truth.trees.trunk_diameter_mm), abs=8)


def test_the_labels_agree_with_the_tables(found):
    labels = found.labels
    owners = pd.Series(labels.tree_id).groupby(labels.fruit_id).max().drop(0)

    assert owners.to_dict() == found.fruit.set_index("fruit_id").tree_id.fillna(0).to_dict()
    assert ((labels.part == Part.FRUIT) == (labels.fruit_id > 0)).all()
    assert found.trees.fruit_count.sum() == found.fruit.tree_id.count()


def test_fallen_fruit_is_not_crop(row, model):
    truth = row.truth
    xyz_m, soil_m = truth.scan.xyz_m.copy(), truth.trees.z.mean()
    on_fruit = truth.labels.fruit_id > 0
    drop_m = (truth.fruit.z - soil_m - 0.035).to_numpy()
    xyz_m[on_fruit, 2] -= drop_m[truth.labels.fruit_id[on_fruit] - 1]

    fruit = segment_scan(replace(truth.scan, xyz_m=xyz_m), model).fruit

    assert not (fruit.z < soil_m + 0.2).any()


def test_a_scan_with_no_ground_and_no_trunk_still_gives_its_fruit(row, model, found):
    crown = segment_scan(only(row.truth, np.isin(row.truth.labels.part, (Part.LEAF, Part.FRUIT))), model)

    assert len(crown.fruit) == pytest.approx(len(found.fruit), rel=0.05)
    assert set(crown.trees["flags"]) <= {"no_trunk no_ground"}


def test_cherries_are_counted_though_each_has_only_a_few_votes(model):
    truth = simulate(Visit(RowPlan(System.UFO, trees=1), seed=900_005, spacing_m=0.005)).truth

    cherries = segment_scan(truth.scan, model).fruit

    assert len(cherries) == pytest.approx((truth.fruit.points >= 5).sum(), rel=0.3)


def test_a_tree_whose_foot_is_hidden_is_found_between_its_neighbours(row, model):
    truth = row.truth
    foot = (truth.labels.tree_id == 2) & (truth.scan.xyz_m[:, 2] < truth.trees.z[1] + 0.6)

    assert len(segment_scan(only(truth, ~foot), model).trees) == 3


def test_one_tree_gives_one_tree(row, model):
    assert len(segment_scan(only(row.truth, row.truth.labels.tree_id == 2), model).trees) == 1


def test_dormant_trees_have_no_count_rather_than_zero(model):
    winter = segment_scan(simulate(Visit(RowPlan(trees=2, dormant=True), seed=900_003)).truth.scan, model)

    assert list(winter.trees["flags"]) == ["dormant"] * 2
    assert winter.trees.fruit_count.isna().all()
    assert winter.fruit_count is None


@pytest.mark.parametrize(
    ("season", "flags"),
    [
        ({"bloom": True}, {"in_bloom"}),
        ({"colour": FruitColour.GREEN, "fruit_diameter_mm": 20}, {"fruitlets", "no_fruit_seen"}),
        ({"colour": FruitColour.GREEN, "fruit_diameter_mm": 42}, {"fruitlets"}),
    ],
)
def test_blossom_and_fruitlets_have_no_count_and_say_when_to_scan_again(model, season, flags):
    spring = segment_scan(simulate(Visit(RowPlan(trees=2, size=0.7, **season), seed=900_006)).truth.scan, model)

    assert set(spring.trees["flags"]) <= flags
    assert (spring.fruit_count, len(spring.fruit)) == (None, 0)
    assert "2 of 2 trees not counted" in spring.notes[0]
    assert "50 mm" in spring.notes[0]


def test_curled_leaves_among_fruitlets_make_no_count(model):
    plan = RowPlan(trees=4, colour=FruitColour.GREEN, fruit_diameter_mm=20)

    assert segment_scan(simulate(Visit(plan, seed=860_800)).truth.scan, model).fruit_count is None


def test_a_tree_with_no_fruit_between_two_that_bear_counts_as_next_to_none(row, model):
    labels = row.truth.labels

    trees = segment_scan(only(row.truth, (labels.tree_id != 2) | (labels.fruit_id == 0)), model).trees

    assert list(trees["flags"]) == [""] * 3
    assert trees.fruit_count[1] <= 3


def test_a_scan_too_thin_for_fruit_says_so_and_has_no_count(model):
    visit = Visit(RowPlan(trees=3), Sensor.MOBILE_LIDAR, seed=900_004, spacing_m=0.05)

    thin = segment_scan(simulate(visit).truth.scan, model)

    assert TOO_SPARSE in thin.notes
    assert thin.fruit_count is None


@pytest.mark.parametrize("points", [1, 2, 500])
def test_a_few_stray_points_are_labelled_and_hold_no_trees(model, points):
    strays = segment_scan(Scan(np.random.default_rng(0).random((points, 3), np.float32), None), model)

    assert (len(strays.trees), strays.fruit_count, len(strays.labels.part)) == (0, None, points)
    assert strays.notes


def test_bare_ground_has_no_count_and_says_that_nothing_was_found(row, model):
    field = segment_scan(only(row.truth, row.truth.labels.part == Part.GROUND), model)

    assert (field.fruit_count, field.notes) == (None, [NOTHING_FOUND])


@given(st.integers(0, 999), st.floats(0.02, 0.045))
def test_a_half_seen_sphere_with_a_leaf_on_it_is_sized_within_two_millimetres(seed, radius_m):
    rng = np.random.default_rng(seed)
    directions = rng.normal(size=(150, 3))
    directions[:, 1] = np.abs(directions[:, 1])
    points_m = directions / np.linalg.norm(directions, axis=1, keepdims=True) * rng.normal(radius_m, 0.0005, (150, 1))
    points_m[:10] *= rng.uniform(1.4, 1.8, (10, 1))

    _, fitted_m = fit_spheres(points_m, np.zeros(150, int), rng.normal(0, 0.002, (1, 3)))

    assert 2 * fitted_m[0] == pytest.approx(2 * radius_m, abs=0.002)


@given(st.integers(0, 999), st.integers(1, 6))
def test_votes_for_a_string_of_touching_fruit_give_one_centre_each(seed, count):
    true_m = np.outer(np.arange(count), [0.07, 0, 0])
    votes_m = np.random.default_rng(seed).normal(np.repeat(true_m, 60, axis=0), 0.006)

    centres_m = find_centres(votes_m, cell_m=0.014, apart_m=0.04)

    assert centres_m[np.argsort(centres_m[:, 0])] == pytest.approx(true_m, abs=0.005)


def test_a_trunk_that_a_phone_barely_shows_has_no_diameter_rather_than_half_of_one(model):
    truth = simulate(Visit(RowPlan(trees=3, foliage=0.3), Sensor.PHONE, seed=950_001)).truth

    measured_mm = segment_scan(truth.scan, model).trees.trunk_diameter_mm

    assert not (measured_mm < 0.7 * truth.trees.trunk_diameter_mm.min()).any()
