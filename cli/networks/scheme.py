"""The Trim Scheme, which chooses cuts. A farm's own records teach it through `pomarium learn`."""

from pathlib import Path
from typing import Any

from cli.console import progress_bar
from cli.networks.asked import Asked

TAKES = {"trees", "steps", "seed", "model"}


def train(asked: Asked, out: Path) -> Path:
    from engine.trim.scheme.examples import TREES, training_examples
    from engine.trim.scheme.lessons import Scheme
    from engine.trim.scheme.training import STEPS, train_scheme
    from engine.trim.scheme.weights import SHIPPED, scheme_bytes

    seed = asked.options.get("seed", 0)
    with progress_bar("Planning simulated trees") as report:
        examples = training_examples(asked.options.get("trees", TREES), seed, report)
    with progress_bar("Training") as report:
        weights = train_scheme(examples, asked.options.get("steps", STEPS), seed, report)
    (out / SHIPPED.name).write_bytes(scheme_bytes(Scheme(weights), asked.command))
    return out / SHIPPED.name


def evaluate(asked: Asked) -> dict[str, Any]:
    from engine.trim.scheme.evaluation import UNSEEN, evaluate_scheme
    from engine.trim.scheme.weights import load_scheme

    weights = load_scheme(asked.weights).weights
    with progress_bar("Comparing") as report:
        return evaluate_scheme(weights, asked.options.get("trees", UNSEEN), report)
