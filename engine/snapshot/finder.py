"""Find the fruit in a snapshot's picture, and put each back in space."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn.functional import interpolate

from engine.arrays import Bytes, Floats, Ints, group_means
from engine.haenet.weights import SHIPPED, read_weights
from engine.orchard.nearest import nearest
from engine.snapshot.network import MULTIPLE, STRIDE, Architecture, Maps, SnapshotNet, features
from engine.snapshot.picture import Lens, Picture, develop

SHIPPED_FINDER = SHIPPED.with_name("snapshot.safetensors")
VIEWS = ((0.75, False), (0.75, True), (1.0, False), (1.0, True), (1.25, False))  # zoom, and whether mirrored
LEAST_PEAK = 0.06
VOTE_REACH_PX = 5.0
FRONT = 0.8  # radii: how far the middle of a fruit's skin in view lies before its centre


@dataclass(frozen=True, eq=False)
class Pictured:
    """F places that may be fruit."""

    centre_m: Floats  # (F, 3)
    diameter_m: Floats  # (F,)
    doubt: Floats  # (F,), the relative error to expect in the diameter
    peak: Floats  # (F,), from 0 to 1: how surely this is the middle of a fruit
    chance: Floats  # (F,), that its points are on a fruit, on average
    shown_m2: Floats  # (F,)
    of_point: Ints  # (N,); -1 for none


@cache
def load_finder(path: Path = SHIPPED_FINDER) -> SnapshotNet:
    return read_weights(path, "snapshot", lambda described: SnapshotNet(Architecture(**described)))[0].eval()


def find_pictured(xyz_m: Floats, rgb: Bytes, lens: Lens, network: SnapshotNet) -> Pictured:
    at_px, range_m = lens.project(xyz_m)
    maps = _look(develop(at_px, range_m, rgb), lens, network)
    heat = ndimage.gaussian_filter(maps.middle.sigmoid().numpy(), 0.6)
    peaks = np.argwhere((heat == ndimage.maximum_filter(heat, 3)) & (heat > LEAST_PEAK))

    line, column = (at_px.round().astype(int) // STRIDE).T
    chance = maps.fruit.sigmoid().numpy()[line, column]
    rows = np.flatnonzero(chance > 0.2)
    line, column = line[rows], column[rows]
    from_px = STRIDE * np.column_stack([line, column]) + 0.5
    owner = nearest(from_px + maps.to_middle_px.numpy()[:, line, column].T, STRIDE * peaks + 0.5, VOTE_REACH_PX)
    rows, line, column, from_px = (x[owner >= 0] for x in (rows, line, column, from_px))
    found, owner = np.unique(owner[owner >= 0], return_inverse=True)

    weight = (chance[rows] * heat[line, column]) ** 2 + 1e-9
    sizes = np.stack([maps.log_diameter_px, maps.log_doubt])[:, line, column]
    said = np.column_stack([from_px + maps.to_centre_px.numpy()[:, line, column].T, *sizes, np.ones(len(rows))])
    means = group_means(said * weight[:, None], owner, len(found))
    centre_px, (diameter_px, doubt) = means[:, :2] / means[:, 4:], np.exp(means[:, 2:4] / means[:, 4:]).T
    skin_m = pd.Series(range_m[rows]).groupby(owner).median().to_numpy()
    pixel_m = lens.pixel_m(centre_px, skin_m)
    centre_range_m = skin_m + FRONT * diameter_px * pixel_m / 2
    cells = pd.Series(line * heat.shape[1] + column).groupby(owner).nunique().to_numpy()
    of_point = np.full(len(xyz_m), -1)
    of_point[rows] = owner
    return Pictured(
        lens.place_m + lens.rays(centre_px) * centre_range_m[:, None],
        diameter_px * lens.pixel_m(centre_px, centre_range_m),
        doubt,
        heat[tuple(peaks[found].T)],
        group_means(chance[rows, None], owner)[:, 0],
        cells * (STRIDE * pixel_m) ** 2,
        of_point,
    )


@torch.inference_mode()
def _look(picture: Picture, lens: Lens, network: SnapshotNet) -> Maps:
    """The mean of what the network sees in the picture's VIEWS, with no batch axis."""
    pixel_m = lens.pixel_m(np.indices(picture.cover.shape).transpose(1, 2, 0), picture.range_m)
    layers = np.dstack([picture.rgb / 255, picture.range_m, pixel_m, picture.cover > 0, picture.cover / 255])
    layers = np.pad(layers.transpose(2, 0, 1), [(0, 0), *((0, -size % (4 * MULTIPLE)) for size in picture.cover.shape)])
    images = torch.from_numpy(layers.astype(np.float32))[None]
    views = [_view(images, network, zoom, mirrored) for zoom, mirrored in VIEWS]
    middle, fruit, *rest = (torch.stack(each) for each in zip(*views, strict=True))
    return Maps(*(x.sigmoid().mean(dim=0).logit() for x in (middle, fruit)), *(x.mean(dim=0) for x in rest))


def _view(images: Tensor, network: SnapshotNet, zoom: float, mirrored: bool) -> Maps:
    """What the network sees in an altered picture, told in the pixels of the unaltered one."""
    zoomed = interpolate(images.flip(-1) if mirrored else images, scale_factor=zoom, mode="bilinear")
    seen, cover = zoomed[:, 5:].split(1, dim=1)
    rgb, range_m, pixel_m = (zoomed[:, :5] / seen.clamp(min=1e-3)).split([3, 1, 1], dim=1)
    maps = network(features(rgb, range_m, cover * (seen > 0.5), pixel_m / zoom))
    stacked = torch.cat([x.reshape(1, -1, *x.shape[-2:]) for x in maps], dim=1)
    y = interpolate(stacked, [size // STRIDE for size in images.shape[-2:]], mode="bilinear")[0]
    y, step = y.flip(-1) if mirrored else y, torch.tensor([1, -1 if mirrored else 1])[:, None, None] / zoom
    return Maps(y[0], y[1], y[2:4] * step, y[4:6] * step, y[6] - np.log(zoom), y[7])
