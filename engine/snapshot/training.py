"""Train the snapshot network, on simulated frames."""

from functools import partial
from pathlib import Path

import torch
from numpy.random import Generator
from torch import Tensor

from engine.haenet.weights import save_weights
from engine.snapshot.examples import Crops, Example, draw_crops, make_example
from engine.snapshot.finder import load_finder
from engine.snapshot.lighting import CROP_PX
from engine.snapshot.losses import losses
from engine.snapshot.network import Architecture, SnapshotNet
from engine.training.batches import Batches
from engine.training.loop import Course, Report, run_course
from engine.training.train import Recipe, make_optimisers

PIXELS_PER_FRAME = 2_000_000


def train(
    examples: list[Example],
    recipe: Recipe,
    folder: Path,
    device: torch.device,
    *,
    start_from: Path | None = None,
    command: str = "",
    report: Report = lambda step, terms: None,
) -> Path:
    """Train, or resume, and return the weights file. The recipe's voxels are pixels here."""
    torch.manual_seed(recipe.seed)
    network = (load_finder(start_from) if start_from else SnapshotNet(Architecture())).to(device).train()
    weights = folder / "snapshot.safetensors"

    def terms(step: int, crops: Crops) -> dict[str, Tensor]:
        crops = Crops(*(x.to(device) for x in crops))
        with torch.autocast(device.type, torch.bfloat16):
            maps = network(crops.features)
        return losses(maps, crops)

    batches = Batches(examples, recipe.voxels, recipe.seed, 0, _draw, make_example, PIXELS_PER_FRAME)
    save = partial(save_weights, weights, network, command)
    run_course(Course(recipe, network, make_optimisers(network, recipe), batches, terms, save), folder, device, report)
    return weights


def _draw(rng: Generator, examples: list[Example], pixels: int) -> Crops:
    return draw_crops(rng, examples, max(pixels // CROP_PX**2, 2))
