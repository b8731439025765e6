"""A block of small, made-up spindles, each with one limb that hangs and one that is long."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from db import captures, plans
from db.connect import writing
from engine.pruning.choosing import Mark
from engine.scan.cloud import Frame
from engine.trim.scheme.weights import load_scheme
from scheduler.demo.records import give
from scheduler.farm import Farm
from scheduler.plans.files import new_folder, save_skeleton
from scheduler.plans.marking import mark_limb
from tests.plans.conftest import Manager
from tests.pruning.conftest import build as build
from tests.records.conftest import Orchard

HANGING, LONG = 2, 3  # limb ids
TREES, MARKED = 22, 20


def spindle(build, seed):
    rng = np.random.default_rng(seed)
    hangs = (1.0, 12, rng.uniform(0.3, 0.4), rng.uniform(145, 160), 250)
    long = (2.7, 12, rng.uniform(0.7, 0.85), rng.uniform(75, 105), 0)
    sound = [(1.2 + 0.16 * i, rng.uniform(10, 15), rng.uniform(0.26, 0.4), 90, 137 * i) for i in range(8)]
    return build([hangs, long, *sound])


def store_skeletons(farm, capture_id, trees):
    """In place of tracing. They stand far apart, which makes their shade quick to work out."""
    with writing(farm.database) as conn:
        seen, sha256 = captures.found_in(conn, capture_id), captures.find_captures(conn, [capture_id]).sha256.item()
        folder = new_folder(farm, sha256, Frame(np.zeros(3), np.eye(3)))
        apart = [
            replace(
                x, tree_id=at, **{name: np.add(getattr(x, name), [20 * at, 0, 0]) for name in ("node_m", "around_m")}
            )
            for at, x in enumerate(trees, 1)
        ]
        rows = {"skeleton": [save_skeleton(farm, folder, x) for x in apart], "system": "tall-spindle", "in_leaf": False}
        plans.replace_tracings(conn, pd.DataFrame(rows, seen.index))


@pytest.fixture(scope="session")
def shipped():
    return load_scheme()


@pytest.fixture(scope="session")
def marked_folder(tmp_path_factory, build):
    manager = Manager(farm := Farm(tmp_path_factory.mktemp("learning") / "farm"))
    give(farm, "blocks.csv", "block,system\nNorth,tall-spindle")
    store_skeletons(farm, Orchard(farm, length=TREES).dormant_scan(), [spindle(build, at) for at in range(TREES)])
    for tree_id, skeleton in manager.plans().skeleton.head(MARKED).items():
        mark_limb(farm, tree_id, skeleton, LONG, Mark.CUT)
    farm.database.dispose()
    return farm.folder


@pytest.fixture
def marked(marked_folder, farm, copy_in):
    """The grower has had the long limb cut on all but the last two trees."""
    copy_in(marked_folder)
    return Manager(farm)
