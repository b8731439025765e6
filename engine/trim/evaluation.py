"""Score the segmenter on unseen simulated pictures, or on a user's masks."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from engine.simulate.photos.layers import render_tree
from engine.simulate.photos.scenes import Library
from engine.trim.drawing import mask_at
from engine.trim.examples import simulated
from engine.trim.finding import tree_in
from engine.trim.masks import read_masked
from engine.trim.metrics import Tally
from engine.trim.network import Segmenter

UNSEEN_SEED = 2**40  # far from any that training is given
WIDTH = 544  # as of a phone held upright
# Each group's range of leaf area index, and whether it is of cubes. The densities are the paper's.
GROUPS = {
    "dormant": (0, 0, False),
    "dormant cubes": (0, 0, True),
    "low density": (1, 2.5, False),
    "medium density": (2.6, 4, False),
    "high density": (4.1, 5, False),
}


def on_simulated(network: Segmenter, count: int, report: Callable[[float], None]) -> dict[str, dict[str, float]]:
    """`count` pictures in each group. Their trees, neighbours and backdrops are all new."""
    library, figures = Library.render(24, UNSEEN_SEED), {}
    for done, (name, (least, most, cube)) in enumerate(GROUPS.items()):
        tally = Tally()
        for number in range(count):
            rng = np.random.default_rng([UNSEEN_SEED + 1, number])
            example = simulated(rng, library, render_tree(rng, rng.uniform(least, most)), WIDTH, cube)
            found, limb = tree_in(network, example.picture), example.truth[..., 0].astype(int)
            tally.add(found.chance > 0.5 if found else None, limb > 0)
            tally.add_instances(found, limb)
            report((done + (number + 1) / count) / len(GROUPS))
        figures[name] = tally.summary()
    return figures


def on_masks(network: Segmenter, paths: list[Path], report: Callable[[float], None]) -> dict[str, float]:
    """Of the mask that `pomarium prune` would write, at each picture's own size."""
    tally = Tally()
    for done, path in enumerate(paths, 1):
        source, mask = read_masked(path)
        found = tree_in(network, source.detail)
        tally.add(mask_at(found.chance, source.size) > 0 if found else None, mask > 0)
        report(done / len(paths))
    return tally.summary()
