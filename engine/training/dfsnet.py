"""Train DFSNet, with Sophia."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch
from numpy.random import Generator
from pytorch_optimizer import SOAP, SophiaH
from torch import Tensor
from torch.optim import Optimizer

from engine.dfsnet.architecture import PRESETS, Architecture
from engine.dfsnet.losses import losses
from engine.dfsnet.network import DfsNet
from engine.dfsnet.pyramid import Level, build_pyramid
from engine.dfsnet.weights import load_sparse_model
from engine.haenet.weights import save_weights
from engine.names import Preset, Sampling
from engine.training.batches import Batches
from engine.training.loop import Course, Report, run_course
from engine.training.patches import Patch, draw_patches, simulated_map

CURVATURE_STEPS = 25
POINTS_PER_SCENE = 400_000
STEPS_PER_BUNDLED, MOST_BUNDLED = 1200, 5
CLIP = 0.01  # Sophia-H's γ


@dataclass(frozen=True)
class SparseRecipe:
    preset: Preset = Preset.FAST
    steps: int = 4000
    points: int = 7680  # in a batch
    batches: int = 1
    learning_rate: float = 0.0009  # the most that a weight moves in a step
    layers: int = 3
    sampling: Sampling = Sampling.FARTHEST
    grouping: bool = True
    soap: bool = False  # in place of the paper's Sophia
    seed: int = 0


def train_dfsnet(
    scenes: list[list[Patch]],
    recipe: SparseRecipe,
    folder: Path,
    device: torch.device,
    *,
    workers: int = 0,
    start_from: Path | None = None,
    command: str = "",
    report: Report = lambda step, terms: None,
) -> Path:
    """Train, or resume, and return the weights file. With no `scenes`, they are simulated."""
    torch.manual_seed(recipe.seed)
    sizes = replace(PRESETS[recipe.preset], layers=recipe.layers, sampling=recipe.sampling)
    fresh = DfsNet(sizes if recipe.grouping else replace(sizes, neighbours=1))
    network = load_sparse_model(start_from, str(device)).network if start_from else fresh
    network.to(device).train().requires_grad_()
    weights = folder / "dfsnet.safetensors"
    brief = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()  # Elsewhere bfloat16 is slower.

    def terms(step: int, batch: tuple[Patch, list[Level]]) -> dict[str, Tensor]:
        patch, levels = batch
        height_m, label, to_tree_m = (
            torch.as_tensor(column, device=device) for column in (patch.height_m, patch.label, patch.to_tree_m)
        )
        with torch.autocast(device.type, torch.bfloat16, enabled=brief):
            output = network(height_m, [level.to(device) for level in levels])
        return losses(output, label, to_tree_m)

    # A long run can afford a larger pool of scenes, so that its last steps do not favour a few.
    bundled = min(1 + recipe.steps // STEPS_PER_BUNDLED, MOST_BUNDLED)
    draw, simulate = partial(_draw, network.architecture), partial(_bundle, bundled)
    batches = Batches(scenes, recipe.points, recipe.seed, workers, draw, simulate, bundled * POINTS_PER_SCENE)
    save, curvature_steps = partial(save_weights, weights, network, command), 0 if recipe.soap else CURVATURE_STEPS
    course = Course(recipe, network, [_optimiser(network, recipe)], batches, terms, save, curvature_steps)
    run_course(course, folder, device, report)
    return weights


def _optimiser(network: DfsNet, recipe: SparseRecipe) -> Optimizer:
    if recipe.soap:
        return SOAP(network.parameters(), betas=(0.93, 0.99), weight_decay=0.03, precondition_frequency=30)
    # The library decays weights by its own learning rate, which is ours over CLIP.
    return SophiaH(network.parameters(), betas=(0.9, 0.99), weight_decay=0.2 * CLIP, p=CLIP, update_period=10**9)


def _bundle(scenes: int, seed: int) -> list[Patch]:
    return [whole for number in range(scenes) for whole in simulated_map(seed * scenes + number)]


def _draw(sizes: Architecture, rng: Generator, scenes: list[list[Patch]], points: int) -> tuple[Patch, list[Level]]:
    patch = draw_patches(rng, scenes, points)
    return patch, build_pyramid(patch.xyz_m, patch.height_m, sizes)
