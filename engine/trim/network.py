"""The segmenter: convolutions down to cells of 16 pixels, a Transformer with Path Attention, and convolutions back."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.trim.attention import PathLayer, path_bias

CELL = 16
WIDTHS = (32, 48, 80, 128)  # at a half, a quarter, an eighth and a sixteenth of the picture's size
HEADS, LAYERS = 4, 2
INPUTS = 6  # red, green, blue, the infrared index (0 in a photo), and the place across and down the picture


class Output(NamedTuple):
    """Chances are logits. All but `wood` and `first_pass` are at half the picture's size."""

    wood: Tensor  # (B, 1, H, W), of the tree in front
    trunk: Tensor
    leaf: Tensor
    way: Tensor  # (B, 2, ...), across and down, towards the base of the branch
    log_radius: Tensor
    first_pass: Tensor  # (B, 1, H / 16, W / 16), whether a cell holds any such wood


class Convolution(nn.Module):
    """With batch normalisation and ReLU. The kernel is kept as a matrix, which is what Muon steps."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.shape, self.stride, self.padding = (outputs, size, size, inputs), stride, (size - 1) // 2
        self.kernel = nn.Parameter(torch.randn(outputs, size * size * inputs) * (size * size * inputs) ** -0.5)
        self.norm = nn.BatchNorm2d(outputs, momentum=0.03)

    def forward(self, x: Tensor) -> Tensor:
        kernel = self.kernel.view(self.shape).permute(0, 3, 1, 2)
        return self.norm(functional.conv2d(x, kernel, None, self.stride, self.padding)).relu_()


class Residual(nn.Sequential):
    def __init__(self, width: int, depth: int) -> None:
        super().__init__(*(Convolution(width, width) for _ in range(depth)))

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class Segmenter(nn.Module):
    def __init__(self, path_attention: bool = True) -> None:
        super().__init__()
        self.path_attention = path_attention
        self.down = nn.ModuleList(
            nn.Sequential(Convolution(inputs, width, size, 2), Residual(width, depth))
            for inputs, width, size, depth in zip((INPUTS, *WIDTHS), WIDTHS, (4, 3, 3, 3), (1, 2, 2, 2), strict=False)
        )
        self.first_pass = nn.Conv2d(WIDTHS[-1], 1, 1)
        self.encoder = nn.ModuleList(PathLayer(WIDTHS[-1], HEADS) for _ in range(LAYERS))
        self.norm = nn.LayerNorm(WIDTHS[-1])
        self.widen = nn.ModuleList(nn.ConvTranspose2d(WIDTHS[i + 1], WIDTHS[i], 2, 2, bias=False) for i in (2, 1, 0))
        self.up = nn.ModuleList([Residual(WIDTHS[2], 2), Residual(WIDTHS[1], 2), Convolution(WIDTHS[0], WIDTHS[0])])
        self.head = nn.Conv2d(WIDTHS[0], 9, 1)
        self.head.bias = nn.Parameter(torch.tensor([-3.0] * 6 + [0.0] * 3))

    def forward(self, x: Tensor) -> Output:
        """x: (B, INPUTS, H, W), with sides that CELL divides."""
        skips = []
        for stage in self.down:
            skips.append(x := stage(x))
        first_pass = self.first_pass(skips.pop()).float()
        bias = path_bias(first_pass[:, 0].sigmoid(), HEADS).to(x.dtype) if self.path_attention else None
        cells = x.flatten(2).transpose(1, 2)  # (B, T, C)
        for layer in self.encoder:
            cells = layer(cells, bias)
        x = self.norm(cells).unflatten(1, x.shape[2:]).permute(0, 3, 1, 2)
        for widen, stage in zip(self.widen, self.up, strict=True):
            x = stage(widen(x) + skips.pop())
        wood, trunk, leaf, way, log_radius = self.head(x).float().contiguous().split([4, 1, 1, 2, 1], dim=1)
        return Output(functional.pixel_shuffle(wood, 2), trunk, leaf, way, log_radius, first_pass)
