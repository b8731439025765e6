"""DFSNet, which labels sparse maps."""

from pathlib import Path
from typing import Any

from cli.console import training_log
from cli.networks.asked import COURSE, READING, Asked
from engine.names import ScanNetwork

SHAPE = ("preset", "layers", "sampling")
TAKES = {*READING, *COURSE, *SHAPE, "soap", "workers", "from_scratch", "model"}
TUNING: dict[str, Any] = {"steps": 400, "learning_rate": 0.0002}
SOAP_RATE = 0.006
GPU_WORKERS = 4


def train(asked: Asked, out: Path) -> Path:
    from engine.haenet.model import choose_device
    from engine.orchard.networks import weights_named
    from engine.training.dfsnet import SparseRecipe, train_dfsnet
    from engine.training.patches import prepare_map

    device, start = choose_device(asked.device), asked.weights
    if asked.scans and SparseRecipe(**asked.settings(*SHAPE)) == SparseRecipe() and "from_scratch" not in asked.options:
        start = start or Path(ScanNetwork.DFSNET)
    given = asked.settings(*SHAPE, "soap", "steps", "batches", "learning_rate", "seed")
    given["points"] = asked.options.get("voxels", SparseRecipe.points)
    usual = TUNING if start else {"learning_rate": SOAP_RATE} if given.get("soap") else {}
    recipe, start = SparseRecipe(**usual | given), start and weights_named(start)
    workers = asked.options.get("workers", GPU_WORKERS * (device.type == "cuda"))
    scenes = [prepare_map(truth) for truth in asked.labelled("train")]
    with training_log(recipe.steps) as log:
        return train_dfsnet(
            scenes, recipe, out, device, workers=workers, start_from=start, command=asked.command, report=log
        )


def evaluate(asked: Asked) -> dict[str, Any]:
    from engine.dfsnet.weights import load_sparse_model
    from engine.orchard.inventory import take_inventory
    from engine.orchard.networks import weights_named
    from engine.training.map_metrics import MapTally

    model, tally = load_sparse_model(asked.weights and weights_named(asked.weights), asked.device), MapTally()
    for truth in asked.labelled("val"):
        tally.add(truth, take_inventory(truth.scan, model))
    return {"model": model.version, **tally.summary()}
