"""Train HAE-Net."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch
from torch import Tensor
from torch.optim import AdamW, Optimizer

from engine.haenet.layers import use_backend
from engine.haenet.levels import Level
from engine.haenet.losses import losses
from engine.haenet.network import PRESETS, HaeNet
from engine.haenet.weights import load_model, save_weights
from engine.names import Preset
from engine.simulate.mixture import mixed_visit
from engine.simulate.truth import simulate
from engine.sparse.backends import default_backend_name, load_backend
from engine.sparse.grid import Grid
from engine.training.batches import Batches
from engine.training.crops import Batch, Scene, draw_batch, prepare_scene
from engine.training.loop import Course, Report, run_course
from engine.training.muon import Muon

GUIDED_STEPS = 100
VOXELS_PER_SCENE = 600_000


@dataclass(frozen=True)
class Recipe:
    preset: Preset = Preset.FAST
    steps: int = 6000
    voxels: int = 30_000  # in a batch
    batches: int = 2  # in a step; they run side by side, and their gradients are averaged
    learning_rate: float = 0.012
    muon: bool = True  # for the convolutions, in place of the paper's AdamW
    hfe: bool = True
    cdag: bool = True
    hcl: bool = True
    seed: int = 0


def train(
    scenes: list[Scene],
    recipe: Recipe,
    folder: Path,
    device: torch.device,
    *,
    workers: int = 0,
    start_from: Path | None = None,
    command: str = "",
    report: Report = lambda step, terms: None,
) -> Path:
    """Train, or resume, and return the weights file. `report` gets each finished step and its losses.

    With no `scenes`, they are simulated. `workers` processes draw the batches.
    """
    torch.manual_seed(recipe.seed)
    fresh = HaeNet(replace(PRESETS[recipe.preset], hfe=recipe.hfe, cdag=recipe.cdag))
    network = (load_model(start_from, str(device)).network if start_from else fresh).to(device).train().requires_grad_()
    use_backend(network, load_backend(default_backend_name(device), device))
    weights = folder / "haenet.safetensors"

    def terms(step: int, batch: Batch) -> dict[str, Tensor]:
        batch = batch.to(device)
        # Once it can find them itself, the network picks its voters, or their very presence would give the answer away.
        guided = start_from is None and step <= GUIDED_STEPS
        output = network(
            batch.features, Level(Grid(batch.keys), batch.borders), batch.targets.instance >= 0 if guided else None
        )
        return losses(output, batch.targets, recipe.hcl)

    batches = Batches(scenes, recipe.voxels, recipe.seed, workers, draw_batch, simulated_scene, VOXELS_PER_SCENE)
    save = partial(save_weights, weights, network, command)
    run_course(Course(recipe, network, make_optimisers(network, recipe), batches, terms, save), folder, device, report)
    return weights


def simulated_scene(seed: int) -> Scene:
    return prepare_scene(simulate(mixed_visit(seed)).truth)


def make_optimisers(network: torch.nn.Module, recipe: Recipe) -> list[Optimizer]:
    named = dict(network.named_parameters())
    kernels = [named.pop(name) for name in list(named) if recipe.muon and name.endswith(".kernel")]
    muon = [Muon(kernels, weight_decay=0.03)] if kernels else []
    return [AdamW(named.values(), betas=(0.9, 0.98), weight_decay=0.01), *muon]
