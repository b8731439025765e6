"""The one sparse convolution. Back ends only multiply; geometry is in the neighbour map."""

from typing import Any, Protocol

import torch
from torch import Tensor

from engine.sparse import numba_backend, torch_backend
from engine.sparse.neighbours import NeighbourMap


class Backend(Protocol):
    def multiply(
        self,
        features: Tensor,
        weights: Tensor,
        neighbours: NeighbourMap,
        bias: Tensor | None,
        residual: Tensor | None,
        relu: bool,
    ) -> Tensor: ...

    def weight_gradient(self, features: Tensor, out_gradient: Tensor, neighbours: NeighbourMap) -> Tensor: ...


def default_backend(features: Tensor) -> Backend:
    return numba_backend if features.is_cpu and features.dtype == torch.float32 else torch_backend


def convolve(
    features: Tensor,
    weights: Tensor,
    neighbours: NeighbourMap,
    *,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    relu: bool = False,
    backend: Backend | None = None,
) -> Tensor:
    """out[t] = relu(Σ_k features[source of t under k] @ weights[k] + bias + residual[t]), with gradients.

    Args:
        features: (N_in, C_in), a row for each source voxel.
        weights: (K, C_in, C_out), a matrix for each offset of the map.

    Returns:
        (N_out, C_out), a row for each target voxel.
    """
    # The kernels do not check their indices.
    if features.shape != (len(neighbours.source_keys), weights.shape[1]) or len(weights) != len(neighbours.steps):
        raise ValueError(f"Features {features.shape} and weights {weights.shape} do not fit the neighbour map.")
    backend = backend or default_backend(features)
    out: Tensor = _Convolution.apply(features, weights, bias, residual, neighbours, relu, backend)
    return out


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        features: Tensor,
        weights: Tensor,
        bias: Tensor | None,
        residual: Tensor | None,
        neighbours: NeighbourMap,
        relu: bool,
        backend: Backend,
    ) -> Tensor:
        out = backend.multiply(features, weights, neighbours, bias, residual, relu)
        ctx.save_for_backward(features, weights, out if relu else None)
        ctx.neighbours, ctx.backend = neighbours, backend
        return out

    @staticmethod
    def backward(ctx: Any, *out_gradients: Tensor) -> tuple[Tensor | None, ...]:
        features, weights, rectified = ctx.saved_tensors
        neighbours, backend, wanted = ctx.neighbours, ctx.backend, ctx.needs_input_grad
        gradient = out_gradients[0] if rectified is None else out_gradients[0] * (rectified > 0)
        to_features = None
        if wanted[0]:  # the same pairs, swapped, with transposed weights
            back = (weights.flip(0), neighbours) if neighbours.is_symmetric else (weights, neighbours.transposed)
            to_features = backend.multiply(gradient, back[0].transpose(1, 2), back[1], None, None, False)
        to_weights = backend.weight_gradient(features, gradient, neighbours) if wanted[1] else None
        to_bias = gradient.sum(dim=0) if wanted[2] else None
        return to_features, to_weights, to_bias, gradient if wanted[3] else None, None, None, None
