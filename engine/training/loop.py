"""The training loop that the networks share. A run lives in one folder, and carries on from its last checkpoint."""

import json
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Generic

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from engine.errors import PomariumError
from engine.threads import network_threads
from engine.training.batches import Batch, Batches

CHECKPOINT_STEPS = 100
WARM_UP_STEPS = 50

Report = Callable[[int, dict[str, float]], None]


@dataclass(frozen=True, eq=False)
class Course(Generic[Batch]):
    """What is particular to one network's training."""

    recipe: Any  # a dataclass with `steps`, `batches` and `learning_rate`
    network: nn.Module
    optimisers: list[Optimizer]
    batches: Batches[Any, Batch]
    losses: Callable[[int, Batch], dict[str, Tensor]]  # at a step
    save_weights: Callable[[], None]
    curvature_steps: int = 0  # how often the optimiser wants the Hessian's diagonal; 0 for never


def run_course(course: Course[Any], folder: Path, device: torch.device, report: Report) -> None:
    """Train, or resume. `report` gets each finished step and its losses."""
    recipe, parameters, checkpoint = course.recipe, list(course.network.parameters()), folder / "checkpoint.pt"
    folder.mkdir(parents=True, exist_ok=True)
    done = _resume(checkpoint, course) if checkpoint.exists() else 0

    def derivatives(step: int, draw: Callable[[], Any]) -> tuple[tuple[Tensor, ...], list[Tensor], dict[str, Tensor]]:
        terms = course.losses(step, draw())
        curved = bool(course.curvature_steps) and (step - 1) % course.curvature_steps == 0
        loss = torch.stack(list(terms.values())).sum()
        gradients = torch.autograd.grad(loss, parameters, create_graph=curved, materialize_grads=True)
        curvatures = hessian_diagonal(gradients, parameters, step) if curved else []
        return tuple(gradient.detach() for gradient in gradients), curvatures, terms

    feed = course.batches.feed(range(done * recipe.batches, recipe.steps * recipe.batches))
    with network_threads(recipe.batches if device.type == "cpu" else 1) as pool:
        torch.set_num_threads(1)  # Idle OpenMP threads spin after each update, on cores that the batches need.
        for step in range(done + 1, recipe.steps + 1):
            found, curved, terms = zip(*pool.map(partial(derivatives, step), islice(feed, recipe.batches)), strict=True)
            for parameter, parts in zip(parameters, zip(*found, strict=True), strict=True):
                parameter.grad = torch.stack(parts).mean(dim=0)
            torch.nn.utils.clip_grad_norm_(parameters, 3.0, error_if_nonfinite=True)
            hessian = [torch.stack(parts).mean(dim=0) for parts in zip(*curved, strict=True)]
            extra: dict[str, Any] = {"hessian": hessian} if hessian else {}
            for optimiser in course.optimisers:
                rate = recipe.learning_rate * _schedule(step, recipe.steps)
                optimiser.param_groups[0]["lr"] = rate / optimiser.param_groups[0].get("p", 1)  # Sophia clips at p.
                optimiser.step(**extra)
            if step % CHECKPOINT_STEPS == 0 or step == recipe.steps:
                course.save_weights()
                _save(checkpoint, step, course)
            report(step, {name: float(np.mean([part[name].item() for part in terms])) for name in terms[0]})


def hessian_diagonal(gradients: tuple[Tensor, ...], parameters: list[nn.Parameter], seed: int) -> list[Tensor]:
    """Hutchinson's estimate, from gradients that kept their graph: z times Hz, for random signs z."""
    generator = torch.Generator().manual_seed(seed)
    signs = [(2.0 * torch.randint(2, x.shape, generator=generator) - 1).to(x.device) for x in parameters]
    along = torch.stack([(gradient * z).sum() for gradient, z in zip(gradients, signs, strict=True)]).sum()
    return [z * x for z, x in zip(signs, torch.autograd.grad(along, parameters, materialize_grads=True), strict=True)]


def _schedule(step: int, steps: int) -> float:
    """A short warm-up, then a cosine."""
    return min(step / WARM_UP_STEPS, 1) * (1 + math.cos(math.pi * (step - 1) / steps)) / 2


def _save(path: Path, step: int, course: Course[Any]) -> None:
    state = {
        "step": step,
        "recipe": json.dumps(asdict(course.recipe)),
        "network": course.network.state_dict(),
        "optimisers": [optimiser.state_dict() for optimiser in course.optimisers],
    }
    torch.save(state, path.with_suffix(".part"))
    path.with_suffix(".part").replace(path)


def _resume(path: Path, course: Course[Any]) -> int:
    state = torch.load(path, map_location="cpu", weights_only=True)
    begun = json.loads(state["recipe"])
    if changed := [f"{name} {begun[name]}" for name, now in asdict(course.recipe).items() if now != begun[name]]:
        raise PomariumError(
            f"{path.parent}: this run began with {', '.join(changed)}. Resume with those, or choose another --out."
        )
    course.network.load_state_dict(state["network"])
    for optimiser, saved in zip(course.optimisers, state["optimisers"], strict=True):
        optimiser.load_state_dict(saved)
    return int(state["step"])
