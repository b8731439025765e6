"""A small U-Net that finds and sizes the fruit in a snapshot's picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, conv2d, interpolate

from engine.haenet.layers import kernel
from engine.snapshot.picture import PIXEL_M

STRIDE, MULTIPLE = 2, 16
FEATURES = 12
USUAL_DIAMETER_PX = 16.0
STEP_UNIT_PX = 4.0


@dataclass(frozen=True)
class Architecture:
    widths: Sequence[int] = (32, 48, 64, 64)  # at a half, a quarter, an eighth and a sixteenth of the picture's size


class Maps(NamedTuple):
    """For every second pixel, as (B, H, W) or (B, 2, H, W)."""

    middle: Tensor  # the logit that it is the middle of what shows of a fruit
    fruit: Tensor  # the logit that it lies on a fruit
    to_middle_px: Tensor
    to_centre_px: Tensor  # of the whole fruit, with what is hidden
    log_diameter_px: Tensor
    log_doubt: Tensor  # the mean error to expect in that


def features(rgb: Tensor, range_m: Tensor, cover: Tensor, pixel_m: Tensor) -> Tensor:
    """(B, FEATURES, H, W) from (B, 3, H, W) colours up to 1, and three (B, 1, H, W) images.

    Colour is also given against its surroundings, since shade and white balance change it more than ripeness does.
    """
    seen, total = (cover > 0).float(), rgb.sum(dim=1, keepdim=True)
    colour = torch.cat([(total / 3 + 0.03).log() + 1, 6 * (rgb[:, :2] - rgb[:, 1:]) / (total + 0.12)], dim=1)
    against = colour - _around(colour, seen, 16, 5)
    contrast = (_around(against.square(), seen, 16, 5) + 0.01).rsqrt()
    relief = [((range_m - _around(range_m, seen, cell, 3)) / (0.006 * cell)).tanh() for cell in (2, 8)]
    light = colour[:, :1] - _around(colour[:, :1], seen, 4, 3)
    scale = 2 * (pixel_m / PIXEL_M).clamp(min=0.1).log()
    return torch.cat([colour, 0.6 * against * contrast, 2 * light, *relief, scale, cover, seen], dim=1) * seen


def _around(x: Tensor, seen: Tensor, cell: int, cells: int) -> Tensor:
    """The mean of the pixels seen in a square of `cells` x `cells` cells."""
    sums = avg_pool2d(avg_pool2d(torch.cat([x * seen, seen], dim=1), cell), cells, 1, cells // 2)
    sums = interpolate(sums, scale_factor=cell, mode="bilinear")
    return sums[:, :-1] / sums[:, -1:].clamp(min=1e-6)


class Conv(nn.Module):
    """Convolution, batch norm and ReLU. The kernel is kept as a matrix, the shape that Muon works on."""

    def __init__(self, c_in: int, c_out: int, size: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.size, self.stride = size, stride
        self.kernel, self.norm = kernel(size**2, c_in, c_out), nn.BatchNorm2d(c_out, momentum=0.02)

    def forward(self, x: Tensor) -> Tensor:
        weights = self.kernel.T.unflatten(1, (self.size, self.size, -1)).permute(0, 3, 1, 2)
        return self.norm(conv2d(x, weights, stride=self.stride, padding=(self.size - 1) // 2)).relu_()


class SnapshotNet(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture, widths = architecture, architecture.widths
        self.downs = nn.ModuleList(Conv(a, b, 4, 2) for a, b in pairwise((FEATURES, *widths)))
        self.blocks = nn.ModuleList(
            nn.Sequential(*(Conv(width, width) for _ in range(2 if depth else 1))) for depth, width in enumerate(widths)
        )
        self.ups = nn.ModuleList(Conv(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.merges = nn.ModuleList(Conv(width, width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], 8, 1)

    def forward(self, x: Tensor) -> Maps:
        """From features whose height and width are multiples of MULTIPLE."""
        x, skips = x.contiguous(memory_format=torch.channels_last), []
        for down, block in zip(self.downs, self.blocks, strict=True):
            x = down(x)
            skips.append(x := x + block(x))
        for up, merge, skip in reversed(list(zip(self.ups, self.merges, skips, strict=False))):
            x = merge(skip + interpolate(up(x), scale_factor=2))
        with torch.autocast(x.device.type, enabled=False):
            y = self.head(x.float())
        size = 0.25 * y[:, 6] + torch.tensor(USUAL_DIAMETER_PX).log()
        return Maps(
            y[:, 0] - 4, y[:, 1] - 2, STEP_UNIT_PX * y[:, 2:4], STEP_UNIT_PX * y[:, 4:6], size, 0.5 * y[:, 7] - 2
        )
