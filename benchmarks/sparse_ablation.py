"""DFSNet's tables 3 and 4 at small scale, and HAE-Net on the same sparse maps. Every run sees the same batches."""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
import typer
from torch import Tensor, nn

from engine.dfsnet.aggregation import encode_positions
from engine.dfsnet.architecture import CLASSES
from engine.dfsnet.losses import losses
from engine.dfsnet.network import Output
from engine.dfsnet.pyramid import build_pyramid
from engine.dfsnet.weights import load_sparse_model
from engine.haenet.layers import use_backend
from engine.haenet.levels import Level
from engine.haenet.network import PRESETS, HaeNet
from engine.names import Part, Preset, Sampling
from engine.sparse.backends import load_backend
from engine.sparse.grid import Grid
from engine.sparse.voxels import voxelise
from engine.training.batches import FIRST_SEED, Batches
from engine.training.dfsnet import SparseRecipe, train_dfsnet
from engine.training.loop import Course, run_course
from engine.training.map_metrics import MapTally
from engine.training.patches import Patch, draw_patches, simulated_map
from engine.training.train import Recipe, make_optimisers

CPU = torch.device("cpu")
VARIANTS: dict[str, dict[str, Any]] = {
    "3 layers, FPS and k-NN": {},
    "2 layers": {"layers": 2},
    "1 layer": {"layers": 1},
    "random sampling and k-NN": {"sampling": Sampling.RANDOM},
    "FPS alone": {"grouping": False},
    "SOAP": {"soap": True, "learning_rate": 0.006},
}
SHRINK = 10  # HAE-Net's 1 cm voxels would have no neighbours, so it gets the map at a tenth of its size.

Scenes = list[list[Patch]]
Labeller = Callable[[Patch], Tensor]


def trained_dfsnet(scenes: Scenes, recipe: SparseRecipe, folder: Path) -> Labeller:
    network = load_sparse_model(train_dfsnet(scenes, recipe, folder, CPU), "cpu").network
    sizes = network.architecture
    return lambda x: network(torch.from_numpy(x.height_m), build_pyramid(x.xyz_m, x.height_m, sizes)).logits


def trained_haenet(scenes: Scenes, recipe: SparseRecipe, folder: Path) -> Labeller:
    """With its own optimiser, and height in place of colour. It learns the classes alone, and no votes."""
    torch.manual_seed(recipe.seed)
    network: Any = HaeNet(PRESETS[Preset.FAST])
    network.decoders[0].head = nn.Linear(network.architecture.decoder[0], len(Part))
    use_backend(network, load_backend("numba", CPU))

    def logits(patch: Patch) -> Tensor:
        voxels = voxelise(torch.from_numpy(patch.xyz_m / SHRINK), None)
        height_m = torch.from_numpy(patch.height_m)[voxels.a_point, None]
        voxels.features[:, 4:] = encode_positions(height_m * torch.tensor([1, 0.3, 0.1]), 6, 7)
        some = torch.arange(len(voxels.keys)) % 100 == 0
        output = network(voxels.features, Level(Grid(voxels.keys), voxels.keys[:0]), some)
        return torch.index_select(output.logits[:, list(CLASSES)], 0, voxels.of_point)

    def terms(step: int, patch: Patch) -> dict[str, Tensor]:
        found, none = logits(patch), torch.zeros(len(patch.label), 2)
        return losses(
            Output(found, [found], none, none[:, 0], none[:, 0]), torch.from_numpy(patch.label), none * torch.nan
        )

    own = Recipe(steps=recipe.steps, batches=1)
    batches = Batches(scenes, recipe.points, recipe.seed, 0, draw_patches, simulated_map, 1)
    course = Course(own, network, make_optimisers(network, own), batches, terms, lambda: None)
    run_course(course, folder, CPU, lambda step, terms: None)
    network.eval()
    return logits


def compare(scenes: Scenes, unseen: Scenes, recipe: SparseRecipe) -> None:
    runs = {name: (trained_dfsnet, replace(recipe, **changes)) for name, changes in VARIANTS.items()}
    for name, (train, own) in ({"HAE-Net": (trained_haenet, recipe)} | runs).items():
        with TemporaryDirectory() as folder:
            start, label = time.process_time(), train(scenes, own, Path(folder))
        trained, tally, parts = time.process_time(), MapTally(), np.array(CLASSES)
        with torch.inference_mode():
            for number, scene in enumerate(unseen):
                patch = scene[number % len(scene)]
                tally.add_points(parts[patch.label], parts[label(patch).argmax(dim=1)])
        per_point_us = 1e6 * (time.process_time() - trained) / tally.confusion.sum()
        figures = {key: tally.summary()[key] for key in ("accuracy", "miou")}
        print(
            name, json.dumps(figures | {"training_s": round(trained - start), "us_per_point": round(per_point_us, 1)})
        )


def main(steps: int = 120, points: int = 2560, scenes: int = 16, unseen: int = 8) -> None:
    known = [simulated_map(FIRST_SEED + number) for number in range(scenes)]
    compare(
        known,
        [simulated_map(FIRST_SEED + scenes + number) for number in range(unseen)],
        SparseRecipe(steps=steps, points=points),
    )


if __name__ == "__main__":
    typer.run(main)
