"""Hierarchical Feature Enhancement: a start of its own for each decoder (HAE-Net, equations 1-5)."""

import torch
from torch import Tensor, nn

from engine.haenet.layers import Conv, bottleneck
from engine.haenet.levels import Level


class Hfe(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.wide, self.recalibrate = Conv(channels, channels), bottleneck(channels)
        self.scales = nn.ModuleList(Conv(channels, channels) for _ in range(3))
        self.fuse_scales = nn.Linear(3 * channels, channels)
        self.local, self.again = Conv(channels, channels), Conv(channels, channels)
        self.fuse_edges = nn.Linear(2 * channels, channels)

    def forward(self, x: Tensor, level: Level) -> tuple[Tensor, Tensor, Tensor]:
        """Features for the semantic, tree and standard-instance decoders, each shaped like x."""
        around = level.grid.around
        scales = [conv(x, around(dilation=dilation)) for dilation, conv in enumerate(self.scales, 1)]
        semantic = self.fuse_scales(torch.cat(scales, dim=1))  # eq. 3

        wide = self.wide(x, around(dilation=4))
        tree = level.scaled(wide, torch.sigmoid(self.recalibrate(level.means(wide))))  # eq. 1, 2

        local = self.local(x, around())
        edges = (local - self.again(local, around())).abs()  # eq. 4
        return semantic, tree, self.fuse_edges(torch.cat([local, edges], dim=1))  # eq. 5
