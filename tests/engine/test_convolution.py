import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.functional import conv3d, conv_transpose3d

from engine.errors import PomariumError
from engine.sparse import torch_backend
from engine.sparse.backends import default_backend_name, load_backend
from engine.sparse.convolution import convolve
from engine.sparse.grid import Grid
from engine.sparse.keys import MIDDLE, PLACES, stencil
from engine.sparse.neighbours import NeighbourMap

CPU = torch.device("cpu")
SIDE = 12


@pytest.fixture(scope="module", params=["torch", "numba", "triton", "torchsparse"])
def backend(request):
    try:
        return load_backend(request.param, CPU)
    except PomariumError as error:
        pytest.skip(str(error))


def random_grid(seed=0, side=SIDE, filled=0.4):
    """Occupied cells of a cube whose middle is the origin, so that half its coordinates are negative."""
    occupied = np.random.default_rng(seed).random((side,) * 3) < filled
    occupied[0, 0, 0] = True
    return Grid(torch.from_numpy((np.argwhere(occupied) - side // 2 + MIDDLE) @ PLACES))


def cells(grid):
    return tuple((grid.keys // int(place) % (2 * MIDDLE) - MIDDLE + SIDE // 2) // grid.stride for place in PLACES)


def dense(grid, features):
    return torch.zeros(*[SIDE // grid.stride] * 3, features.shape[1]).index_put(cells(grid), features).movedim(3, 0)


def assert_same_with_gradients(actual, expected, inputs):
    """To a thousandth of the largest value, which leaves room for Triton's fp16 operands."""
    pull = torch.randn_like(expected)
    results = [(out, *torch.autograd.grad(out, inputs, pull)) for out in (actual, expected)]
    for found, wanted in zip(*results, strict=True):
        torch.testing.assert_close(found, wanted, atol=1e-3 * wanted.abs().max().item(), rtol=0)


def leaves(*shapes):
    torch.manual_seed(0)
    return [torch.randn(shape, requires_grad=True) for shape in shapes]


@pytest.mark.parametrize(("size", "dilation"), [(3, 1), (3, 3), (5, 1)])
def test_a_convolution_equals_the_dense_one_at_occupied_voxels(backend, size, dilation):
    grid = random_grid()
    x, w = leaves((len(grid), 5), (size**3, 5, 7))

    sparse = convolve(x, w, grid.around(size, dilation), backend=backend)

    kernel = w.view(size, size, size, 5, 7).permute(4, 3, 0, 1, 2)
    expected = conv3d(dense(grid, x), kernel, padding="same", dilation=dilation).movedim(0, 3)[cells(grid)]
    assert_same_with_gradients(sparse, expected, (x, w))


def test_a_strided_convolution_equals_the_dense_one(backend):
    grid = random_grid()
    x, w = leaves((len(grid), 5), (8, 5, 7))

    sparse = convolve(x, w, grid.down, backend=backend)

    expected = conv3d(dense(grid, x), w.view(2, 2, 2, 5, 7).permute(4, 3, 0, 1, 2), stride=2)
    assert_same_with_gradients(sparse, expected.movedim(0, 3)[cells(grid.coarser)], (x, w))


def test_a_transposed_convolution_equals_the_dense_one(backend):
    grid = random_grid()
    x, w = leaves((len(grid.coarser), 5), (8, 5, 7))

    sparse = convolve(x, w, grid.down.transposed, backend=backend)

    expected = conv_transpose3d(dense(grid.coarser, x), w.view(2, 2, 2, 5, 7).permute(3, 4, 0, 1, 2), stride=2)
    assert_same_with_gradients(sparse, expected.movedim(0, 3)[cells(grid)], (x, w))


def test_the_fused_epilogue_equals_the_separate_steps(backend):
    grid = random_grid()
    x, w, bias, residual = leaves((len(grid), 5), (27, 5, 7), (7,), (len(grid), 7))

    x, w = (tensor.detach().round().requires_grad_() for tensor in (x, w))  # Exact in fp16, so no sign can flip.

    fused = convolve(x, w, grid.around(), bias=bias, residual=residual, relu=True, backend=backend)

    separate = (convolve(x, w, grid.around(), backend=torch_backend) + bias + residual).relu()
    assert_same_with_gradients(fused, separate, (x, w, bias, residual))


@settings(max_examples=10)
@given(
    seed=st.integers(0, 999),
    side=st.sampled_from([1, 6, 10]),
    c_in=st.sampled_from([1, 10, 32, 40]),
    c_out=st.sampled_from([1, 16, 32, 48, 64, 150]),
    dilation=st.integers(1, 4),
)
def test_each_back_end_agrees_with_the_reference_for_any_shape(backend, seed, side, c_in, c_out, dilation):
    grid = random_grid(seed, side, filled=0.3)
    x, w = leaves((len(grid), c_in), (27, c_in, c_out))

    outs = [convolve(x, w, grid.around(3, dilation), backend=each) for each in (backend, torch_backend)]

    assert_same_with_gradients(*outs, (x, w))


def test_a_grid_of_many_blocks_and_threads_agrees_with_the_reference(backend):
    grid = random_grid(side=32, filled=0.3)
    x, w = leaves((len(grid), 8), (8, 8, 16))

    assert_same_with_gradients(*(convolve(x, w, grid.down, backend=each) for each in (backend, torch_backend)), (x, w))


def test_as_many_targets_as_sources_need_not_be_the_same_voxels(backend):
    keys = random_grid().keys
    shifted = NeighbourMap(keys, keys + 1, torch.from_numpy(stencil((-1, 0, 1))))
    x, w = leaves((len(keys), 5), (27, 5, 7))

    assert_same_with_gradients(*(convolve(x, w, shifted, backend=each) for each in (backend, torch_backend)), (x, w))


def test_gradients_far_below_the_range_of_fp16_survive(backend):
    grid = random_grid()
    x, w = leaves((len(grid), 5), (27, 5, 7))

    outs = [1e-10 * convolve(x, w, grid.around(), backend=each) for each in (backend, torch_backend)]

    assert_same_with_gradients(*outs, (x, w))


def test_an_empty_grid_gives_an_empty_result(backend):
    grid = Grid(torch.zeros(0, dtype=torch.int64))

    assert convolve(torch.zeros(0, 4), torch.ones(27, 4, 6), grid.around(), backend=backend).shape == (0, 6)


def test_a_full_cube_has_27_neighbours_in_its_middle_and_8_at_a_corner():
    grid = Grid(torch.from_numpy((np.array(list(itertools.product(range(3), repeat=3))) + MIDDLE) @ PLACES))

    counts = convolve(torch.ones(27, 1), torch.ones(27, 1, 1), grid.around())[:, 0]

    assert (counts[13], counts[0]) == (27, 8)


def test_numba_is_the_default_on_a_cpu():
    assert default_backend_name(CPU) == "numba"


def test_features_of_the_wrong_length_are_refused_before_a_kernel_reads_past_them():
    with pytest.raises(ValueError, match="do not fit"):
        convolve(torch.zeros(2, 4), torch.ones(27, 4, 6), random_grid().around())
