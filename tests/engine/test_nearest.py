import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from engine.orchard.nearest import nearest


@settings(deadline=None)
@given(st.integers(0, 99), st.sampled_from([2, 3]), st.integers(0, 300), st.integers(0, 40), st.floats(0.01, 3))
def test_each_point_gets_the_centre_that_a_k_d_tree_gives_it(seed, axes, points, centres, reach_m):
    rng = np.random.default_rng(seed)
    points_m, centres_m = rng.normal(-3, 1, (points, axes)).astype(np.float32), rng.normal(-3, 1, (centres, axes))

    row = KDTree(centres_m).query(points_m, distance_upper_bound=reach_m)[1]

    assert nearest(points_m, centres_m, reach_m).tolist() == np.where(row < centres, row, -1).tolist()
