"""Simulated snapshots as pictures with their truth, and the augmented crops that training draws from them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from scipy import ndimage
from torch import Tensor

from engine.arrays import Bytes, Floats, Ints, group_means
from engine.simulate.snapshots import take_snapshot
from engine.snapshot.lighting import CROP_PX, clouds, polish, rephotographed
from engine.snapshot.network import STRIDE, features
from engine.snapshot.picture import Lens, Picture, develop
from engine.training.crops import recoloured

LEAST_SEEN_M2 = 0.0004  # A smaller glimpse is neither a fruit to find nor a false find.


@dataclass(frozen=True, eq=False)
class Example:
    """Row 0 of the tables stands for no fruit."""

    picture: Picture
    pixel_m: Floats  # (H, W)
    fruit_id: Ints  # (H, W)
    middle_px: Floats  # (F + 1, 2), of what shows
    centre_px: Floats  # (F + 1, 2)
    diameter_px: Floats  # (F + 1,)
    shown_px: Floats  # (F + 1,), the area in view; 0 for a glimpse
    anchors_px: Floats  # (A, 2), places that crops are cut round


class Crops(NamedTuple):
    """The input, and the truth for every second pixel."""

    features: Tensor  # (B, FEATURES, H, W)
    fruit: Tensor  # (B, h, w)
    to_middle_px: Tensor  # (B, 2, h, w)
    to_centre_px: Tensor
    diameter_px: Tensor  # (B, h, w)
    shown_px: Tensor


def make_example(seed: int) -> Example:
    snapshot, rng = take_snapshot(seed), np.random.default_rng(seed)
    returns = snapshot.returns
    place_m = snapshot.place_m + rng.normal(0, 0.012, 3)  # It is never found exactly.
    lens = Lens.facing(returns.xyz_m, place_m, abs(place_m[1]) * rng.lognormal(-0.05, 0.1))
    at_px, range_m = lens.project(returns.xyz_m)
    picture, ids = develop(at_px, range_m, returns.rgb), returns.pictured_id.astype(np.int16)
    nearest = np.full(picture.cover.shape, -1, np.int16)
    nearest[tuple(at_px.round().astype(int).T)] = ids
    filled = ndimage.distance_transform_edt(nearest < 0, return_distances=False, return_indices=True)
    fruit_id = nearest[tuple(filled)] * (picture.cover > 0)

    pixels, count = np.indices(fruit_id.shape).transpose(1, 2, 0), len(snapshot.centre_m) + 1
    pixel_m = lens.pixel_m(pixels, picture.range_m)
    middle_px = group_means(pixels.reshape(-1, 2), fruit_id.ravel(), count)
    centre_px, centre_range_m = lens.project(np.vstack([returns.xyz_m[:1], snapshot.centre_m]))
    # Colour is often a little out of step with depth, and the picture follows the colour.
    on_fruit = (ids > 0) & (returns.fruit_id > 0)
    shift_px = group_means(at_px[ids > 0], ids[ids > 0], count) - group_means(
        at_px[returns.fruit_id > 0], returns.fruit_id[returns.fruit_id > 0].astype(int), count
    )
    centre_px += np.median(shift_px[ids[on_fruit]], axis=0) if on_fruit.any() else 0
    fruit_pixel_m = lens.pixel_m(centre_px, centre_range_m)
    diameter_m = np.append(0.07, snapshot.fruit.diameter_mm / 1000)
    shown_px = np.bincount(fruit_id.ravel(), minlength=count).astype(float)
    shown_px *= (shown_px * fruit_pixel_m**2 > np.minimum(LEAST_SEEN_M2, 0.4 * diameter_m**2)) & (np.arange(count) > 0)
    of_tree, other = at_px[returns.tree_id > 0], at_px[returns.part == 0]
    anchors = [middle_px[shown_px > 0], of_tree, other, at_px]
    anchors_px = np.vstack([rng.choice(x, n) for x, n in zip(anchors, (130, 50, 5, 15), strict=True) if len(x)])
    sizes = (diameter_m / fruit_pixel_m, shown_px)
    return Example(picture, pixel_m.astype(np.float16), fruit_id, middle_px, centre_px, *sizes, anchors_px)


def draw_crops(rng: Generator, examples: list[Example], count: int) -> Crops:
    # A crop of cherries or fruitlets holds so many that they would crowd out the rest.
    often = np.minimum([example.diameter_px[-1] / 13 for example in examples], 1) ** 2
    crops = [_crop(rng, examples[index]) for index in rng.choice(len(examples), count, p=often / often.sum())]
    images, *truth = (torch.from_numpy(np.stack(column).astype(np.float32)) for column in zip(*crops, strict=True))
    return Crops(features(images[:, :3], *images[:, 3:].split(1, dim=1)), *truth)


def _crop(rng: Generator, example: Example) -> tuple[Floats, ...]:
    picture, flip = example.picture, rng.choice([1, -1])
    middle = (rng.choice(example.anchors_px) + rng.uniform(-32, 32, 2)).astype(int)
    places = [middle[axis] + sign * (np.arange(CROP_PX) - CROP_PX // 2) for axis, sign in enumerate((1, flip))]
    inside = [np.clip(along, 0, size - 1) for along, size in zip(places, picture.cover.shape, strict=True)]
    window = np.ix_(*inside)
    cover = picture.cover[window] / np.float32(255) * np.outer(places[0] == inside[0], places[1] == inside[1])
    range_m = picture.range_m[window]
    if rng.random() < 0.35:  # Real depth can say less of a fruit's shape than any simulated camera's.
        range_m = range_m.max() + 0.08 * clouds(rng, rng.integers(3, 10))
    ids = example.fruit_id[window] * (cover > 0)
    rgb = _polished(rng, picture.rgb[window], ids, example, places)
    rgb = rephotographed(rng, recoloured(rng, rgb, 1.6) / np.float32(255), cover > 0)
    image = np.concatenate([rgb, [range_m, cover, example.pixel_m[window]]])

    ids = ids[::STRIDE, ::STRIDE]
    # An output stands for the middle of its 2 x 2 pixels.
    at_px = np.stack(np.meshgrid(*(along.reshape(-1, STRIDE).mean(axis=1) for along in places), indexing="ij"), axis=2)
    steps = [((table[ids] - at_px) * [1, flip]).transpose(2, 0, 1) for table in (example.middle_px, example.centre_px)]
    return image, ids > 0, *steps, example.diameter_px[ids], example.shown_px[ids]


def _polished(rng: Generator, rgb: Bytes, ids: Ints, example: Example, places: list[Ints]) -> Bytes:
    """The change is blurred as the picture is, or its sharp edge would give the fruit away."""
    line, column = np.nonzero(ids * (rng.random() < 0.7))
    own, change = ids[line, column], np.zeros(rgb.shape, np.float32)
    step_px = np.column_stack([places[0][line], places[1][column]]) - example.centre_px[own]
    before = rgb[line, column].astype(np.float32)
    change[line, column] = polish(rng, before, 2 * step_px / example.diameter_px[own, None], own) - before
    return np.clip(rgb + ndimage.gaussian_filter(change, (0.8, 0.8, 0), radius=2), 0, 255).astype(np.uint8)
