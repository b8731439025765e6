"""DFSNet: local feature aggregation, dynamic segmentation layers, and an output layer."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from engine.dfsnet.aggregation import FixedAggregation, LearnedAggregation, dense, pieces
from engine.dfsnet.architecture import CLASSES, Architecture
from engine.dfsnet.pyramid import Level


@dataclass(frozen=True, eq=False)
class Output:
    logits: Tensor  # (N, classes)
    pre_labels: list[Tensor]  # (N, classes) logits from the input of each layer
    to_tree_m: Tensor  # (N, 2), from the point to its tree's foot. The paper stops at classes.
    doubt: Tensor  # (N,), the log of that vote's expected error in metres
    aim: Tensor  # (N,), the log odds that the point is on a tree and its vote is right


def fuse_labels(first: Tensor, second: Tensor) -> Tensor:
    """(C, N) tags from two layers' (C, N) chances: their C x C pairings, max-pooled over the first's classes.

    Chances are positive, so the largest product needs no C x C table.
    """
    return first.amax(dim=0) * second


class FusSeg(nn.Module):
    """One dynamic segmentation layer: Fus-Seg (section 2.2), then an inverted residual block of three convolutions."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.seg = nn.Linear(width, len(CLASSES))
        self.fold = nn.Linear(width * len(CLASSES), width, bias=False)
        self.block = nn.Sequential(dense(width, 2 * width), nn.Linear(2 * width, width))

    def forward(self, features: Tensor, earlier: Tensor) -> tuple[Tensor, Tensor]:
        """New (N, f) features, and the pre-labels of these ones. `earlier` is those of the layer before."""
        pre_labels = self.seg(features)
        # Points last: torch is slow along a short last axis.
        tags = fuse_labels(*(logits.T.softmax(dim=0) for logits in (earlier, pre_labels))).to(features.dtype)
        tagged = (tags[:, None] * features.T.contiguous()).flatten(0, 1)  # (C x f, N)
        return features + self.block(features + self.fold(tagged.T)), pre_labels


class DfsNet(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture, width = architecture, architecture.width
        self.aggregate = LearnedAggregation(architecture) if architecture.learned else FixedAggregation(architecture)
        self.seg = nn.Linear(self.aggregate.outputs, len(CLASSES))
        self.narrow = dense(self.aggregate.outputs, width)
        self.layers = nn.ModuleList(FusSeg(width) for _ in range(architecture.layers))
        self.head = nn.Linear(width, len(CLASSES) + 4)

    def forward(self, height_m: Tensor, levels: list[Level]) -> Output:
        """Label N points, given their (N,) heights above the ground and their pyramid."""
        local = self.aggregate(height_m, levels)
        parts = [self._segment(local[some]) for some in pieces(len(local), self.training)]
        *pre_labels, last = map(torch.cat, zip(*parts, strict=True))
        logits, to_tree_m, doubt, aim = torch.split(last.float(), [len(CLASSES), 2, 1, 1], dim=1)
        return Output(logits, pre_labels, to_tree_m / 2, doubt[:, 0] - 1, aim[:, 0])

    def _segment(self, local: Tensor) -> list[Tensor]:
        features, pre_labels = self.narrow(local), [self.seg(local)]
        for layer in self.layers:
            features, labels = layer(features, pre_labels[-1])
            pre_labels.append(labels)
        return [*pre_labels, self.head(features)]
