"""HAE-Net's table 4: HFE, CDAG and HCL alone and together, each trained from scratch on the same batches."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import torch
import typer

from engine.haenet.weights import load_model
from engine.orchard.segment import segment_scan
from engine.simulate.row import RowPlan
from engine.simulate.truth import Visit, simulate
from engine.training.crops import prepare_scene
from engine.training.metrics import Tally
from engine.training.train import Recipe, train

# The last repeats the first with another seed, to show how much of a difference is chance.
RUNS = [("", 0), ("hfe", 0), ("cdag", 0), ("hcl", 0), ("hfe cdag", 0), ("hfe cdag hcl", 0), ("", 1)]
MEASURES = ["miou", "pq", "pq_t", "mpq", "fruit_f1"]


def main(out: Path, steps: int = 400, voxels: int = 12_000, rows: int = 24, unseen: int = 4) -> None:
    """Runs are kept in OUT, and carry on from there."""
    truths = [simulate(Visit(RowPlan(trees=3), seed=840_000 + n, spacing_m=0.007)).truth for n in range(unseen + rows)]
    scenes, figures = [prepare_scene(truth) for truth in truths[unseen:]], {}
    for parts, seed in RUNS:
        name = f"{parts or 'none'} {seed}"
        recipe = Recipe(steps=steps, voxels=voxels, batches=1, seed=seed)
        recipe = replace(recipe, hfe="hfe" in parts, cdag="cdag" in parts, hcl="hcl" in parts)
        model, tally = load_model(train(scenes, recipe, out / name, torch.device("cpu"))), Tally()
        for truth in truths[:unseen]:
            tally.add(truth, segment_scan(truth.scan, model))
        figures[name] = tally.summary()
        print(pd.DataFrame(figures).T[MEASURES].to_string(float_format="{:.3g}".format), flush=True)


if __name__ == "__main__":
    typer.run(main)
