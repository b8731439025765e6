"""pomarium train and pomarium evaluate, with --network evaluator"""

import json
from pathlib import Path

from cli.console import out as console
from cli.console import progress_bar


def train_on_seasons(out: Path, seasons: int | None, steps: int | None, seed: int, command: str) -> Path:
    from engine.scoring.evaluator.examples import SEASONS, training_seasons
    from engine.scoring.evaluator.training import STEPS, train_evaluator
    from engine.scoring.evaluator.weights import SHIPPED, save_evaluator

    out.mkdir(parents=True, exist_ok=True)  # A folder that cannot be made should fail before the work.
    with progress_bar("Simulating") as report:
        short, whole = training_seasons(seasons or SEASONS, seed, report)
    with progress_bar("Training") as report:
        save_evaluator(out / SHIPPED.name, train_evaluator(short, whole, steps or STEPS, seed, report), command)
    return out / SHIPPED.name


def compare_on_seasons(model: Path | None, seasons: int | None, unseen: int | None) -> None:
    from engine.scoring.evaluator.comparison import ROWS, UNSEEN, compare
    from engine.scoring.evaluator.examples import SEASONS, joined, training_seasons
    from engine.scoring.evaluator.weights import load_evaluator

    weights = load_evaluator(model)
    with progress_bar("Simulating") as report:
        training = joined(training_seasons(seasons or SEASONS, 0, report), ROWS)
    with progress_bar("Comparing") as report:
        figures = compare(weights, training, unseen or UNSEEN, report)
    console.print(json.dumps(figures, indent=2))
