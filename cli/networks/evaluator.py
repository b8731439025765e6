"""The evaluator, which judges prunings from sensors."""

from pathlib import Path
from typing import Any

from cli.console import out as console
from cli.console import progress_bar
from cli.networks.asked import Asked

TAKES = {"seasons", "steps", "seed", "unseen", "model", "judged"}


def train(asked: Asked, out: Path) -> Path:
    from engine.scoring.evaluator.examples import SEASONS, training_seasons
    from engine.scoring.evaluator.training import STEPS, train_evaluator
    from engine.scoring.evaluator.weights import SHIPPED, save_evaluator

    seed, steps = asked.options.get("seed", 0), asked.options.get("steps", STEPS)
    with progress_bar("Simulating") as report:
        short, whole = training_seasons(asked.options.get("seasons", SEASONS), seed, report)
    with progress_bar("Training") as report:
        save_evaluator(out / SHIPPED.name, train_evaluator(short, whole, steps, seed, report), asked.command)
    return out / SHIPPED.name


def train_on_judged(command: str) -> None:
    from scheduler.farm import own_farm
    from scheduler.scores.methods import refitted_file
    from scheduler.scores.refitting import refit_on_judged
    from scheduler.worker import rescore_now

    with progress_bar("Refitting") as report:
        figures = refit_on_judged(farm := own_farm(), command, report)
    rescore_now(farm)
    console.print(
        f"Learned from {figures['effective']} prunings judged effective and {figures['not_effective']} judged not; "
        f"{figures['left_out']} had no readings. F1 on prunings held out is {figures['refitted']['f1']:.2f}, "
        f"against {figures['shipped']['f1']:.2f} as shipped.\nWeights are in {refitted_file(farm)}. They now give the "
        "outlook, and a block can choose them for its score on the Pruning scores page."
    )


def evaluate(asked: Asked) -> dict[str, Any]:
    from engine.scoring.evaluator.comparison import ROWS, UNSEEN, compare
    from engine.scoring.evaluator.examples import SEASONS, joined, training_seasons
    from engine.scoring.evaluator.weights import load_evaluator

    weights = load_evaluator(asked.weights)
    with progress_bar("Simulating") as report:
        training = joined(training_seasons(asked.options.get("seasons", SEASONS), 0, report), ROWS)
    with progress_bar("Comparing") as report:
        return compare(weights, training, asked.options.get("unseen", UNSEEN), report)
