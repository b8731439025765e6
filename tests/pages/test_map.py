import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from dashboard.colours import UNKNOWN, colours
from dashboard.layout import METRES_PER_DEGREE, lay_out


def test_scans_with_no_position_keep_their_scale_and_never_overlap():
    trees = pd.DataFrame(
        {"scan_id": [1, 1, 2, 2], "east_m": [0.0, 1, 0, 1], "north_m": 0.0, "lon": np.nan, "lat": np.nan}
    )

    plan_m = lay_out(trees)[["map_lon", "map_lat"]].to_numpy() * METRES_PER_DEGREE

    assert sorted(pdist(plan_m))[:3] == pytest.approx([1, 1, 3])


def test_an_uncounted_tree_does_not_look_like_a_bare_one():
    bare, uncounted, _ = colours(pd.Series([0, None, 90], dtype="Int64"))

    assert tuple(uncounted) == UNKNOWN != tuple(bare)
