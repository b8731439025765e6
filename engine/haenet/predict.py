"""Run the network over a scan, tile by tile. Votes are clustered later, all together, so no seam splits a fruit."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, fields
from functools import partial
from operator import length_hint
from threading import Lock

import numpy as np
import torch

from engine.arrays import Floats, Ints
from engine.errors import PomariumError
from engine.haenet.model import Model
from engine.names import Part
from engine.scan.cloud import Scan
from engine.scan.tiles import Tile, halve
from engine.sparse.keys import corner_mask
from engine.sparse.voxels import voxelise
from engine.threads import network_threads

MOST_TILES_AT_ONCE = 2  # keeps a row under 3 GB; further cores work inside the tiles
SAMPLE_STEP = 7

# One tile is on the GPU at a time, which bounds its memory, while other threads get the next ones ready.
_gpu = Lock()


@dataclass(frozen=True, eq=False)
class Votes:
    """M voxels that may be fruit or trunk."""

    xyz_m: Floats  # (M, 3)
    centre_m: Floats  # (M, 3), of its fruit, or on its trunk's axis
    tree_m: Floats  # (M, 2), where its tree stands
    part: Ints  # (M,)
    chance: Floats  # (M,), that the part is right

    def only(self, rows: Ints) -> "Votes":
        return Votes(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def joined(cls, groups: list["Votes"]) -> "Votes":
        return cls(*(np.concatenate([getattr(group, field.name) for group in groups]) for field in fields(cls)))


@dataclass(frozen=True, eq=False)
class Prediction:
    """For N points: a tile's core, or a whole scan."""

    part: Ints  # (N,)
    vote: Ints  # (N,), the row of each point's vote; -1 for none
    votes: Votes
    sample: Ints  # (S,), rows of the scan that are spread evenly over the surfaces
    density: Ints  # (S,), occupied voxels in the 4 cm cube round each of those


def predict_tiles(scan: Scan, tiles: Iterable[Tile], model: Model) -> Iterator[tuple[Ints, Prediction]]:
    """Each tile's core rows and their prediction. Each starts once it is given, while the caller goes on."""
    with network_threads(min(length_hint(tiles, MOST_TILES_AT_ONCE), MOST_TILES_AT_ONCE)) as pool:
        for pieces in pool.map(partial(_predict_fitting, scan, model), tiles):
            yield from pieces


def join(pieces: list[tuple[Ints, Prediction]]) -> Prediction:
    """The whole scan's prediction, from those of all its tiles."""
    points = sum(len(rows) for rows, _ in pieces)
    part, vote, cast = np.empty(points, np.uint8), np.empty(points, np.int32), 0
    for rows, piece in pieces:
        part[rows], vote[rows] = piece.part, np.where(piece.vote < 0, -1, piece.vote + cast)
        cast += len(piece.votes.part)
    votes = Votes.joined([piece.votes for _, piece in pieces])
    sample, density = (np.concatenate([getattr(p, name) for _, p in pieces]) for name in ("sample", "density"))
    return Prediction(part, vote, votes, sample, density)


def _predict_fitting(scan: Scan, model: Model, tile: Tile) -> list[tuple[Ints, Prediction]]:
    """The tile whole or, if the GPU's memory is too small, in halves."""
    with suppress(torch.OutOfMemoryError):  # Leaving this block drops the traceback, and the tensors that it holds.
        return [(tile.rows[tile.core], _predict(scan, model, tile))]
    halves = halve(scan.xyz_m, tile)
    if len(halves) < 2:
        raise PomariumError("The GPU has no room for even the smallest tile. Free its memory, or use --device cpu.")
    return [piece for half in halves for piece in _predict_fitting(scan, model, half)]


@torch.inference_mode()
def _predict(scan: Scan, model: Model, tile: Tile) -> Prediction:
    xyz_m, core = torch.from_numpy(scan.xyz_m.take(tile.rows, axis=0)), torch.from_numpy(tile.core)
    rgb = None if scan.rgb is None else torch.from_numpy(scan.rgb.take(tile.rows, axis=0))
    with _gpu if model.device.type == "cuda" else nullcontext():
        core = core.to(model.device)
        voxels = voxelise(xyz_m.to(model.device), None if rgb is None else rgb.to(model.device))
        output, in_core = model.run(voxels), core[voxels.a_point]
        part = output.logits.max(dim=1).indices.byte()
        chance, voted_part = output.voter_logits.softmax(dim=1).max(dim=1)
        part[output.voters] = voted_part.byte()

        own = in_core[output.voters] & ((voted_part == Part.FRUIT) | (voted_part == Part.TRUNK))
        voters = output.voters[own]
        at_m = voxels.xyz_m[voters]
        votes = (
            at_m,
            at_m + output.to_instance_m[own],
            (at_m + output.to_tree_m[own])[:, :2],
            part[voters],
            chance[own],
        )
        vote = torch.full_like(part, -1, dtype=torch.int32)
        vote[voters] = torch.arange(len(voters), dtype=torch.int32, device=model.device)

        _, cube, crowd = torch.unique(voxels.keys & corner_mask(4), return_inverse=True, return_counts=True)
        sampled = torch.nonzero(in_core)[::SAMPLE_STEP, 0]
        of_core = voxels.of_point[core]
        found = (part[of_core], vote[of_core], voxels.a_point[sampled], crowd[cube[sampled]])
        parts, vote_rows, sample, density = (tensor.cpu().numpy() for tensor in found)
        return Prediction(parts, vote_rows, Votes(*(x.cpu().numpy() for x in votes)), tile.rows[sample], density)
