"""Train the segmenter on rendered pictures, or fine-tune it on a user's masks."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.optim import AdamW

from engine.simulate.photos.scenes import Library
from engine.training.muon import Muon
from engine.trim.examples import CROPS, Crop, Example, batches
from engine.trim.losses import losses
from engine.trim.network import Segmenter
from engine.trim.weights import SHIPPED, save_segmenter

SAVE_STEPS = 250
WARM_UP_STEPS = 30


@dataclass(frozen=True)
class Recipe:
    steps: int
    learning_rate: float
    path_attention: bool = True
    path_loss: bool = True
    seed: int = 0
    crops: tuple[Crop, ...] = CROPS
    whole_share: float = 0.22  # The last steps are mostly on whole pictures, as the network will meet them.


def train_segmenter(
    library: Library,
    own: list[Example],
    recipe: Recipe,
    folder: Path,
    device: torch.device,
    *,
    start: Segmenter | None = None,
    command: str = "",
    report: Callable[[int, dict[str, float]], None] = lambda step, terms: None,
) -> Path:
    """Returns the weights file, which is also written along the way."""
    torch.manual_seed(recipe.seed)
    network = (start or Segmenter(recipe.path_attention)).to(device)
    network.path_attention &= recipe.path_attention
    matrices, others = ([x for x in network.parameters() if (x.ndim == 2) == flat] for flat in (True, False))
    optimisers = (
        Muon(matrices, weight_decay=0.05),
        AdamW(others, betas=(0.9, 0.98), weight_decay=0.01, fused=True),
    )
    halved = device.type == "cuda" or (device.type == "cpu" and torch.cpu._is_avx512_bf16_supported())
    steps, whole_from = range(1, recipe.steps + 1), round(recipe.steps * (1 - recipe.whole_share)) + 1
    feed = batches(np.random.default_rng(recipe.seed), library, own, steps, whole_from, recipe.crops)
    for step, batch in zip(steps, feed, strict=True):
        inputs, truth = (torch.from_numpy(one).to(device).permute(0, 3, 1, 2) for one in batch)
        network.train(step < whole_from)  # One picture is too few to normalise by.
        with torch.autocast(device.type, torch.bfloat16, enabled=halved):
            output = network(inputs)
        terms = losses(output, truth.float().contiguous(), recipe.path_loss)
        torch.stack(list(terms.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0, error_if_nonfinite=True)
        share = min(step / WARM_UP_STEPS, 1, (1 - (step - 1) / recipe.steps) / 0.8)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = recipe.learning_rate * share
            optimiser.step()
            optimiser.zero_grad()
        if step % SAVE_STEPS == 0 or step == recipe.steps:
            save_segmenter(folder / SHIPPED.name, network, command)
        report(step, {name: term.item() for name, term in terms.items()})
    return folder / SHIPPED.name
