"""The last word on each candidate fruit: the chance that it is one, and its size. Both are learnt from simulation."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor, nn

from engine.arrays import Floats
from engine.haenet.weights import SHIPPED, read_weights

PEERS = 40  # the fruit that one is compared with: about those of its own tree


class Source(StrEnum):
    """Where candidates come from. Each has its own cues, and so its own judge."""

    VOTES = "votes"
    PICTURES = "pictures"


@dataclass(frozen=True)
class Architecture:
    cues: int
    width: int = 32


class Judge(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture, width = architecture, architecture.width
        self.layers = nn.Sequential(
            nn.BatchNorm1d(architecture.cues, affine=False),
            nn.Hardtanh(-4, 4),  # A scan unlike any simulated one is judged as the nearest that was.
            nn.Linear(architecture.cues, width),
            nn.SiLU(),
            nn.Linear(width, width),
            nn.SiLU(),
            nn.Linear(width, 2),
        )

    def forward(self, cues: Tensor) -> tuple[Tensor, Tensor]:
        """For (F, cues): the logit of being a fruit, and the log of its true diameter over the measured one."""
        logit, growth = self.layers(cues).T
        return logit, 0.2 * growth

    @torch.inference_mode()
    def rule(self, cues: Floats, diameter_m: Floats) -> tuple[Floats, Floats]:
        """Each candidate's confidence, and its likeliest diameter."""
        if not len(cues):
            return diameter_m, diameter_m
        logit, growth = self(torch.from_numpy(cues).float())
        return logit.sigmoid().double().numpy(), diameter_m * growth.exp().numpy()


@cache
def load_judge(source: Source, folder: Path = SHIPPED.parent) -> Judge:
    path = folder / f"judge-of-{source}.safetensors"
    return read_weights(path, "a judge's", lambda described: Judge(Architecture(**described)))[0].eval()


def among_peers(centre_m: Floats, values: Floats, weight: Floats) -> Floats:
    """For each candidate, the weighted mean of its neighbours' (F, C) values, its own included."""
    near = KDTree(centre_m).query(centre_m, range(1, min(PEERS, len(centre_m)) + 1))[1]
    return np.einsum("fk,fkc->fc", weight[near], values[near]) / (weight[near].sum(axis=1, keepdims=True) + 1e-12)
