"""An optional back end: the gather-scatter kernels of TorchSparse 2.1.

Its own `Conv3d` ignores dilation, so its kernels are called directly, with our neighbour maps.
"""

import torch
from torch import Tensor
from torchsparse import backend as kernels

from engine.sparse.neighbours import NeighbourMap
from engine.sparse.torch_backend import finish


def multiply(
    features: Tensor,
    weights: Tensor,
    neighbours: NeighbourMap,
    bias: Tensor | None,
    residual: Tensor | None,
    relu: bool,
) -> Tensor:
    pairs, sizes = neighbours.packed_links
    features, weights = features.contiguous(), weights.to(features.dtype).contiguous()
    targets = len(neighbours.target_keys)
    # Given as many outputs as inputs, it takes the middle offset to join each row to itself. A spare row stops that.
    rows = targets + (targets == len(features) and not neighbours.is_symmetric)
    if features.is_cuda and len(pairs):
        unused = features.new_empty(0)  # Masks and a buffer, for its grouped modes.
        out = kernels.conv_forward_gather_scatter_cuda(
            features, weights, pairs, sizes, unused, unused, rows, 0.0, 0, 0, False, unused
        )
    else:
        out = features.new_zeros(rows, weights.shape[2])
        if len(pairs):
            kernels.conv_forward_gather_scatter_cpu(features, out, weights, pairs, sizes, False)
    return finish(out[:targets], bias, residual, relu)


def weight_gradient(features: Tensor, out_gradient: Tensor, neighbours: NeighbourMap) -> Tensor:
    gradient = features.new_zeros(len(neighbours.steps), features.shape[1], out_gradient.shape[1])
    backward = getattr(kernels, f"conv_backward_gather_scatter_{features.device.type}")
    # It insists on finding the features' gradient too, so it is given weights of zero and a place to put it.
    features, unused = features.contiguous(), torch.zeros_like(gradient)
    pairs, sizes = neighbours.packed_links
    backward(features, torch.empty_like(features), out_gradient.contiguous(), unused, gradient, pairs, sizes, False)
    return gradient
