"""The segmenter, which traces branches in photos."""

from pathlib import Path
from typing import Any

from cli.console import progress_bar, training_log
from cli.networks.asked import Asked

TAKES = {"scans", "steps", "trees", "seed", "start_from", "device", "path_attention", "path_loss", "model", "unseen"}

# Steps, learning rate and rendered trees: from nothing, from given weights, and on a user's masks.
FRESH, FURTHER, FINE = (4500, 0.005, 400), (2100, 0.0035, 300), (300, 0.0015, 30)
UNSEEN = 12


def train(asked: Asked, out: Path) -> Path:
    """With a user's masks, it starts from the shipped weights."""
    from engine.haenet.model import choose_device
    from engine.simulate.photos.scenes import Library
    from engine.trim.masks import find_masked, own_example
    from engine.trim.training import Recipe, train_segmenter
    from engine.trim.weights import SHIPPED, load_segmenter

    own, chosen = [own_example(path) for path in find_masked(asked.scans)], choose_device(asked.device)
    start_from = asked.weights or (SHIPPED if own else None)
    start = load_segmenter(start_from) if start_from else None
    usual_steps, learning_rate, usual_trees = FINE if own else FURTHER if start else FRESH
    attention, loss = (asked.options.get(name, True) for name in ("path_attention", "path_loss"))
    seed = asked.options.get("seed", 0)
    recipe = Recipe(asked.options.get("steps", usual_steps), learning_rate, attention, loss, seed)
    with progress_bar("Rendering") as report:
        library = Library.render(asked.options.get("trees", usual_trees), seed, report)
    with training_log(recipe.steps) as log:
        return train_segmenter(library, own, recipe, out, chosen, start=start, command=asked.command, report=log)


def evaluate(asked: Asked) -> dict[str, Any]:
    from engine.haenet.model import choose_device
    from engine.trim.evaluation import on_masks, on_simulated
    from engine.trim.masks import find_masked
    from engine.trim.weights import load_segmenter

    network, paths = load_segmenter(asked.weights).to(choose_device(asked.device)), find_masked(asked.scans)
    with progress_bar("Evaluating") as report:
        unseen = asked.options.get("unseen", UNSEEN)
        return on_masks(network, paths, report) if paths else on_simulated(network, unseen, report)
