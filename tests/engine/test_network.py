from dataclasses import replace

import numpy as np
import pytest
import torch

from engine.haenet.levels import Level
from engine.haenet.losses import consistency_loss, losses, lovasz_hinge
from engine.haenet.network import PRESETS, HaeNet
from engine.haenet.weights import SHIPPED, load_model
from engine.names import Preset
from engine.sparse.grid import Grid
from engine.sparse.voxels import voxelise
from engine.training.crops import draw_batch, prepare_scene


@pytest.fixture(scope="module")
def batch(row):
    return draw_batch(np.random.default_rng(0), [prepare_scene(row.truth)], 3000)


@pytest.mark.parametrize("preset", Preset)
@pytest.mark.parametrize("modules", [True, False], ids=["whole", "without HFE and CDAG"])
def test_every_parameter_learns(batch, preset, modules):
    torch.manual_seed(0)
    network = HaeNet(replace(PRESETS[preset], hfe=modules, cdag=modules))

    output = network(batch.features, Level(Grid(batch.keys), batch.borders), batch.targets.instance >= 0)
    sum(losses(output, batch.targets).values()).backward()

    assert [name for name, x in network.named_parameters() if not (x.grad.isfinite().all() and x.grad.any())] == []


def test_samples_in_a_batch_do_not_see_each_other(batch, model):
    level = Level(Grid(batch.keys), batch.borders)
    first = level.sizes[0]

    together = model.network(batch.features, level).logits[:first]
    alone = model.network(batch.features[:first], Level(Grid(batch.keys[:first]), batch.borders[:0])).logits

    torch.testing.assert_close(together, alone, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("backend", ["torch", "triton"])
def test_the_shipped_network_gives_the_same_answer_on_the_gpu_back_ends(row, model, backend):
    pytest.importorskip(backend)
    scan, fruit = row.truth.scan, row.truth.fruit
    near = np.abs(scan.xyz_m - fruit.loc[fruit.points.idxmax(), ["x", "y", "z"]].to_numpy()).max(axis=1) < 0.08
    voxels = voxelise(torch.from_numpy(scan.xyz_m[near]), torch.from_numpy(scan.rgb[near]))

    with torch.inference_mode():
        expected, actual = (
            each.run(voxels.keys, voxels.features) for each in (model, load_model(device="cpu", backend=backend))
        )

    torch.testing.assert_close(actual.logits.softmax(1), expected.logits.softmax(1), atol=0.02, rtol=0)
    torch.testing.assert_close(actual.to_instance_m, expected.to_instance_m, atol=0.0005, rtol=0)


def test_a_voxel_holds_the_mean_of_its_points():
    xyz_m = torch.tensor([[0.031, 0.005, 0.005], [-0.008, 0.005, 0.005], [-0.004, 0.005, 0.005]])

    voxels = voxelise(xyz_m, torch.tensor([[0, 0, 0], [255, 0, 0], [0, 0, 0]], dtype=torch.uint8))

    assert (voxels.of_point.tolist(), voxels.a_point.tolist()) == ([1, 0, 0], [1, 0])
    assert voxels.xyz_m[:, 0].tolist() == pytest.approx([-0.006, 0.031])
    assert voxels.features[0].tolist() == pytest.approx([1, -0.3, 0, 0, 1, 0.3, -1.2, -1.2, 3 / 0.65, 0], abs=1e-4)


def test_the_lovasz_hinge_of_sure_answers_is_twice_one_minus_iou():
    inside = torch.tensor([[True, True, True, False, False]])
    margins = torch.tensor([[1.0, 1, -1, 1, -1]])  # Two right, one missed, one false: the IoU is a half.

    assert lovasz_hinge(margins, inside).item() == pytest.approx(1.0)


def test_hcl_is_the_mean_squared_gap_between_each_trees_mean_votes():
    instance_votes_m = torch.tensor([[1.0, 0, 0], [3, 0, 0], [0, 5, 0]])
    tree_votes_m = torch.tensor([[0.0, 0, 0], [0, 0, 0], [0, 4, 0]])

    assert consistency_loss(instance_votes_m, tree_votes_m, torch.tensor([7, 7, 300])).item() == (4 + 1) / 2


def test_the_shipped_weights_are_under_10_mb():
    assert SHIPPED.stat().st_size < 10_000_000
