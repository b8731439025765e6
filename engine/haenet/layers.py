"""Sparse layers. Outside training, batch norm, the residual and ReLU all fold into the convolution."""

import torch
from torch import Tensor, nn

from engine.sparse.backends import Backend
from engine.sparse.convolution import convolve
from engine.sparse.neighbours import NeighbourMap


def kernel(offsets: int, c_in: int, c_out: int) -> nn.Parameter:
    """Weights as one (offsets * c_in, c_out) matrix, the shape that matrix optimisers work on."""
    return nn.Parameter(torch.randn(offsets * c_in, c_out) * (offsets * c_in) ** -0.5)


class SparseLayer(nn.Module):
    backend: Backend | None = None


def use_backend(network: nn.Module, backend: Backend) -> None:
    for layer in network.modules():
        if isinstance(layer, SparseLayer):
            layer.backend = backend


class Conv(SparseLayer):
    """Convolution, batch norm and ReLU."""

    def __init__(self, c_in: int, c_out: int, size: int = 3) -> None:
        super().__init__()
        self.shape = (size**3, c_in, c_out)
        self.kernel = kernel(*self.shape)
        self.norm = nn.BatchNorm1d(c_out, momentum=0.02)

    def forward(self, x: Tensor, neighbours: NeighbourMap, residual: Tensor | None = None) -> Tensor:
        weights, norm = self.kernel.view(self.shape), self.norm
        if self.training and len(neighbours.target_keys) > 1:  # One voxel has no variance.
            y: Tensor = norm(convolve(x, weights, neighbours, backend=self.backend))
            return (y if residual is None else y.add_(residual)).relu_()
        scale = norm.weight * torch.rsqrt(norm.get_buffer("running_var") + norm.eps)
        bias = norm.bias - norm.get_buffer("running_mean") * scale
        return convolve(x, weights * scale, neighbours, bias=bias, residual=residual, relu=True, backend=self.backend)


class Residual(nn.Module):
    def __init__(self, c_in: int, c_out: int) -> None:
        super().__init__()
        self.first, self.second = Conv(c_in, c_out), Conv(c_out, c_out)
        self.skip = nn.Identity() if c_in == c_out else nn.Linear(c_in, c_out, bias=False)

    def forward(self, x: Tensor, neighbours: NeighbourMap) -> Tensor:
        y: Tensor = self.second(self.first(x, neighbours), neighbours, self.skip(x))
        return y


def bottleneck(channels: int) -> nn.Sequential:
    """The small MLP of a channel attention."""
    return nn.Sequential(nn.Linear(channels, channels // 4), nn.ReLU(), nn.Linear(channels // 4, channels))
