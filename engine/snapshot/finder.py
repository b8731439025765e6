"""Find the fruit in a snapshot's picture, and put each back in space."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy import ndimage

from engine.arrays import Bytes, Floats, Ints, group_means
from engine.haenet.weights import SHIPPED, read_weights
from engine.orchard.clusters import nearest
from engine.snapshot.network import MULTIPLE, STRIDE, Architecture, Maps, SnapshotNet, features
from engine.snapshot.picture import Lens, Picture, develop

SHIPPED_FINDER = SHIPPED.with_name("snapshot.safetensors")
LEAST_PEAK = 0.08
VOTE_REACH_PX = 5.0
FRONT = 0.8  # radii: how far the middle of a fruit's skin in view lies before its centre


@dataclass(frozen=True, eq=False)
class Pictured:
    """F places that may be fruit."""

    centre_m: Floats  # (F, 3)
    diameter_m: Floats  # (F,)
    doubt: Floats  # (F,), the relative error to expect in the diameter
    peak: Floats  # (F,), from 0 to 1: how surely this is the middle of a fruit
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
    rows = np.flatnonzero(chance > 0.3)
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
        cells * (STRIDE * pixel_m) ** 2,
        of_point,
    )


@torch.inference_mode()
def _look(picture: Picture, lens: Lens, network: SnapshotNet) -> Maps:
    """The mean of what the network sees in the picture and in its mirror image, with no batch axis."""
    pixel_m = lens.pixel_m(np.indices(picture.cover.shape).transpose(1, 2, 0), picture.range_m)
    layers = np.dstack([picture.rgb / 255, picture.range_m, picture.cover / 255, pixel_m]).transpose(2, 0, 1)
    layers = np.pad(layers, [(0, 0), *((0, -size % MULTIPLE) for size in picture.cover.shape)])
    images = torch.from_numpy(layers.astype(np.float32))
    both = torch.stack([images, images.flip(-1)])
    maps = network(features(both[:, :3], *both[:, 3:].split(1, dim=1)))
    mirror = torch.tensor([1, -1])[:, None, None]
    return Maps(*((x[0] + x[1].flip(-1) * (mirror if x.ndim == 4 else 1)) / 2 for x in maps))
