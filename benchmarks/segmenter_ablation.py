"""The segmenter with and without Path Attention and the path loss, trained briefly from nothing."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import pandas as pd
import torch
import typer

from engine.simulate.photos.layers import render_tree
from engine.simulate.photos.scenes import Library
from engine.trim.evaluation import UNSEEN_SEED
from engine.trim.examples import Example, simulated
from engine.trim.found import Found
from engine.trim.masks import find_masked, own_example
from engine.trim.metrics import Tally, wood_scores
from engine.trim.network import Segmenter
from engine.trim.predict import Maps, predict
from engine.trim.tracing import trace
from engine.trim.training import Recipe, train_segmenter
from engine.trim.weights import load_segmenter

VARIANTS = {"both": (True, True), "no Path Attention": (False, True), "no path loss": (True, False)}
CROPS, LEARNING_RATE, WHOLE_SHARE = ((2, 256, 160), (2, 176, 240)), 0.005, 0.04
TREES, UNSEEN, WIDTH = 60, 12, 352
LEAST_CHANCE = 0.35  # A young network is sure of little.


def score(network: Segmenter, examples: list[Example]) -> pd.Series:
    """Of the network's own mask, so that the tracing hides nothing."""
    masks = ((predict(network, x.picture).wood > LEAST_CHANCE, x.truth[..., 0] > 0) for x in examples)
    return pd.DataFrame(wood_scores(*pair) for pair in masks).mean()


def tracing_alone(examples: list[Example]) -> dict[str, float]:
    """The most that any network could give: the tracing is handed the true maps."""
    tally = Tally()
    for truth in (x.truth.astype(np.float32) for x in examples):
        limb, radius_px = truth[..., 0].astype(int), np.maximum(truth[..., 5], 0.3)
        maps = Maps((limb > 0) * 1.0, (limb == 1) * 1.0, truth[..., 2], truth[..., 3:5], radius_px)
        tally.add(limb > 0, limb > 0)
        tally.add_instances(Found.of(maps.wood, branches, False) if (branches := trace(maps)) else None, limb)
    return {name: figure for name, figure in tally.summary().items() if name.endswith("ap50")}


def main(
    masked: Annotated[list[Path] | None, typer.Argument(help="Photos with masks, to score as well.")] = None,
    steps: int = 160,
    seeds: int = 2,
) -> None:
    """For one seed, each variant starts from the same weights and sees the same crops."""
    library, others, rng = Library.render(TREES, 0), Library.render(6, UNSEEN_SEED), np.random.default_rng(UNSEEN_SEED)
    groups = {"simulated": [simulated(rng, others, render_tree(rng, 0), WIDTH) for _ in range(UNSEEN)]}
    groups |= {"masked": [own_example(path) for path in find_masked(masked)]} if masked else {}
    print("Tracing on the true maps:", tracing_alone(groups["simulated"]), flush=True)
    rows: dict[tuple[str, str, int], pd.Series] = {}
    for seed in range(seeds):
        for name, (attention, loss) in VARIANTS.items():
            recipe = Recipe(steps, LEARNING_RATE, attention, loss, seed, CROPS, WHOLE_SHARE)
            with TemporaryDirectory() as scratch:
                network = load_segmenter(train_segmenter(library, [], recipe, Path(scratch), torch.device("cpu")))
            rows |= {(group, name, seed): score(network, examples) for group, examples in groups.items()}
            typer.echo(f"Seed {seed}, {name}: {rows['simulated', name, seed].centre_line_f1:.3f}", err=True)
    print(pd.DataFrame(rows).T.sort_index().round(3).to_string())


if __name__ == "__main__":
    typer.run(main)
