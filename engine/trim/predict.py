"""Run the segmenter on one picture."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from engine.arrays import Floats
from engine.trim.network import CELL, Segmenter
from engine.trim.picture import ACROSS, Picture

FAR_ASIDE = 0.1  # of the picture's height


@dataclass(frozen=True, eq=False)
class Maps:
    """For each of a picture's (H, W) pixels. Chances run from 0 to 1."""

    wood: Floats
    trunk: Floats  # given that it is wood
    leaf: Floats
    way: Floats  # (H, W, 2), across and down towards the branch's base; shorter than 1 where unsure
    radius_px: Floats


def predict(network: Segmenter, picture: Picture) -> Maps:
    """The mean of what it makes of the picture and of its mirror image.

    The network doubts wood far from the middle, so after a first look the middle is moved to the trunk.
    """
    height, width = picture.rgb.shape[:2]
    inputs = np.pad(picture.inputs(), ((0, -height % CELL), (0, -width % CELL), (0, 0)), "edge")
    first = _look(network, inputs, 1)
    columns = np.nonzero((first[0] > 0.5) & (first[1] > 0.5))[1]
    aside = (float(np.median(columns)) - width / 2) / height if len(columns) else 0.0
    inputs[..., 4] -= ACROSS * aside
    first = _look(network, inputs, 1) if abs(aside) > FAR_ASIDE else first
    wood, trunk, leaf, across, down, log_radius = (first + _look(network, inputs, -1))[:, :height, :width] / 2
    return Maps(wood, trunk, leaf, np.dstack([across, down]), np.exp(log_radius))


@torch.inference_mode()
def _look(network: Segmenter, inputs: Floats, side: int) -> Floats:
    """(6, H, W) in the order of `Maps`. A `side` of -1 looks in a mirror."""
    seen = inputs[:, ::side] * np.array([1, 1, 1, 1, side, 1], np.float32)
    output = network(torch.from_numpy(seen).to(next(network.parameters()).device)[None].permute(0, 3, 1, 2))
    output.way[:, 0] *= side
    rest = torch.cat([output.trunk.sigmoid(), output.leaf.sigmoid(), output.way, output.log_radius], dim=1)
    maps = torch.cat([output.wood.sigmoid(), functional.interpolate(rest, scale_factor=2.0)], dim=1)
    return maps[0].cpu().numpy()[..., ::side]
