import json
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from starlette.requests import Request

from dashboard import data
from dashboard.colours import MEASURES, UNKNOWN
from dashboard.layer_data import layer_routes, trees_url
from dashboard.layout import lay_out
from engine.orchard.poses import apply, flatten, to_degrees
from scheduler.orchard.yields import View
from tests.crop.conftest import Grower


def test_blocks_with_no_position_keep_their_scale_and_never_overlap():
    trees = pd.DataFrame(apply(to_degrees((0, 0)), [[0, 0], [1, 0]] * 2 + [[np.nan] * 2]), columns=["lon", "lat"])
    trees = trees.assign(block_id=[1, 1, 2, 2, 2], floating=trees.lon.notna(), row="1", position=1)

    plan_m = flatten(lay_out(trees, pd.DataFrame({"lon": [7.0], "lat": [50.0]}))[["map_lon", "map_lat"]])

    assert sorted(pdist(plan_m))[:3] == pytest.approx([1, 1, 8], abs=0.001)


def test_a_layer_with_unknown_values_is_sound_json(farm):
    Grower(farm).give(tree=["1-1", "1-2"], date="2025-08-20", fruit_count=[5, None])
    query = urlsplit(trees_url(data.revisions(farm, [1]), View(), None, us=False)).query

    answer = layer_routes(farm)[0].endpoint(Request({"type": "http", "query_string": query.encode()}))

    marks = json.loads(answer.body, parse_constant=pytest.fail)  # A browser refuses NaN.
    assert [mark["t"] for mark in marks] == ["5 fruit", "not counted"]


def test_an_uncounted_tree_does_not_look_like_a_bare_one():
    bare, uncounted, _ = MEASURES["Count"].colours(pd.Series([0, None, 90], dtype="Int64"))

    assert tuple(uncounted) == UNKNOWN != tuple(bare)
