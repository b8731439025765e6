"""Run DFSNet over a scan, tile by tile, and give every point a label."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from engine.arrays import Arrays, Bools, Floats, Ints
from engine.dfsnet import kernels
from engine.dfsnet.architecture import CLASSES
from engine.dfsnet.bearing import Bearing, bearing_of
from engine.dfsnet.floor import choose_points
from engine.dfsnet.pyramid import build_pyramid
from engine.dfsnet.weights import SparseModel
from engine.names import Part
from engine.scan.cloud import Scan
from engine.scan.tiles import Tile, split_into_tiles, tile_name
from engine.tilework.remote import Method
from engine.tilework.runner import HERE, Runner

LOOK = Method("engine.dfsnet.weights:load_sparse_model", f"{__name__}:look_at_tile")
TILE_POINTS, WIDE_TILE_POINTS = 500_000, 30_000  # the second for the paper's 2,160 channels
MARGIN_M = 1.5
MOST_TILES_AT_ONCE = 4
MIRRORS = np.array([[1, 1, 1], [-1, -1, 1], [-1, 1, 1], [1, -1, 1]], np.float32)
MIRRORED_POINTS = 4_000_000  # A small map is shown in as many mirrors as make up this many points.


class Ballot(NamedTuple):
    """What S points say of the trees."""

    tree_m: Floats  # (S, 2), where each one's tree stands
    error_m: Floats  # (S,), that the network expects of that
    aim: Floats  # (S,), the chance that the point is on a tree and its vote is right
    trunk_chance: Floats  # (S,)
    height_m: Floats  # (S,), above the first guess at the ground

    def only(self, rows: Ints | Bools) -> "Ballot":
        return Ballot(*(column[rows] for column in self))


@dataclass(frozen=True, eq=False)
class SparsePrediction:
    """For N points, of which the network saw S. Votes are in the map's own `bearing`."""

    bearing: Bearing
    part: Ints  # (N,)
    tree_m: Floats  # (N, 2)
    sample: Ints  # (S,), rows of the scan
    ballot: Ballot


def predict(
    xyz_m: Floats,
    model: SparseModel,
    report: Callable[[float], None],
    tile_points: int | None = None,
    runner: Runner = HERE,
) -> SparsePrediction:
    learned, bearing = model.network.architecture.learned, bearing_of(xyz_m)
    turned, mirrors = Scan(bearing.into(xyz_m), None), MIRRORS[: max(learned * MIRRORED_POINTS // len(xyz_m), 1)]
    tiles = split_into_tiles(turned.xyz_m, tile_points or (TILE_POINTS if learned else WIDE_TILE_POINTS), MARGIN_M)

    def look(tile: Tile) -> Arrays:
        points = tile.points(turned) | {"mirrors": mirrors}
        return runner.run(LOOK, model, tile_name(points) if len(tiles) > 1 else None, lambda: points)

    part, tree_m, pieces = np.empty(len(xyz_m), np.uint8), np.empty((len(xyz_m), 2), np.float32), []
    with runner.threads(min(len(tiles), MOST_TILES_AT_ONCE)) as pool:
        for tile, seen in zip(tiles, pool.map(look, tiles), strict=True):
            rows = tile.rows[tile.core]
            part[rows], tree_m[rows] = seen["part"], seen["each_tree_m"]
            pieces.append((tile.rows[seen["sample"]], *(seen[name] for name in Ballot._fields)))
            report(len(pieces) / len(tiles))
    sample, *ballot = map(np.concatenate, zip(*pieces, strict=True))
    return SparsePrediction(bearing, part, tree_m, sample, Ballot(*ballot))


def look_at_tile(model: SparseModel, xyz_m: Floats, core: Bools, mirrors: Floats) -> Arrays:
    bearing = bearing_of(xyz_m)  # Each block of a farm may have its own heading.
    seen, height_m = choose_points(xyz_m := bearing.into(xyz_m))
    views = [_view(xyz_m[seen], height_m, model, mirror) for mirror in mirrors]
    chances, to_tree_m, error_m, aim = (np.array(column) for column in zip(*views, strict=True))
    chances, to_tree_m = chances.mean(axis=0), (to_tree_m / error_m**2).sum(axis=0) / (error_m**-2).sum(axis=0)
    part, tree_m = np.array(CLASSES, np.uint8)[chances.argmax(axis=0)], bearing.back(xyz_m[seen, :2] + to_tree_m.T)
    source, own = nearest_seen(xyz_m, seen)[core], core[seen]
    ballot = Ballot(tree_m, error_m.mean(axis=0)[0], aim.mean(axis=0), chances[CLASSES.index(Part.TRUNK)], height_m)
    return {"part": part[source], "each_tree_m": tree_m[source], "sample": seen[own], **ballot.only(own)._asdict()}


@torch.inference_mode()
def _view(xyz_m: Floats, height_m: Floats, model: SparseModel, mirror: Floats) -> list[Floats]:
    """The chances, votes, errors and aim that the network gives a mirror image. Points are on the last axis."""
    order = slice(None, None, int(mirror[0]))  # Sampling then starts from the other end, too.
    height_m = height_m[order].copy()
    levels = build_pyramid(xyz_m[order] * mirror, height_m, model.network.architecture)
    output = model.network(torch.from_numpy(height_m).to(model.device), [level.to(model.device) for level in levels])
    to_tree_m = output.to_tree_m * output.to_tree_m.new_tensor(mirror[:2])
    columns = (output.logits.T.softmax(dim=0), to_tree_m.T, output.doubt[None].exp(), output.aim.sigmoid())
    return [column.cpu().numpy()[..., order] for column in columns]


def nearest_seen(xyz_m: Floats, seen: Ints) -> Ints:
    """For each point, the nearest of the `seen` rows, as a place in `seen`."""
    source = np.full(len(xyz_m), -1)
    source[seen] = np.arange(len(seen))
    rest = source < 0
    source[rest] = kernels.nearest(*kernels.build_tree(xyz_m[seen]), xyz_m[rest], 1)[:, 0]
    return source
