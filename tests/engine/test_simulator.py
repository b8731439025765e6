import numpy as np
import pytest
from scipy.spatial import KDTree

from engine.names import Part, Sensor, System
from engine.scan.labelled import XYZ
from engine.simulate.row import RowPlan
from engine.simulate.truth import Visit, simulate


def small(system=System.TALL_SPINDLE, sensor=Sensor.LASER, **plan):
    return simulate(Visit(RowPlan(system, trees=2, **plan), sensor, seed=5, spacing_m=0.012))


@pytest.mark.parametrize("system", System)
def test_every_system_has_ground_leaves_fruit_and_wood_on_a_connected_skeleton(system):
    simulation = small(system)
    limbs = simulation.skeleton.groupby("limb_id").first()
    branches = limbs[limbs.parent_id > 0]
    parents = limbs.loc[branches.parent_id]

    assert {Part.GROUND, Part.LEAF, Part.FRUIT, Part.TRUNK, Part.BRANCH} <= set(simulation.truth.labels.part)
    assert list(limbs[limbs.parent_id == 0].tree_id) == [1, 2]
    assert list(parents.order + 1) == list(branches.order)
    assert list(parents.tree_id) == list(branches.tree_id)


@pytest.mark.parametrize("sensor", Sensor)
def test_every_scanner_sees_the_same_trees_and_puts_fruit_points_on_their_fruit(sensor):
    truth = small(sensor=sensor).truth
    on_fruit = truth.labels.fruit_id > 0
    fruit = truth.fruit.set_index("fruit_id").loc[truth.labels.fruit_id[on_fruit]]

    off_m = np.linalg.norm(truth.scan.xyz_m[on_fruit] - fruit[XYZ].to_numpy(), axis=1) - fruit.diameter_mm / 2000

    assert truth.trees.equals(small().truth.trees)
    assert np.median(np.abs(off_m)) < (0.003 if sensor is Sensor.LASER else 0.035)


def test_leaves_hide_fruit():
    leafy, bare = (small(foliage=foliage).truth.fruit.points.mean() for foliage in (1.5, 0.05))

    assert leafy < 0.8 * bare


def test_a_dormant_row_has_bare_wood_that_follows_its_skeleton():
    winter = small(dormant=True)
    wood_m = winter.truth.scan.xyz_m[winter.truth.labels.part == Part.BRANCH]

    assert not {Part.LEAF, Part.FRUIT} & set(winter.truth.labels.part)
    assert np.quantile(KDTree(winter.skeleton[XYZ]).query(wood_m)[0], 0.95) < 0.06


def test_a_seed_always_gives_the_same_scan():
    assert np.array_equal(small().truth.scan.xyz_m, small().truth.scan.xyz_m)
