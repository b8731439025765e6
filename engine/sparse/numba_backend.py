"""The CPU back end: pads channels for the kernels, and shares their blocks among torch's thread count."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from engine.arrays import Floats
from engine.sparse.lanes import NARROW
from engine.sparse.neighbours import NeighbourMap
from engine.sparse.numba_kernels import FEW, GRADIENT_ROWS, gradient_blocks, multiply_blocks, multiply_to_few
from engine.sparse.pairs import BLOCK
from engine.sparse.torch_backend import finish

T = TypeVar("T")

LEAST_BLOCKS = 8  # for a thread; fewer take less time than waking it
_helpers = ThreadPoolExecutor(thread_name_prefix="convolve")


def multiply(
    features: Tensor,
    weights: Tensor,
    neighbours: NeighbourMap,
    bias: Tensor | None,
    residual: Tensor | None,
    relu: bool,
) -> Tensor:
    if weights.shape[2] == FEW:
        return finish(_to_few(features, weights, neighbours), bias, residual, relu)
    x, w, pairs = _padded(features, 1), _padded(weights, NARROW), neighbours.pairs
    out = torch.empty(len(neighbours.target_keys), w.shape[2])
    y, floor = out.numpy(), 0.0 if relu else -np.inf
    start = np.tile(np.zeros(w.shape[2], np.float32) if bias is None else _padded(bias, NARROW), BLOCK + 1)
    extra = y[:0] if residual is None else _padded(residual, NARROW)
    _share(len(y), lambda first, last: multiply_blocks(x, w, pairs, start, extra, floor, y, first, last))
    return out[:, : weights.shape[2]]


def _to_few(features: Tensor, weights: Tensor, neighbours: NeighbourMap) -> Tensor:
    x, w, pairs = _padded(features, NARROW), _padded(weights.transpose(1, 2), NARROW), neighbours.pairs
    out = torch.empty(len(neighbours.target_keys), FEW)
    _share(len(out), lambda first, last: multiply_to_few(x, w, pairs, out.numpy(), first, last))
    return out


def weight_gradient(features: Tensor, out_gradient: Tensor, neighbours: NeighbourMap) -> Tensor:
    x, dy, pairs = _padded(features, GRADIENT_ROWS), _padded(out_gradient, NARROW), neighbours.pairs

    def part(first: int, last: int) -> Tensor:
        gradient = torch.zeros(len(neighbours.steps), x.shape[1], dy.shape[1])
        gradient_blocks(x, dy, pairs, gradient.numpy(), first, last)
        return gradient

    first, *others = _share(len(dy), part)
    return sum(others, first)[:, : features.shape[1], : out_gradient.shape[1]]


def _padded(tensor: Tensor, multiple: int) -> Floats:
    missing = -tensor.shape[-1] % multiple
    return (pad(tensor.detach(), (0, missing)) if missing else tensor.detach().contiguous()).numpy()


def _share(rows: int, work: Callable[[int, int], T]) -> list[T]:
    blocks = -(-rows // BLOCK)
    threads = max(min(torch.get_num_threads(), blocks // LEAST_BLOCKS), 1)
    edges = [blocks * thread // threads for thread in range(threads + 1)]
    others = _helpers.map(work, edges[1:-1], edges[2:])
    return [work(edges[0], edges[1]), *others]
