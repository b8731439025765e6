"""The reference back end: gather, multiply and scatter in plain torch, on any device."""

from torch import Tensor

from engine.sparse.neighbours import NeighbourMap


def multiply(
    features: Tensor,
    weights: Tensor,
    neighbours: NeighbourMap,
    bias: Tensor | None,
    residual: Tensor | None,
    relu: bool,
) -> Tensor:
    out = features.new_zeros(len(neighbours.target_keys), weights.shape[2])
    for matrix, (source, target) in zip(weights, neighbours.links, strict=True):
        out.index_add_(0, target, features[source] @ matrix)
    return finish(out, bias, residual, relu)


def finish(out: Tensor, bias: Tensor | None, residual: Tensor | None, relu: bool) -> Tensor:
    """The epilogue, in place, for back ends that do not fuse it."""
    for extra in (bias, residual):
        if extra is not None:
            out += extra
    return out.relu_() if relu else out


def weight_gradient(features: Tensor, out_gradient: Tensor, neighbours: NeighbourMap) -> Tensor:
    gradient = features.new_empty(len(neighbours.steps), features.shape[1], out_gradient.shape[1])
    for k, (source, target) in enumerate(neighbours.links):
        gradient[k] = features[source].T @ out_gradient[target]
    return gradient
