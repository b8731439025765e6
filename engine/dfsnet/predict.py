"""Run DFSNet over a scan, tile by tile, and give every point a label."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from engine.arrays import Bools, Floats, Ints
from engine.dfsnet import kernels
from engine.dfsnet.architecture import CLASSES
from engine.dfsnet.floor import choose_points
from engine.dfsnet.pyramid import build_pyramid
from engine.dfsnet.weights import SparseModel
from engine.names import Part
from engine.scan.tiles import Tile, split_into_tiles
from engine.threads import network_threads

TILE_POINTS, WIDE_TILE_POINTS = 500_000, 30_000  # the second for the paper's 2,160 channels
MARGIN_M = 1.5
MOST_TILES_AT_ONCE = 4


class Ballot(NamedTuple):
    """What S points say of the trees."""

    tree_m: Floats  # (S, 2), where each one's tree stands
    error_m: Floats  # (S,), that the network expects of that
    trunk_chance: Floats  # (S,)
    height_m: Floats  # (S,), above the first guess at the ground

    def only(self, rows: Ints | Bools) -> "Ballot":
        return Ballot(*(column[rows] for column in self))


@dataclass(frozen=True, eq=False)
class SparsePrediction:
    """For N points, of which the network saw S."""

    part: Ints  # (N,)
    tree_m: Floats  # (N, 2)
    sample: Ints  # (S,), rows of the scan
    ballot: Ballot


def predict(
    xyz_m: Floats, model: SparseModel, report: Callable[[float], None], tile_points: int | None = None
) -> SparsePrediction:
    usual_points = TILE_POINTS if model.network.architecture.learned else WIDE_TILE_POINTS
    tiles = split_into_tiles(xyz_m, tile_points or usual_points, MARGIN_M)
    part, tree_m, pieces = np.empty(len(xyz_m), np.uint8), np.empty((len(xyz_m), 2), np.float32), []
    with network_threads(min(len(tiles), MOST_TILES_AT_ONCE)) as pool:
        for tile, piece in zip(tiles, pool.map(partial(_predict, xyz_m, model), tiles), strict=True):
            part[tile.rows[tile.core]], tree_m[tile.rows[tile.core]] = piece.part, piece.tree_m
            pieces.append((piece.sample, *piece.ballot))
            report(len(pieces) / len(tiles))
    sample, *ballot = map(np.concatenate, zip(*pieces, strict=True))
    return SparsePrediction(part, tree_m, sample, Ballot(*ballot))


@torch.inference_mode()
def _predict(xyz_m: Floats, model: SparseModel, tile: Tile) -> SparsePrediction:
    xyz_m = xyz_m[tile.rows]
    seen, height_m = choose_points(xyz_m)
    levels = [level.to(model.device) for level in build_pyramid(xyz_m[seen], model.network.architecture)]
    output = model.network(torch.from_numpy(height_m).to(model.device), levels)
    chances = output.logits.T.softmax(dim=0).cpu().numpy()
    part = np.array(CLASSES, np.uint8)[chances.argmax(axis=0)]
    tree_m = xyz_m[seen, :2] + output.to_tree_m.cpu().numpy()
    source, own = nearest_seen(xyz_m, seen)[tile.core], tile.core[seen]
    ballot = Ballot(tree_m, output.doubt.exp().cpu().numpy(), chances[CLASSES.index(Part.TRUNK)], height_m)
    return SparsePrediction(part[source], tree_m[source], tile.rows[seen[own]], ballot.only(own))


def nearest_seen(xyz_m: Floats, seen: Ints) -> Ints:
    """For each point, the nearest of the `seen` rows, as a place in `seen`."""
    source = np.full(len(xyz_m), -1)
    source[seen] = np.arange(len(seen))
    rest = source < 0
    source[rest] = kernels.nearest(*kernels.build_tree(xyz_m[seen]), xyz_m[rest], 1)[:, 0]
    return source
