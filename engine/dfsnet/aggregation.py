"""Local feature aggregation (section 2.1): encode positions, pool them stage by stage, and spread them back."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from engine.dfsnet.architecture import Architecture
from engine.dfsnet.pyramid import CUES, FIRST_REACH_M, SQUASH, Level

MAGNITUDE, WAVELENGTHS = 100.0, 1000.0  # μ and ν, which the paper leaves open, as in the Point-NN that it builds on
SCENE_M = 5.0  # the size of one of the paper's scenes
OFFSET_CHANNELS = HEIGHT_CHANNELS = 12
PIECE_POINTS = 2048
FIRST_NEIGHBOURS = 8  # of the input points, which are the most work


def encode_positions(xyz: Tensor, channels: int, magnitude: float = MAGNITUDE, base: float = WAVELENGTHS) -> Tensor:
    """PosE (equations 1 and 2), from (..., 3) to (..., channels): for each axis, a sine and a cosine at each rate."""
    rates = magnitude / base ** (6 * torch.arange(channels // 6, device=xyz.device) / channels)
    spread = torch.block_diag(*[rates.repeat_interleave(2)] * 3)
    with torch.autocast(xyz.device.type, enabled=False):  # A cosine is a sine a quarter turn on.
        return (xyz @ spread).add_(torch.arange(channels, device=xyz.device) % 2 * (torch.pi / 2)).sin_()


def grouped(features: Tensor, rows: Tensor) -> Tensor:
    """(k, M, C) from (N, C) and (M, k). With neighbours first, pooling runs along whole vectors."""
    return features.index_select(0, rows.T.flatten()).unflatten(0, rows.T.shape)


def spread_back(features: Tensor, level: Level, finer: Level) -> Tensor:
    """The centroids' features at the points of the level before, weighted by inverse squared distance."""
    weights = 1 / ((grouped(level.xyz_m, level.blend) - finer.xyz_m).square().sum(dim=2, keepdim=True) + 1e-4)
    return (grouped(features, level.blend) * (weights / weights.sum(dim=0)).to(features.dtype)).sum(dim=0)


def pieces(points: int, training: bool) -> list[slice]:
    """Runs of points that fit the processor's cache. Batch norm needs them all at once while it learns."""
    return [slice(None)] if training else [slice(at, at + PIECE_POINTS) for at in range(0, points, PIECE_POINTS)]


def dense(inputs: int, outputs: int) -> nn.Sequential:
    norm = nn.BatchNorm1d(outputs, momentum=0.02)  # A batch shows few scenes, so the statistics need many batches.
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), norm, nn.ReLU(inplace=True))


class FixedAggregation(nn.Module):
    """The paper's, with no weights. Each stage doubles the channels, and all stages are joined at the end."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.widths, self.outputs = architecture.widths, sum(architecture.widths)

    def forward(self, height_m: Tensor, levels: list[Level]) -> Tensor:
        # Height stands in for all three coordinates, since a map, unlike a cropped scene, has no corner to start from.
        stages = [encode_positions(height_m[:, None].expand(-1, 3) / SCENE_M, self.widths[0])]
        for depth, ((finer, level), width) in enumerate(zip(pairwise(levels), self.widths[1:], strict=True)):
            offsets = (grouped(finer.xyz_m, level.group) - level.xyz_m) / (SCENE_M * 2**depth)
            near, own, code = grouped(stages[-1], level.group), stages[-1][level.own], encode_positions(offsets, width)
            weighed = (torch.cat([near - own, own.expand_as(near)], dim=2) + code) * code
            pooled = weighed.amax(dim=0) + weighed.mean(dim=0)
            stages.append(nn.functional.layer_norm(pooled, [width]))
        features = stages.pop()
        for finer, level in reversed(list(pairwise(levels))):
            features = torch.cat([stages.pop(), spread_back(features, level, finer)], dim=1)
        return features


class Pooling(torch.autograd.Function):
    """Max and mean pooling of rectified (k, M, C) edges, in a third of the passes that autograd would make.

    The way back is plain torch, so it has a derivative of its own, which Sophia needs.
    """

    @staticmethod
    def forward(ctx: Any, edges: Tensor) -> tuple[Tensor, Tensor]:
        peak, total = edges[0].relu(), edges[0].relu()
        for edge in edges[1:]:
            torch.maximum(peak, edge, out=peak)
            total += edge.relu()
        ctx.edges, ctx.peak = edges.detach(), peak.detach()
        return peak, total / len(edges)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        won = torch.eq(ctx.edges, ctx.peak, out=torch.empty_like(ctx.edges))  # Booleans would be far slower.
        shares = torch.addcmul(gradients[1] / len(won), won, gradients[0])
        rectified: Tensor = torch.ops.aten.threshold_backward(shares, ctx.edges, 0)
        return rectified


class Abstraction(nn.Module):
    """A set abstraction layer with weights: neighbours' features plus their encoded offsets, max and mean pooled."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.near, self.own = nn.Linear(inputs, outputs), nn.Linear(inputs, outputs, bias=False)
        self.offset = nn.Linear(OFFSET_CHANNELS, outputs, bias=False)
        nn.init.normal_(self.offset.weight, std=0.35)  # or features would drown the geometry
        self.mix = dense(2 * outputs, outputs)

    def forward(self, features: Tensor, own: Tensor, rows: Tensor, code: Tensor) -> Tensor:
        near, mixed = self.near(features), []
        for some in pieces(len(rows), self.training):
            peak, mean = Pooling.apply(self.offset(code[:, some]).add_(grouped(near, rows[some])))
            mixed.append(self.mix(torch.cat([peak + self.own(own[some]), mean], dim=1)))
        return torch.cat(mixed)


