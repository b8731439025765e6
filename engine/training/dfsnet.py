"""Train DFSNet, with Sophia."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch
from numpy.random import Generator
from pytorch_optimizer import SophiaH
from torch import Tensor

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
POINTS_PER_SCENE = 300_000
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

    # The library decays weights by its own learning rate, which is ours over CLIP.
    sophia = SophiaH(network.parameters(), betas=(0.9, 0.99), weight_decay=0.2 * CLIP, p=CLIP, update_period=10**9)
    draw = partial(_draw, network.architecture)
    batches = Batches(scenes, recipe.points, recipe.seed, workers, draw, simulated_map, POINTS_PER_SCENE)
    save = partial(save_weights, weights, network, command)
    run_course(Course(recipe, network, [sophia], batches, terms, save, CURVATURE_STEPS), folder, device, report)
    return weights


def _draw(sizes: Architecture, rng: Generator, scenes: list[list[Patch]], points: int) -> tuple[Patch, list[Level]]:
    patch = draw_patches(rng, scenes, points)
    return patch, build_pyramid(patch.xyz_m, sizes)
