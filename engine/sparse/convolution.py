"""The one sparse convolution. Back ends only multiply; geometry is in the neighbour map."""

from typing import Any

import torch
from torch import Tensor

from engine.sparse.backends import Backend, default_backend_name, load_backend
from engine.sparse.neighbours import NeighbourMap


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
    backend = backend or load_backend(default_backend_name(features.device), features.device)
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