class LearnedAggregation(nn.Module):
    """The same stages with weights, which lets 32 channels do the work of 2,160."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        widths = architecture.widths
        self.outputs = widths[0]
        self.embeds = nn.ModuleList(dense(HEIGHT_CHANNELS + CUES, width) for width in widths)
        self.downs = nn.ModuleList(Abstraction(a, b) for a, b in pairwise([widths[0], *widths]))
        self.arounds = nn.ModuleList(Abstraction(width, width) for width in widths[1:])
        self.narrows = nn.ModuleList(nn.Linear(b, a, bias=False) for a, b in pairwise(widths))
        self.ups = nn.ModuleList(dense(2 * width + 3, width) for width in widths[:-1])
        self.stacks = nn.ModuleList(Abstraction(width, width) for width in widths[1:])

    def forward(self, height_m: Tensor, levels: list[Level]) -> Tensor:
        heights = encode_positions(
            height_m[:, None].clamp(-1, 5) * height_m.new_tensor([1, 0.55, 0.3]), HEIGHT_CHANNELS, 7, 36
        )
        features, stages = self.embeds[0](torch.cat([heights, levels[0].cues], dim=1)), []
        for depth, (finer, level) in enumerate(pairwise([levels[0], *levels])):
            own = features.index_select(0, level.own) if depth else features
            group = level.group if depth else level.group[:, :FIRST_NEIGHBOURS]
            features = self.downs[depth](features, own, group, _code(finer.xyz_m, level.xyz_m, group, depth - 1))
            if depth:
                heights = heights[level.own]
                features = features + self.embeds[depth](torch.cat([heights, level.cues], dim=1))
                code = _code(level.xyz_m, level.xyz_m, level.peers, depth)
                features = features + self.arounds[depth - 1](features, features, level.peers, code)
            stages.append(features)
        for depth in reversed(range(len(levels) - 1)):
            finer, level = levels[depth : depth + 2]
            squashed_m = level.xyz_m * level.xyz_m.new_tensor(SQUASH)
            code = _code(squashed_m, squashed_m, level.stack, depth)
            features = features + self.stacks[depth](features, features, level.stack, code)
            # A vote is a centroid's, plus the way to that centroid.
            coarse = spread_back(torch.cat([self.narrows[depth](features), level.xyz_m], dim=1), level, finer)
            way = ((coarse[:, -3:] - finer.xyz_m) * (4 / FIRST_REACH_M / 2**depth)).clamp(-4, 4)
            features = self.ups[depth](torch.cat([stages[depth], coarse[:, :-3], way], dim=1))
        return features


def _code(points_m: Tensor, centroids_m: Tensor, rows: Tensor, depth: int) -> Tensor:
    offsets = (grouped(points_m, rows) - centroids_m) / (FIRST_REACH_M * 2 ** max(depth, 0))
    return encode_positions(offsets, OFFSET_CHANNELS, 3, 9)
