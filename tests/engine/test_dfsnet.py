from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from engine.dfsnet import kernels
from engine.dfsnet.aggregation import Pooling, encode_positions
from engine.dfsnet.architecture import PRESETS
from engine.dfsnet.bearing import bearing_of
from engine.dfsnet.columns import column_cues
from engine.dfsnet.floor import choose_points
from engine.dfsnet.network import DfsNet, fuse_labels
from engine.dfsnet.pyramid import build_pyramid
from engine.names import Preset, Sampling
from engine.scan.floor import heights_above_floor_m
from engine.training.loop import hessian_diagonal


def cloud(points, seed=0):
    return np.random.default_rng(seed).normal(size=(points, 3)).astype(np.float32)


@given(st.integers(1, 300), st.integers(1, 20), st.booleans())
def test_neighbours_are_the_nearest_even_among_repeated_points(points, k, repeated):
    xyz = cloud(points).round() if repeated else cloud(points)
    queries = cloud(7, seed=1)

    found = kernels.nearest(*kernels.build_tree(xyz), queries, k)

    distances = cdist(queries, xyz)
    assert np.take_along_axis(distances, found, 1)[:, :points] == pytest.approx(np.sort(distances)[:, :k], abs=1e-5)
    assert found.max() < points


@given(st.integers(2, 300))
def test_each_sample_is_the_farthest_from_those_before(points):
    xyz = cloud(points)

    chosen = kernels.farthest(*kernels.build_tree(xyz), points // 2)

    gaps = np.minimum.accumulate(cdist(xyz[chosen], xyz))
    assert chosen.tolist() == [0, *gaps.argmax(axis=1)[:-1]]


def test_positions_are_encoded_as_in_equation_1():
    code = encode_positions(torch.tensor([[0.5, 0.0, 0.0]]), 12, magnitude=2, base=100)

    # The rates are 2 / 100^0 and 2 / 100^(6/12), so the angles along x are 1 and 0.1.
    assert code[0].tolist() == pytest.approx([0.8415, 0.5403, 0.0998, 0.9950, *[0, 1] * 4], abs=1e-4)


def test_tags_are_the_max_pooled_pairings_of_two_layers_labels():
    first, second = torch.rand(2, 8, 5, generator=torch.Generator().manual_seed(0))

    assert torch.equal(fuse_labels(first, second), (first[:, None] * second[None]).amax(dim=0))


def test_pooling_has_the_first_and_second_derivatives_that_sophia_needs():
    edges = torch.randn(4, 3, 2, dtype=torch.double, generator=torch.Generator().manual_seed(0), requires_grad=True)

    assert torch.autograd.gradcheck(Pooling.apply, edges)
    assert torch.autograd.gradgradcheck(Pooling.apply, edges)


def test_the_curvature_of_a_bowl_is_its_second_derivative():
    x = torch.nn.Parameter(torch.tensor([1.0, 2.0]))
    gradients = torch.autograd.grad(3 * x[0] ** 2 + x[1] ** 3, [x], create_graph=True)

    assert hessian_diagonal(gradients, [x], seed=0)[0].tolist() == [6, 12]


@pytest.mark.parametrize("sampling", Sampling)
def test_the_papers_network_halves_its_points_three_times_and_has_2160_features(sampling):
    sizes = replace(PRESETS[Preset.PAPER], sampling=sampling)
    network, levels = DfsNet(sizes), build_pyramid(cloud(128), np.zeros(128), sizes)

    assert [len(level.own.unique()) for level in levels] == [128, 64, 32, 16]
    assert levels[1].group.shape == (64, 64)
    assert network.aggregate(torch.zeros(128), levels).shape == (128, 2160)
    assert not list(network.aggregate.parameters())
    assert network(torch.zeros(128), levels).logits.shape == (128, 8)


def test_height_is_measured_from_a_slope_even_where_a_crown_hides_it_and_an_echo_lies_below():
    plan_m = np.mgrid[0:8:0.1, 0:8:0.1].reshape(2, -1).T
    true_m = np.where(np.abs(plan_m[:, 1] - 4) < 0.7, 1.5, 0.0)
    true_m[100] = -2
    xyz_m = np.column_stack([plan_m, plan_m @ [0.2, -0.1] + true_m]).astype(np.float32)

    assert heights_above_floor_m(xyz_m) == pytest.approx(true_m, abs=0.03)
    rows, _ = choose_points(xyz_m)
    assert set(np.flatnonzero(true_m)) <= set(rows)
    assert (true_m[rows] == 0).sum() < (true_m == 0).sum() / 5


@pytest.mark.parametrize("angle", [0.3, 2.0])
def test_a_map_is_turned_along_its_rows_even_where_it_is_longer_across_them(angle):
    rng = np.random.default_rng(0)
    crowns_m = rng.uniform([0, -0.4, 0.8], [8, 0.4, 3], (6000, 3)) + np.outer(rng.integers(6, size=6000), [0, 3.5, 0])
    along, across = np.array([[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0]])
    xyz_m = np.vstack([crowns_m, rng.uniform([0, -2, 0], [8, 20, 0], (3000, 3))]) @ [along, across, [0, 0, 1]]

    assert abs(bearing_of(xyz_m).axes[:, 0] @ along[:2]) > np.cos(np.radians(3))


def test_a_leaders_tip_knows_of_the_stem_under_it_and_a_leaf_beside_it_does_not():
    xyz_m = np.array([*((0, 0, z) for z in np.arange(0.2, 3, 0.1)), (0.6, 0, 2.9)], np.float32)

    share_below = (column_cues(xyz_m, xyz_m[:, 2])[:, 3] + 1) / 3

    assert share_below[-2:] == pytest.approx([1, 0], abs=0.05)
