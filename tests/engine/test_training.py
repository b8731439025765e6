from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from torchmetrics.functional.classification import multiclass_jaccard_index
from torchmetrics.functional.detection import panoptic_quality

from engine.errors import PomariumError
from engine.haenet.losses import surprise
from engine.names import Part
from engine.scan.cloud import Labels
from engine.scan.labelled import XYZ, load_labelled
from engine.scan.write import write_labelled
from engine.training import batches, loop
from engine.training import train as training
from engine.training.crops import draw_batch, prepare_scene
from engine.training.metrics import CLASSES, Tally

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def scenes(row):
    return [prepare_scene(row.truth)]


def test_training_lowers_the_loss(scenes, tmp_path):
    seen = []

    training.train(scenes, training.Recipe(steps=40, voxels=2000), tmp_path, CPU, report=lambda _, t: seen.append(t))

    assert np.mean([terms["parts"] for terms in seen[-5:]]) < 0.8 * np.mean([terms["parts"] for terms in seen[:5]])


def test_an_interrupted_run_resumes_to_the_same_weights(scenes, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 2)
    recipe = training.Recipe(steps=4, voxels=2000, batches=1)

    def interrupt(step, _):
        if step == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        training.train(scenes, recipe, tmp_path / "broken", CPU, report=interrupt)
    steps = []
    resumed = training.train(scenes, recipe, tmp_path / "broken", CPU, report=lambda step, _: steps.append(step))

    assert steps == [3, 4]
    torch.testing.assert_close(load_file(resumed), load_file(training.train(scenes, recipe, tmp_path / "whole", CPU)))
    with pytest.raises(PomariumError, match="began with voxels 2000"):
        training.train(scenes, replace(recipe, voxels=3000), tmp_path / "whole", CPU)


def test_worker_processes_simulate_their_own_scenes(monkeypatch):
    monkeypatch.setattr(batches, "POOL_SCENES", 1)
    simulated = batches.Batches([], 2000, 0, 2, draw_batch, training.simulated_scene, 10**6)

    first, second = (draw() for draw in simulated.feed(range(2)))

    assert torch.equal(second.keys, simulated[1].keys)
    assert not torch.equal(first.keys, second.keys)


def test_a_labelled_scan_without_its_tables_gets_centres_from_its_points(row, tmp_path):
    write_labelled(tmp_path / "bare.laz", row.truth.scan, row.truth.labels)

    bare = load_labelled(tmp_path / "bare.laz")

    bases = [truth.scan.frame.to_file(truth.trees[XYZ].to_numpy()) for truth in (bare, row.truth)]
    assert bases[0] == pytest.approx(bases[1], abs=0.15)
    assert len(bare.fruit) == (row.truth.fruit.points > 0).sum()


def test_the_papers_measures_match_hand_arithmetic():
    # Void, 2 ground, a leaf and a branch, two fruit of 4 and 2 points, and 2 trunk points, all on one tree.
    truth = Labels(
        *np.array([[0, 1, 1, 2, 6, 3, 3, 3, 3, 3, 3, 4, 4], [0] * 3 + [1] * 10, [0] * 5 + [1] * 4 + [2, 2, 0, 0]])
    )
    # The second fruit and one point of the first are taken for leaves.
    found = Labels(
        *np.array([[3, 1, 1, 2, 2, 3, 3, 3, 2, 2, 2, 4, 4], [0] * 3 + [5] * 10, [0] * 5 + [9] * 3 + [0] * 5])
    )
    tally = Tally()

    tally.add_points(truth, found)

    figures = tally.summary()
    assert figures["miou"] == pytest.approx(100 * (1 + 2 / 5 + 3 / 6 + 1) / 4)
    assert figures["pq"] == pytest.approx(100 * (1 + 0 + 0.75 / 1.5 + 1) / 4)
    assert figures["pq_t"] == pytest.approx(100 * 5 / 8)


@given(st.integers(0, 999))
def test_miou_and_pq_are_those_of_torchmetrics(seed):
    rng = np.random.default_rng(seed)
    part = rng.choice([0, *CLASSES], 40).repeat(rng.integers(1, 12, 40))
    part = np.append(part, CLASSES)
    ids = np.cumsum(np.diff(part, prepend=0) != 0) + 1
    wrong = rng.random(len(part)) < 0.25
    guess, guessed_ids = np.where(wrong, rng.choice(CLASSES, len(part)), part), np.where(wrong, ids % 5 + 1, ids)
    tally = Tally()

    tally.add_points(Labels(part, ids, ids), Labels(guess, guessed_ids, guessed_ids))

    true, found = (torch.tensor(np.column_stack(side)[part > 0]) for side in ((part, ids), (guess, guessed_ids)))
    things = {int(Part.FRUIT), int(Part.TRUNK)}
    pq = panoptic_quality(found[None], true[None], things, set(map(int, CLASSES)) - things)
    miou = multiclass_jaccard_index(found[:, 0] - 1, true[:, 0] - 1, len(CLASSES))
    assert (tally.summary()["miou"], tally.summary()["pq"]) == pytest.approx(
        (100 * miou.item(), 100 * pq.item()), abs=1e-3
    )


def test_a_hops_plant_may_be_a_branch_and_its_void_anything():
    logits = torch.tensor([0.1, 0.1, 0.2, 0.1, 0.1, 0.1, 0.3]).log().expand(4, -1)
    part, coarse = torch.tensor([Part.LEAF, Part.OTHER] * 2), torch.tensor([False, False, True, True])

    assert surprise(logits, part, coarse).neg().exp().tolist() == pytest.approx([0.2, 0.1, 0.5, 1])
