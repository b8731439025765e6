"""pomarium train and pomarium evaluate, for DFSNet"""

import json
from pathlib import Path
from typing import Any

from cli.console import out as console
from cli.console import progress_bar, training_log
from engine.names import Scale, Up

GPU_WORKERS = 4
TUNING: dict[str, Any] = {"steps": 400, "learning_rate": 0.0002}


def train_on_maps(
    scans: list[Path],
    settings: dict[str, Any],
    out: Path,
    device: str | None,
    workers: int | None,
    start_from: Path | None,
    command: str,
    units: Scale | None,
    up: Up | None,
) -> None:
    from engine.haenet.model import choose_device
    from engine.orchard.networks import weights_named
    from engine.scan.labelled import find_labelled, load_labelled
    from engine.training.dfsnet import SparseRecipe, train_dfsnet
    from engine.training.patches import prepare_map

    start_from, given = start_from and weights_named(start_from), {k: x for k, x in settings.items() if x is not None}
    recipe = SparseRecipe(**(TUNING | given if start_from else given))
    chosen, paths, scenes = choose_device(device), find_labelled(scans), []
    workers = GPU_WORKERS * (chosen.type == "cuda") if workers is None else workers
    with progress_bar("Reading") as report:
        for path in paths:
            scenes.append(prepare_map(load_labelled(path, units, up)))
            report(len(scenes) / len(paths))
    with training_log(recipe.steps) as log:
        weights = train_dfsnet(
            scenes, recipe, out, chosen, workers=workers, start_from=start_from, command=command, report=log
        )
    console.print(f"Weights are in {weights}")


def evaluate_on_maps(
    scans: list[Path], weights: Path | None, device: str | None, units: Scale | None, up: Up | None
) -> None:
    from engine.dfsnet.weights import load_sparse_model
    from engine.orchard.inventory import take_inventory
    from engine.scan.labelled import find_labelled, load_labelled
    from engine.training.map_metrics import MapTally

    model, paths, tally = load_sparse_model(weights, device), find_labelled(scans, "val"), MapTally()
    with progress_bar("Evaluating") as report:
        for done, path in enumerate(paths, 1):
            truth = load_labelled(path, units, up)
            tally.add(truth, take_inventory(truth.scan, model))
            report(done / len(paths))
    console.print(json.dumps({"model": model.version, **tally.summary()}, indent=2))
