"""HAE-Net, which labels dense scans."""

from pathlib import Path
from typing import Any

from cli.console import training_log
from cli.networks import dfsnet
from cli.networks.asked import COURSE, READING, Asked
from engine.names import Preset, ScanNetwork

RECIPE = ("preset", "steps", "voxels", "batches", "learning_rate", "muon", "hfe", "cdag", "hcl", "seed")
TAKES = {*READING, *COURSE, *RECIPE, "workers", "from_scratch", "model"}
TUNING: dict[str, Any] = {
    "steps": 400,
    "learning_rate": 0.0005,
}  # gentle, so that a few scans do not undo what the weights know
ON_GPU: dict[str, Any] = {"voxels": 400_000}
MOST_WORKERS = 24


def train(asked: Asked, out: Path) -> Path:
    import torch

    from engine.haenet.model import choose_device
    from engine.haenet.weights import SHIPPED
    from engine.training import train as training
    from engine.training.crops import prepare_scene

    device, given, start = choose_device(asked.device), asked.settings(*RECIPE), asked.weights
    on_gpu, wanted = device.type == "cuda", training.Recipe(**given)
    as_shipped = wanted.preset == Preset.FAST and wanted.hfe and wanted.cdag
    if asked.scans and as_shipped and "from_scratch" not in asked.options:
        start = start or SHIPPED
    recipe = training.Recipe(**(TUNING if start else {}) | (ON_GPU if on_gpu else {}) | given)
    workers = asked.options.get("workers", on_gpu * min(torch.get_num_threads() - 1, MOST_WORKERS))
    scenes = [prepare_scene(truth) for truth in asked.labelled("train")]
    with training_log(recipe.steps) as log:
        return training.train(
            scenes, recipe, out, device, workers=workers, start_from=start, command=asked.command, report=log
        )


def evaluate(asked: Asked) -> dict[str, Any]:
    from engine.haenet.weights import load_model
    from engine.orchard.networks import network_of, weights_named
    from engine.orchard.segment import segment_scan
    from engine.training.metrics import Tally

    weights = asked.weights and weights_named(asked.weights)
    if weights and network_of(weights) is ScanNetwork.DFSNET:
        return dfsnet.evaluate(asked)
    model, tally = load_model(weights, asked.device), Tally()
    for truth in asked.labelled("val"):
        tally.add(truth, segment_scan(truth.scan, model))
    return {"model": model.version, **tally.summary()}
