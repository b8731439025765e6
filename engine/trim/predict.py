"""Run the segmenter on one picture."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch.nn import functional

from engine.arrays import Floats
from engine.trim.network import CELL, Segmenter
from engine.trim.picture import Picture


@dataclass(frozen=True, eq=False)
class Maps:
    """For each of a picture's (H, W) pixels. Chances run from 0 to 1."""

    wood: Floats
    trunk: Floats  # given that it is wood
    leaf: Floats
    way: Floats  # (H, W, 2), across and down towards the branch's base; shorter than 1 where unsure
    radius_px: Floats


@torch.inference_mode()
def predict(network: Segmenter, picture: Picture) -> Maps:
    """The mean of what it makes of the picture and of its mirror image."""
    height, width = picture.rgb.shape[:2]
    inputs = np.pad(picture.inputs(), ((0, -height % CELL), (0, -width % CELL), (0, 0)), "edge")
    mirrored = inputs[:, ::-1] * np.array([1, 1, 1, 1, -1, 1], np.float32)
    device, woods, others = next(network.parameters()).device, [], []
    for side, one in ((1, inputs), (-1, mirrored)):
        output = network(torch.from_numpy(one).to(device)[None].permute(0, 3, 1, 2))
        output.way[:, 0] *= side
        rest = torch.cat([output.trunk.sigmoid(), output.leaf.sigmoid(), output.way, output.log_radius], dim=1)
        woods.append(output.wood.sigmoid()[0, 0].cpu().numpy()[:, ::side])
        others.append(functional.interpolate(rest, scale_factor=2.0)[0].cpu().numpy()[..., ::side])
    wood, rest_mean = ((a + b)[..., :height, :width] / 2 for a, b in (woods, others))
    way = cv2.merge([rest_mean[2], rest_mean[3]])
    return Maps(wood, rest_mean[0], rest_mean[1], way, np.exp(rest_mean[4]))
