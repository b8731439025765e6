"""The training loop. A run lives in one folder, and carries on from its last checkpoint."""

import json
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.optim import AdamW, Muon, Optimizer

from engine.errors import PomariumError
from engine.haenet.layers import use_backend
from engine.haenet.levels import Level
from engine.haenet.losses import losses
from engine.haenet.network import PRESETS, HaeNet
from engine.haenet.weights import load_model, save_weights
from engine.names import Preset
from engine.sparse.backends import default_backend_name, load_backend
from engine.sparse.grid import Grid
from engine.threads import network_threads
from engine.training.batches import Batches
from engine.training.crops import Batch, Scene

CHECKPOINT_STEPS = 100
WARM_UP_STEPS = 50
GUIDED_STEPS = 100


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
    report: Callable[[int, dict[str, float]], None] = lambda step, terms: None,
) -> Path:
    """Train, or resume, and return the weights file. `report` gets each finished step and its losses.

    With no `scenes`, they are simulated. `workers` processes draw the batches.
    """
    torch.manual_seed(recipe.seed)
    fresh = HaeNet(replace(PRESETS[recipe.preset], hfe=recipe.hfe, cdag=recipe.cdag))
    network = (load_model(start_from, str(device)).network if start_from else fresh).to(device).train().requires_grad_()
    use_backend(network, load_backend(default_backend_name(device), device))
    optimisers = _optimisers(network, recipe)
    folder.mkdir(parents=True, exist_ok=True)
    checkpoint, weights = folder / "checkpoint.pt", folder / "haenet.safetensors"
    done = _resume(checkpoint, recipe, network, optimisers) if checkpoint.exists() else 0
    parameters = list(network.parameters())

    def gradients(step: int, draw: Callable[[], Batch]) -> tuple[tuple[Tensor, ...], dict[str, Tensor]]:
        batch = draw().to(device)
        # Once it can find them itself, the network picks its voters, or their very presence would give the answer away.
        guided = start_from is None and step <= GUIDED_STEPS
        output = network(
            batch.features, Level(Grid(batch.keys), batch.borders), batch.targets.instance >= 0 if guided else None
        )
        terms = losses(output, batch.targets, recipe.hcl)
        return torch.autograd.grad(torch.stack(list(terms.values())).sum(), parameters, materialize_grads=True), terms

    numbers = range(done * recipe.batches, recipe.steps * recipe.batches)
    feed = Batches(scenes, recipe.voxels, recipe.seed, workers).feed(numbers)
    with network_threads(recipe.batches if device.type == "cpu" else 1) as pool:
        torch.set_num_threads(1)  # Idle OpenMP threads spin after each update, on cores that the batches need.
        for step in range(done + 1, recipe.steps + 1):
            found, terms = zip(*pool.map(partial(gradients, step), islice(feed, recipe.batches)), strict=True)
            for parameter, parts in zip(parameters, zip(*found, strict=True), strict=True):
                parameter.grad = torch.stack(parts).mean(dim=0)
            torch.nn.utils.clip_grad_norm_(parameters, 3.0, error_if_nonfinite=True)
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = recipe.learning_rate * _schedule(step, recipe.steps)
                optimiser.step()
            if step % CHECKPOINT_STEPS == 0 or step == recipe.steps:
                save_weights(weights, network, command)
                _save(checkpoint, step, recipe, network, optimisers)
            report(step, {name: float(np.mean([part[name].item() for part in terms])) for name in terms[0]})
    return weights


def _schedule(step: int, steps: int) -> float:
    """A short warm-up, then a cosine."""
    return min(step / WARM_UP_STEPS, 1) * (1 + math.cos(math.pi * (step - 1) / steps)) / 2


def _optimisers(network: HaeNet, recipe: Recipe) -> list[Optimizer]:
    named = dict(network.named_parameters())
    kernels = [named.pop(name) for name in list(named) if recipe.muon and name.endswith(".kernel")]
    muon = [Muon(kernels, weight_decay=0.03, momentum=0.9, adjust_lr_fn="match_rms_adamw")] if kernels else []
    return [AdamW(named.values(), betas=(0.9, 0.98), weight_decay=0.01), *muon]


def _save(path: Path, step: int, recipe: Recipe, network: HaeNet, optimisers: list[Optimizer]) -> None:
    state = {
        "step": step,
        "recipe": json.dumps(asdict(recipe)),
        "network": network.state_dict(),
        "optimisers": [optimiser.state_dict() for optimiser in optimisers],
    }
    torch.save(state, path.with_suffix(".part"))
    path.with_suffix(".part").replace(path)


def _resume(path: Path, recipe: Recipe, network: HaeNet, optimisers: list[Optimizer]) -> int:
    state = torch.load(path, map_location="cpu", weights_only=True)
    begun = json.loads(state["recipe"])
    if changed := [f"{name} {begun[name]}" for name, now in asdict(recipe).items() if now != begun[name]]:
        raise PomariumError(
            f"{path.parent}: this run began with {', '.join(changed)}. Resume with those, or choose another --out."
        )
    network.load_state_dict(state["network"])
    for optimiser, saved in zip(optimisers, state["optimisers"], strict=True):
        optimiser.load_state_dict(saved)
    return int(state["step"])
