"""pomarium train and pomarium evaluate, with --network segmenter"""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from cli.console import out as console
from cli.console import progress_bar

# Steps, learning rate and rendered trees: from nothing, from given weights, and on a user's masks.
FRESH, FURTHER, FINE = (4500, 0.005, 400), (1100, 0.0035, 110), (300, 0.0015, 30)
UNSEEN = 12
PathAttentionOption = Annotated[bool, Option(help="For the segmenter's ablation.")]


def train_on_pictures(
    given: list[Path],
    out: Path,
    steps: int | None,
    trees: int | None,
    seed: int,
    start_from: Path | None,
    device: str | None,
    path_parts: tuple[bool, bool],
    command: str,
) -> Path:
    """With a user's masks, it starts from the shipped weights."""
    from engine.haenet.model import choose_device
    from engine.simulate.photos.scenes import Library
    from engine.trim.masks import find_masked, own_example
    from engine.trim.training import Recipe, train_segmenter
    from engine.trim.weights import SHIPPED, load_segmenter

    own, chosen = [own_example(path) for path in find_masked(given)], choose_device(device)
    start_from = start_from or (SHIPPED if own else None)
    start = load_segmenter(start_from) if start_from else None
    usual_steps, learning_rate, usual_trees = FINE if own else FURTHER if start else FRESH
    recipe = Recipe(steps or usual_steps, learning_rate, *path_parts, seed)
    out.mkdir(parents=True, exist_ok=True)
    with progress_bar("Rendering") as report:
        library = Library.render(trees or usual_trees, seed, report)
    with progress_bar("Training") as report:

        def log(step: int, terms: dict[str, float]) -> None:
            report(step / recipe.steps)
            if step % 100 == 0:
                console.print(f"step {step}", *(f" {name} {value:.3f}" for name, value in terms.items()))

        return train_segmenter(library, own, recipe, out, chosen, start=start, command=command, report=log)


def score_on_pictures(given: list[Path], model: Path | None, unseen: int | None, device: str | None) -> None:
    from engine.haenet.model import choose_device
    from engine.trim.evaluation import on_masks, on_simulated
    from engine.trim.masks import find_masked
    from engine.trim.weights import load_segmenter

    network, paths = load_segmenter(model).to(choose_device(device)), find_masked(given)
    with progress_bar("Evaluating") as report:
        figures = on_masks(network, paths, report) if paths else on_simulated(network, unseen or UNSEEN, report)
    console.print(json.dumps(figures, indent=2))
