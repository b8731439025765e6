"""The network that finds fruit in a depth camera's picture."""

from pathlib import Path
from typing import Any

from cli.console import progress_bar, training_log
from cli.networks.asked import COURSE, Asked

TAKES = {*COURSE, "trees"}
USUAL: dict[str, Any] = {"steps": 6600, "voxels": 200_000, "batches": 1, "learning_rate": 0.01}
FRAMES = 600


def train(asked: Asked, out: Path) -> Path:
    from engine.haenet.model import choose_device
    from engine.snapshot import training
    from engine.snapshot.examples import make_example
    from engine.training.batches import FIRST_SEED
    from engine.training.train import Recipe

    device, recipe = choose_device(asked.device), Recipe(**USUAL | asked.settings(*USUAL, "seed"))
    examples, frames = [], asked.options.get("trees", FRAMES)
    with progress_bar("Simulating") as report:
        for number in range(frames):
            examples.append(make_example(FIRST_SEED * (1 + recipe.seed) + number))
            report(len(examples) / frames)
    with training_log(recipe.steps) as log:
        return training.train(
            examples, recipe, out, device, start_from=asked.weights, command=asked.command, report=log
        )
