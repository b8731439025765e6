from dataclasses import replace

import numpy as np
import pytest

from engine.pruning.light import WEIGHTS, crown_of, let_by
from engine.pruning.neighbours import row_directions, skies


def test_a_slab_of_leaf_area_index_two_lets_by_24_percent():
    across_m = np.arange(-5, 5, 0.1) + 0.05
    leaves_m = np.stack(np.meshgrid(across_m, across_m, [0.15, 0.25, 0.35, 0.45]), axis=-1).reshape(-1, 3)

    rays = let_by(np.array([[0.05, 0.05, 0.05]]), leaves_m, np.full(len(leaves_m), 2 * 0.1**2 / 4))

    assert rays @ WEIGHTS == pytest.approx([0.242], abs=0.001)  # Σ w · exp(−0.5 · 2 / sin e)


def test_a_trees_own_shade_is_that_of_the_same_leaves_on_a_neighbour(build):
    tree = build([(0.6 + 0.2 * i, 12, 0.8, 80, 137 * i) for i in range(10)])

    own = crown_of(tree).light(tree.leaf_area_m2, tree.sky[0])

    assert own == pytest.approx(let_by(tree.spot_m, tree.spot_m, tree.leaf_area_m2) @ WEIGHTS, abs=1e-5)
    assert own.min() < 0.7


def test_a_single_row_is_repeated_but_a_lone_tree_stands_in_the_open(build):
    tree = build([(0.6 + 0.2 * i, 12, 0.8, 80, 137 * i) for i in range(10)])
    lone = replace(tree, along_row=np.full(2, np.nan))

    assert next(skies([tree], [tree.leaf_area_m2], 2.0)).min() < 0.9
    assert next(skies([lone], [tree.leaf_area_m2], 2.0)).min() == 1


def test_rows_run_along_the_closer_spacing():
    feet_m = np.array([[3.5 * row, place, 0] for row in range(3) for place in range(6)])

    assert row_directions(feet_m) == pytest.approx(np.tile([0, 1], (18, 1)), abs=1e-6)
