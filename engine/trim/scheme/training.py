"""Teach the Trim Scheme to imitate the expert plans, by the Path-Trim loss. This loads torch."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus
from torch.optim import AdamW

from engine.training.muon import Muon
from engine.trim.scheme.examples import Example, Report
from engine.trim.scheme.inputs import Inputs, as_inputs, padded
from engine.trim.scheme.network import SHAPES, WIDTH, Network, Weights

STEPS, BATCH_LIMBS, LEARNING_RATE = 4000, 1000, 0.005
PATH_WEIGHT, RULE_WEIGHT = 0.5, 1.0


def train_scheme(examples: Sequence[Example], steps: int, seed: int, report: Report = lambda share: None) -> Weights:
    rng = np.random.default_rng(seed)
    learnt = {name: torch.tensor(x, requires_grad=True) for name, x in untrained(rng).items()}
    matrices = {name for name in learnt if name.endswith(".weight") and min(SHAPES[name]) >= WIDTH} - {"meaning.weight"}
    optimisers = (
        Muon([x for name, x in learnt.items() if name in matrices], weight_decay=0.1, momentum=0.95),
        AdamW([x for name, x in learnt.items() if name not in matrices], betas=(0.9, 0.98), fused=True),
    )
    for step, batch in zip(range(steps), _batches(rng, examples), strict=False):
        given = Inputs(*map(torch.from_numpy, as_inputs([example.case for example in batch])))
        cut, breaks = (torch.from_numpy(padded([getattr(x, name) for x in batch])) for name in ("cut", "breaks"))
        cut_odds, break_odds, _ = Network(torch, learnt)(given)
        loss = path_trim_loss(cut_odds, break_odds, cut, breaks, given.paths[:, 1], given.limb_mask == 0)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(learnt.values(), 1, foreach=True)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(30 * (step + 1) / steps, 1, 1.5 * (1 - step / steps))
            optimiser.step()
            optimiser.zero_grad()
        report((step + 1) / steps)
    return {name: x.detach().numpy() for name, x in learnt.items()}


def path_trim_loss(
    cut_odds: Tensor, break_odds: Tensor, cut: Tensor, breaks: Tensor, borne: Tensor, real: Tensor
) -> Tensor:
    """Each is (B, C), but for `borne` (B, C, C). `real` is false on padding."""
    chance, wanted = cut_odds[real].sigmoid(), cut[real]
    overlap = (2 * chance @ wanted + 1) / (chance.sum() + wanted.sum() + 1)
    trim = binary_cross_entropy_with_logits(cut_odds[real], wanted) + 0.1 * (1 - overlap)
    # A limb stays only if nothing on its path to the trunk is cut.
    on_path = borne + torch.eye(borne.shape[1])
    log_stays, goes = -(on_path @ softplus(cut_odds)[..., None])[real], (on_path @ cut[..., None])[real] > 0
    path = -torch.where(goes, torch.log(1e-6 - torch.expm1(log_stays)), log_stays).mean()
    return trim + PATH_WEIGHT * path + RULE_WEIGHT * binary_cross_entropy_with_logits(break_odds[real], breaks[real])


def untrained(rng: Generator) -> Weights:
    """Each head starts on one kind of path: near limbs, bearers or rivals."""
    weights = {}
    for name, shape in SHAPES.items():
        spread = {"weight": (2 * shape[0]) ** -0.5, "bias": 0, "sensor_query": 1 / WIDTH}.get(name.split(".")[-1], 0.5)
        weights[name] = np.diag([-1.0, 6, 6]) if name.endswith("paths") else rng.normal(0, spread, shape)
    weights["cut.bias"] -= 2
    return {name: x.astype(np.float32) for name, x in weights.items()}


def _batches(rng: Generator, examples: Sequence[Example]) -> Iterator[list[Example]]:
    """Of trees with about as many limbs, so that little is padding."""
    sizes = np.array([len(example.cut) for example in examples])
    while True:
        order = np.argsort(sizes * rng.uniform(0.8, 1.2, len(sizes)))
        batch = np.cumsum(sizes[order] + 12) // BATCH_LIMBS  # A tree's history costs as much as a dozen limbs.
        for number in rng.permutation(np.unique(batch)):
            yield [examples[at] for at in order[batch == number]]
