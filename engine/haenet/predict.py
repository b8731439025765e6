"""Run the network over a scan, tile by tile. Votes are clustered later, all together, so no seam splits a fruit."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np
import torch

from engine.arrays import Bools, Bytes, Floats, Ints
from engine.haenet.levels import Level
from engine.haenet.weights import Model
from engine.names import Part
from engine.scan.cloud import Scan
from engine.scan.tiles import TILE_POINTS, Tile, split_into_tiles
from engine.sparse.grid import Grid
from engine.sparse.keys import corner_mask
from engine.sparse.voxels import voxelise
from engine.threads import network_threads

MOST_TILES_AT_ONCE = 4  # bounds memory; further cores work inside the tiles
SAMPLE_STEP = 7


@dataclass(frozen=True, eq=False)
class Votes:
    """M voxels that may be fruit or trunk."""

    xyz_m: Floats  # (M, 3)
    centre_m: Floats  # (M, 3), of its fruit, or on its trunk's axis
    tree_m: Floats  # (M, 2), where its tree stands
    part: Ints  # (M,)
    chance: Floats  # (M,), that the part is right


@dataclass(frozen=True, eq=False)
class Prediction:
    part: Ints  # (N,), for each point
    vote: Ints  # (N,), the row of each point's vote; -1 for none
    votes: Votes
    sample: Ints  # (S,), points that are spread evenly over the surfaces
    density: Ints  # (S,), occupied voxels in the 4 cm cube round each of those


def predict(
    scan: Scan, model: Model, report: Callable[[float], None] = lambda share: None, tile_points: int = TILE_POINTS
) -> Prediction:
    tiles = split_into_tiles(scan.xyz_m, tile_points)

    def run(tile: Tile) -> Prediction:
        rgb = None if scan.rgb is None else scan.rgb.take(tile.rows, axis=0)
        return predict_tile(scan.xyz_m.take(tile.rows, axis=0), rgb, tile.core, model)

    part, vote = np.empty(len(scan.xyz_m), np.uint8), np.empty(len(scan.xyz_m), np.int32)
    votes: list[Votes] = []
    samples, densities, cast = [], [], 0
    with network_threads(min(len(tiles), MOST_TILES_AT_ONCE)) as pool:
        for tile, found in zip(tiles, pool.map(run, tiles), strict=True):
            rows = tile.rows[tile.core]
            part[rows], vote[rows] = found.part, np.where(found.vote < 0, -1, found.vote + cast)
            votes.append(found.votes)
            samples.append(tile.rows[found.sample])
            densities.append(found.density)
            cast += len(found.votes.part)
            report(len(votes) / len(tiles))
    joined = Votes(*(np.concatenate([getattr(some, field.name) for some in votes]) for field in fields(Votes)))
    return Prediction(part, vote, joined, np.concatenate(samples), np.concatenate(densities))


@torch.inference_mode()
def predict_tile(xyz_m: Floats, rgb: Bytes | None, core: Bools, model: Model) -> Prediction:
    """The prediction for a tile's core points. Its sample counts rows of the whole tile."""
    voxels = voxelise(xyz_m, rgb)
    keys = torch.from_numpy(voxels.keys).to(model.device)
    output = model.network(torch.from_numpy(voxels.features).to(model.device), Level(Grid(keys), keys[:0]))
    part = output.logits.cpu().numpy().argmax(axis=1).astype(np.uint8)

    voters = output.voters.cpu().numpy()
    part[voters] = output.voter_logits.cpu().numpy().argmax(axis=1)
    own = core[voxels.a_point[voters]] & np.isin(part[voters], (Part.FRUIT, Part.TRUNK))
    chance = output.voter_logits.softmax(dim=1).amax(dim=1)
    to_centre_m, to_tree_m, chances = (x.cpu().numpy()[own] for x in (output.to_instance_m, output.to_tree_m, chance))
    voters = voters[own]
    at_m = voxels.xyz_m[voters]
    votes = Votes(at_m, at_m + to_centre_m, (at_m + to_tree_m)[:, :2], part[voters], chances)
    vote = np.full(len(part), -1, np.int32)
    vote[voters] = np.arange(len(voters))

    sampled = np.arange(0, len(part), SAMPLE_STEP)
    sampled = sampled[core[voxels.a_point[sampled]]]
    cubes = voxels.keys & corner_mask(4)
    ordered, wanted = np.sort(cubes), cubes[sampled]
    density = np.searchsorted(ordered, wanted, "right") - np.searchsorted(ordered, wanted)
    of_core = voxels.of_point[core]
    return Prediction(part[of_core], vote[of_core], votes, voxels.a_point[sampled], density)
