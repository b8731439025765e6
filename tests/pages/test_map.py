import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from dashboard.colours import MEASURES, UNKNOWN
from dashboard.layout import lay_out
from engine.orchard.poses import apply, flatten, to_degrees


def test_blocks_with_no_position_keep_their_scale_and_never_overlap():
    trees = pd.DataFrame(apply(to_degrees((0, 0)), [[0, 0], [1, 0]] * 2 + [[np.nan] * 2]), columns=["lon", "lat"])
    trees = trees.assign(block_id=[1, 1, 2, 2, 2], floating=trees.lon.notna(), row="1", position=1)

    plan_m = flatten(lay_out(trees, pd.DataFrame({"lon": [7.0], "lat": [50.0]}))[["map_lon", "map_lat"]])

    assert sorted(pdist(plan_m))[:3] == pytest.approx([1, 1, 8], abs=0.001)


def test_an_uncounted_tree_does_not_look_like_a_bare_one():
    bare, uncounted, _ = MEASURES["Count"].colours(pd.Series([0, None, 90], dtype="Int64"))

    assert tuple(uncounted) == UNKNOWN != tuple(bare)
