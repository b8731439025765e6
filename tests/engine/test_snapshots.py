from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from engine.names import Part
from engine.orchard.crowns import CROWN_PARTS
from engine.orchard.judge import Source, load_judge
from engine.orchard.looking import look_at_tiles
from engine.orchard.segment import segment_scan
from engine.scan.cloud import Scan
from engine.scan.labelled import XYZ
from engine.scan.tiles import split_into_tiles
from engine.simulate.snapshots import take_snapshot
from engine.snapshot import training
from engine.snapshot.candidates import second_look
from engine.snapshot.examples import make_example
from engine.snapshot.finder import load_finder
from engine.snapshot.picture import Lens
from engine.snapshot.viewpoint import find_viewpoint
from engine.training.judges import train_judges
from engine.training.metrics import match
from engine.training.train import Recipe


@pytest.fixture(scope="module")
def snapshot():
    return take_snapshot(1)


@pytest.fixture(scope="module")
def scan(snapshot):
    return Scan(snapshot.returns.xyz_m.astype(np.float32), snapshot.returns.rgb)


def test_the_camera_is_found_from_shuffled_points_at_any_heading(snapshot):
    turn = Rotation.from_euler("z", 113, degrees=True)
    crown_m = np.random.default_rng(0).permutation(snapshot.returns.xyz_m[snapshot.returns.tree_id > 0])

    assert find_viewpoint(turn.apply(crown_m)) == pytest.approx(turn.apply(snapshot.place_m), abs=0.06)


def test_a_scan_from_several_stations_has_no_viewpoint(row):
    assert find_viewpoint(row.truth.scan.xyz_m[np.isin(row.truth.labels.part, CROWN_PARTS)]) is None


@given(st.integers(0, 999))
def test_a_point_lies_on_the_ray_through_its_pixel(seed):
    rng = np.random.default_rng(seed)
    xyz_m, place_m = rng.normal([0, 3, 1], 0.7, (50, 3)), rng.normal(0, 0.3, 3)
    lens = Lens.facing(xyz_m, place_m, 3.0)

    at_px, range_m = lens.project(xyz_m)

    assert place_m + lens.rays(at_px) * range_m[:, None] == pytest.approx(xyz_m, abs=1e-6)
    assert lens.shows(xyz_m).all()


def test_a_snapshots_fruit_is_found_in_its_picture_and_labelled_in_space(snapshot, scan, model):
    found = segment_scan(scan, model)

    shown, clear = (snapshot.fruit[snapshot.fruit.points >= least][XYZ].to_numpy() for least in (1, 100))
    assert len(match(found.crop.centre_m, clear, 0.05)[0]) >= 0.85 * len(clear)
    assert len(match(found.crop.centre_m, shown, 0.05)[0]) >= 0.85 * len(found.fruit)
    assert set(found.labels.fruit_id[found.labels.part == Part.FRUIT]) == set(found.fruit.fruit_id)


def test_only_a_snapshot_with_colour_is_read_as_a_picture(scan, model):
    prediction, _ = look_at_tiles(scan, split_into_tiles(scan.xyz_m), model)

    assert second_look(scan, prediction)[1].source == Source.PICTURES
    assert second_look(replace(scan, rgb=None), prediction) is None


def test_the_snapshot_network_trains_into_a_file_that_loads(tmp_path):
    seen, recipe = [], Recipe(steps=30, voxels=20_000, batches=1, learning_rate=0.05)

    path = training.train([make_example(1)], recipe, tmp_path, torch.device("cpu"), report=lambda _, t: seen.append(t))

    assert np.mean([t["fruit"] for t in seen[-10:]]) < np.mean([t["fruit"] for t in seen[:10]])
    assert not load_finder(path).training


def test_a_judge_says_how_often_such_a_candidate_was_a_fruit_and_corrects_its_size(tmp_path, monkeypatch):
    monkeypatch.setattr("engine.training.judges.STEPS", 300)
    rng = np.random.default_rng(0)
    cue = rng.choice([-1.0, 1.0], 4000)
    growth = np.where(rng.random(4000) < 0.5 + 0.3 * cue, np.log(1.1), np.nan)

    train_judges([(Source.VOTES, cue[:, None], growth)], tmp_path, "")

    confidence, diameter_m = load_judge(Source.VOTES, tmp_path).rule(np.array([[-1.0], [1.0]]), np.full(2, 0.07))
    assert confidence == pytest.approx([0.2, 0.8], abs=0.04)
    assert diameter_m == pytest.approx(0.077, abs=0.001)
