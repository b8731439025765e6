import json
from functools import partial

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from engine.trim.attention import FAR, path_bias, path_distances
from engine.trim.finding import tree_in
from engine.trim.found import Found
from engine.trim.losses import path_loss
from engine.trim.metrics import Tally, average_precision, instances, wood_scores
from engine.trim.picture import Picture
from engine.trim.predict import Maps
from engine.trim.tracing import trace
from engine.trim.training import Recipe
from engine.trim.weights import SHIPPED, load_segmenter


def test_distance_runs_along_the_wood_and_not_across_the_gap():
    hairpin = np.array([[1, 0, 1, 0, 1], [1, 0, 1, 0, 0], [0, 1, 0, 0, 0]], float)

    distances, bias = path_distances(hairpin), path_bias(torch.tensor(hairpin)[None], 4)[0]

    assert distances[0, 2] == pytest.approx(2 + 2 * 2**0.5)
    assert distances[0, 4] == FAR
    assert bias[:, 0, 4].tolist() == pytest.approx([-np.inf, -0.09 * FAR, -0.027 * FAR, 0])


def test_the_path_loss_minds_a_break_more_than_a_thin_edge():
    wood, line = torch.zeros(2, 1, 1, 8, 16)
    wood[..., 1:4, :], line[..., 2, :] = 1, 1
    broken = wood.clone()
    broken[..., 5] = 0

    assert path_loss(line, wood, line) == 0
    assert path_loss(broken, wood, line) == pytest.approx(1 / 8)  # 3 of 4 stretches: 1 − (6 + 1) / (6 + 1 + 1)


def drawn(*strokes):
    """Perfect maps, from (base, tip, width) with the trunk first."""
    limb, way, radius = np.zeros((300, 300), np.uint8), np.zeros((300, 300, 2)), np.ones((300, 300))
    for number, (base, tip, width) in reversed(list(enumerate(strokes, 1))):
        on = cv2.line(np.zeros_like(limb), base, tip, 1, width) > 0
        limb[on], way[on], radius[on] = number, np.subtract(base, tip) / np.hypot(*np.subtract(base, tip)), width / 2
    return Maps((limb > 0) * 1.0, (limb == 1) * 1.0, 0.0 * limb, way, radius), limb


@given(st.integers(0, 40), st.integers(190, 280))
def test_limbs_that_cross_keep_their_own_courses_and_a_stray_twig_is_left_out(rise, reach):
    trunk, stray = ((60, 290), (60, 10), 12), ((250, 290), (285, 280), 2)
    maps, limb = drawn(trunk, ((60, 220), (reach, 60 + rise), 3), ((60, 100), (reach, 190 - rise // 4), 3), stray)

    branches = trace(maps)

    assert [branch.parent for branch in branches] == [-1, 0, 0]
    assert branches[0].line_px[0, 1] > 270
    labels = instances(Found.of(maps.wood, branches, False))
    assert all(np.bincount(labels[limb == number]).max() > 0.85 * (limb == number).sum() for number in (1, 2, 3))


def test_average_precision_is_the_area_under_the_envelope():
    # Precision is 1 at the first hit and 2/3 at the second, and two of four are never found.
    assert average_precision(np.array([0.7, 0.9, 0.8]), np.array([True, True, False]), 4) == pytest.approx(5 / 12)


def test_the_shipped_weights_are_small_and_find_an_unseen_tree(example):
    found, tally = tree_in(load_segmenter(), example.picture), Tally()
    tally.add(found.chance > 0.5, example.truth[..., 0] > 0)
    tally.add_instances(found, example.truth[..., 0].astype(int))

    assert SHIPPED.stat().st_size < 10e6
    assert tally.summary()["centre_line_f1"] > 0.75
    assert tally.summary()["trunk_ap50"] == 1


def test_a_tree_that_is_small_in_the_frame_is_looked_at_closer(example):
    margins = (600, 400), (160, 160)
    rgb = np.pad(example.picture.rgb, (*margins, (0, 0)), constant_values=128)

    found = tree_in(load_segmenter(), Picture(rgb))

    assert found.chance.shape == rgb.shape[:2]
    assert wood_scores(found.chance > 0.5, np.pad(example.truth[..., 0] > 0, margins))["centre_line_f1"] > 0.7


def test_fine_tuning_on_masks_writes_weights_that_can_be_scored(pomarium, photo, tmp_path, library, monkeypatch):
    monkeypatch.setattr("engine.trim.training.Recipe", partial(Recipe, crops=((2, 64, 64),)))
    monkeypatch.setattr(type(library), "render", lambda *_: library)
    tuned = tmp_path / SHIPPED.name

    pomarium("train", photo.parent, "--network", "segmenter", "--steps", 2, "--out", tmp_path)
    scored = pomarium("evaluate", photo.parent, "--network", "segmenter", "--model", tuned)

    assert not torch.equal(load_segmenter(tuned).head.bias, load_segmenter().head.bias)
    assert json.loads(scored.out)["centre_line_f1"] > 0.75
    assert "no picture with a mask" in pomarium("evaluate", tmp_path, "--network", "segmenter").err


def test_real_cherry_trees_are_traced(real_data, pomarium):
    photos = sorted((real_data / "images" / "photos").glob("*.jpg"))[::9]

    assert json.loads(pomarium("evaluate", *photos, "--network", "segmenter").out)["centre_line_f1"] > 0.68
