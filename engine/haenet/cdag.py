"""Cross-Decoder Attention Gate: what each decoder takes from a skip connection (HAE-Net, equations 6-11)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from engine.haenet.layers import SparseLayer, bottleneck, kernel
from engine.haenet.levels import Level
from engine.sparse.convolution import convolve

DECODERS = 3


@dataclass(frozen=True, eq=False)
class Skip:
    """An encoder level's features, with the gate's terms that depend on them alone, for every decoder."""

    features: Tensor  # (N, C)
    multi_scale: Tensor  # (N, DECODERS): A_multi before its bias and sigmoid
    fusion: Tensor  # (N, 2 * DECODERS): the two halves of equation 10's convolution, A_channel included

    def rows(self, chosen: Tensor) -> "Skip":
        return Skip(*(x.index_select(0, chosen) for x in (self.features, self.multi_scale, self.fusion)))


class Cdag(SparseLayer):
    """The three decoders' gates at one level.

    A_multi and P2 are one number a voxel, and the maps that lead to them are linear. So each chain of
    maps is stored as its product, and no (N, C) tensor is made on the way.
    """

    def __init__(self, c_encoder: int, c_decoder: int) -> None:
        super().__init__()
        self.near, self.far = kernel(27, c_encoder, DECODERS), kernel(27, c_encoder, DECODERS)
        self.channel = nn.ModuleList(bottleneck(c_encoder) for _ in range(DECODERS))
        self.fuse_plain, self.fuse_weighted = kernel(1, c_encoder, DECODERS), kernel(1, c_encoder, DECODERS)
        self.biases = nn.Parameter(torch.zeros(2, DECODERS))
        hidden = c_encoder // 2
        self.from_encoder = nn.ModuleList(nn.Linear(c_encoder, hidden) for _ in range(DECODERS))
        self.from_decoder = nn.ParameterList(kernel(1, c_decoder, hidden) for _ in range(DECODERS))
        self.spatial = nn.ModuleList(nn.Linear(hidden, 1) for _ in range(DECODERS))

    def prepare(self, x: Tensor, level: Level) -> Skip:
        near, far = (
            convolve(x, weights.view(27, -1, DECODERS), level.grid.around(dilation=dilation), backend=self.backend)
            for weights, dilation in ((self.near, 1), (self.far, 3))
        )
        multi_scale = near + far  # eq. 8
        pooled = torch.stack([level.means(x), level.peaks(x)])  # (2, samples, C)
        channel = torch.stack([torch.sigmoid(mlp(pooled)).sum(dim=0) for mlp in self.channel], dim=2)  # eq. 7
        matrices = torch.cat([self.fuse_plain.expand_as(channel), channel * self.fuse_weighted], dim=2)
        return Skip(x, multi_scale, level.projected(x, matrices))

    def forward(self, skip: Skip, signal: Tensor, decoder: int) -> Tensor:
        """The skip's features as the given decoder gets them, gated by a decoder's (N, C_decoder) features."""
        x = skip.features
        hidden = self.from_encoder[decoder](x).addmm_(signal, self.from_decoder[decoder].to(x.dtype)).relu_()
        spatial = torch.sigmoid(self.spatial[decoder](hidden)[:, 0])  # eq. 6
        attention = spatial + torch.sigmoid(skip.multi_scale[:, decoder] + self.biases[0, decoder])  # eq. 9
        plain, weighted = skip.fusion[:, decoder], skip.fusion[:, DECODERS + decoder]
        fused = torch.sigmoid(plain + attention * weighted + self.biases[1, decoder])  # eq. 10
        return x * (1 + fused * spatial)[:, None]  # eq. 11
