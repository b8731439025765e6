"""pomarium train and pomarium evaluate, with --network scheme"""

import json
from pathlib import Path

from cli.console import out as console
from cli.console import progress_bar


def train_on_plans(out: Path, trees: int | None, steps: int | None, seed: int, command: str) -> Path:
    from engine.trim.scheme.examples import TREES, training_examples
    from engine.trim.scheme.lessons import Scheme
    from engine.trim.scheme.training import STEPS, train_scheme
    from engine.trim.scheme.weights import SHIPPED, scheme_bytes

    out.mkdir(parents=True, exist_ok=True)
    with progress_bar("Planning simulated trees") as report:
        examples = training_examples(trees or TREES, seed, report)
    with progress_bar("Training") as report:
        weights = train_scheme(examples, steps or STEPS, seed, report)
    (out / SHIPPED.name).write_bytes(scheme_bytes(Scheme(weights), command))
    return out / SHIPPED.name


def compare_with_rules(model: Path | None, trees: int | None) -> None:
    from engine.trim.scheme.evaluation import UNSEEN, evaluate_scheme
    from engine.trim.scheme.weights import load_scheme

    weights = load_scheme(model).weights
    with progress_bar("Comparing") as report:
        figures = evaluate_scheme(weights, trees or UNSEEN, report)
    console.print(json.dumps(figures, indent=2))
