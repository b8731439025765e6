"""Run the network on a tile. Votes are clustered later, all together, so no seam splits a fruit."""

from contextlib import nullcontext, suppress
from threading import Lock

import numpy as np
import torch
from torch import Tensor

from engine.arrays import Bools, Bytes, Floats
from engine.errors import PomariumError
from engine.haenet.model import Model
from engine.haenet.network import Output
from engine.haenet.open_ground import open_ground
from engine.haenet.prediction import SAMPLE_STEP, Prediction, Votes, join
from engine.names import Part
from engine.scan.spacing import rough_voxels
from engine.scan.tiles import Tile, halve
from engine.sparse.keys import corner_mask
from engine.sparse.voxels import Voxels, voxelise

MOST_VOXELS = 680_000  # The network needs about 1.8 kB for each.
MOST_WITH_GROUND = 850_000  # A tile with more is halved untried.
LEAST_SWATCH_VOXELS, LEAST_CONFIRMED = 100, 0.6

# One tile is on the GPU at a time, which bounds its memory, while other threads get the next ones ready.
_gpu = Lock()


class _CrowdedError(Exception):
    """The tile has too many voxels."""


def predict_tile(model: Model, xyz_m: Floats, rgb: Bytes | None, core: Bools) -> Prediction:
    """For the points of its core: all at once or, where memory would not allow that, in halves."""
    with suppress(torch.OutOfMemoryError, _CrowdedError):  # Leaving this drops the tensors that a traceback holds.
        if len(xyz_m) < MOST_WITH_GROUND or rough_voxels(xyz_m) < MOST_WITH_GROUND:
            return _predict(model, xyz_m, rgb, core, MOST_VOXELS)
    halves = halve(xyz_m, Tile(np.arange(len(xyz_m)), core))
    if len(halves) < 2:
        with suppress(torch.OutOfMemoryError):
            return _predict(model, xyz_m, rgb, core, len(xyz_m))
        raise PomariumError("The GPU has no room for even the smallest tile. Free its memory, or use --device cpu.")
    in_core, pieces = np.cumsum(core) - 1, []
    for half in halves:
        piece = predict_tile(model, xyz_m[half.rows], None if rgb is None else rgb[half.rows], half.core)
        pieces.append((in_core[half.rows[half.core]], piece))
    return join(pieces)


@torch.inference_mode()
def _predict(model: Model, xyz_m: Floats, rgb: Bytes | None, is_core: Bools, most_voxels: int) -> Prediction:
    with _gpu if model.device.type == "cuda" else nullcontext():
        core = torch.tensor(is_core, device=model.device)
        colour = None if rgb is None else torch.tensor(rgb, device=model.device)
        voxels = voxelise(torch.tensor(xyz_m, device=model.device), colour)
        part, voters, output = _label(model, voxels, most_voxels)
        chance, voted_part = output.voter_logits.softmax(dim=1).max(dim=1)
        part[voters] = voted_part.byte()

        in_core = core[voxels.a_point]
        own = in_core[voters] & ((voted_part == Part.FRUIT) | (voted_part == Part.TRUNK))
        voters = voters[own]
        at_m = voxels.xyz_m[voters]
        centre_m, tree_m = at_m + output.to_instance_m[own], (at_m + output.to_tree_m[own])[:, :2]
        votes = Votes(*(x.cpu().numpy() for x in (at_m, centre_m, tree_m, part[voters], chance[own])))
        vote = torch.full_like(part, -1, dtype=torch.int32)
        vote[voters] = torch.arange(len(voters), dtype=torch.int32, device=model.device)

        _, cube, crowd = torch.unique(voxels.keys & corner_mask(4), return_inverse=True, return_counts=True)
        sampled, of_core = torch.nonzero(in_core)[::SAMPLE_STEP, 0], voxels.of_point[core]
        sample = core.cumsum(0, dtype=torch.int32)[voxels.a_point[sampled]] - 1
        found = (part[of_core], vote[of_core], sample, crowd[cube[sampled]].byte())
        parts, vote_rows, sample_rows, density = (tensor.cpu().numpy() for tensor in found)
        return Prediction(parts, vote_rows, votes, sample_rows, density)


def _label(model: Model, voxels: Voxels, most_voxels: int) -> tuple[Tensor, Tensor, Output]:
    """Each voxel's part, the rows of those that vote, and the network's output for them."""
    spared, swatches = open_ground(voxels)
    if swatches.sum() >= LEAST_SWATCH_VOXELS:
        labelled = _label_all_but(spared, model, voxels, most_voxels)
        if (labelled[0][swatches] == Part.GROUND).float().mean() >= LEAST_CONFIRMED:
            return labelled
    return _label_all_but(torch.zeros_like(spared), model, voxels, most_voxels)


def _label_all_but(spared: Tensor, model: Model, voxels: Voxels, most_voxels: int) -> tuple[Tensor, Tensor, Output]:
    seen = torch.nonzero(~spared)[:, 0]
    if len(seen) > most_voxels:
        raise _CrowdedError
    output = model.run(voxels.keys[seen], voxels.features.index_select(0, seen))
    part = torch.full_like(spared, Part.GROUND, dtype=torch.uint8)
    part[seen] = output.logits.max(dim=1).indices.byte()
    return part, seen[output.voters], output
