"""The work on each tile of a dense scan: the network, and rough centres for its fruit."""

from collections.abc import Callable, Iterable
from operator import length_hint

import numpy as np

from engine.arrays import Arrays, Bools, Bytes, Floats
from engine.haenet.model import Model
from engine.haenet.predict import predict_tile
from engine.haenet.prediction import Prediction, join
from engine.orchard.fruit import seed_fruit
from engine.scan.cloud import Scan
from engine.scan.tiles import Tile, tile_name
from engine.tilework.remote import Method
from engine.tilework.runner import HERE, Runner

LOOK = Method("engine.haenet.weights:load_model", f"{__name__}:look_at_tile")
MOST_TILES_AT_ONCE = 2  # keeps a row under 3 GB; further cores work inside the tiles


def look_at_tile(model: Model, xyz_m: Floats, core: Bools, rgb: Bytes | None = None) -> Arrays:
    prediction = predict_tile(model, xyz_m, rgb, core)
    return prediction.arrays() | {"seeds_m": seed_fruit(prediction.votes)}


def look_at_tiles(
    scan: Scan,
    tiles: Iterable[Tile],
    model: Model,
    report: Callable[[float], None] = lambda share: None,
    runner: Runner = HERE,
) -> tuple[Prediction, Floats]:
    """The scan's prediction, and the seeds of its fruit. Each tile starts once it is given."""

    def look(tile: Tile) -> tuple[Tile, Arrays]:
        points = tile.points(scan)
        is_alone = len(tile.rows) == len(scan.xyz_m)
        name = tile_name(points) if runner.folder and not is_alone else None
        return tile, runner.run(LOOK, model, name, lambda: points)

    pieces, seeds_m, done = [], [], 0
    with runner.threads(min(length_hint(tiles, MOST_TILES_AT_ONCE), MOST_TILES_AT_ONCE)) as pool:
        for tile, seen in pool.map(look, tiles):
            pieces.append((tile.rows[tile.core], Prediction.from_arrays(seen)))
            seeds_m.append(seen["seeds_m"])
            report((done := done + len(seen["part"])) / len(scan.xyz_m))
    return join(pieces), np.vstack(seeds_m)
