"""Pictures with their truth, and the batches of crops that training takes from them."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from engine.arrays import Floats
from engine.simulate.photos.layers import Cutout
from engine.simulate.photos.palettes import colours, spectra
from engine.simulate.photos.scenes import Library, compose, photograph
from engine.trim.picture import BANDS_NM, Picture, from_bands

CUBE_SHARE, EMPTY_SHARE = 0.07, 0.06
WIDTHS = (352, 352, 416, 480, 560, 800)
POOL = 48
Crop = tuple[int, int, int]  # count, height and width
CROPS = ((4, 256, 256), (4, 192, 336), (3, 256, 336), (2, 384, 336))  # All cost about the same.
WHOLE = (1, 736, 352)


@dataclass(frozen=True, eq=False)
class Example:
    picture: Picture
    truth: Floats  # (H, W, 7), as in `Cutout`


def simulated(rng: Generator, library: Library, tree: Cutout | None, width: int, cube: bool = False) -> Example:
    if not cube:
        scene, truth = compose(rng, library, tree, colours(rng), width)
        return Example(Picture(photograph(rng, scene)), truth)
    palette = (
        spectra(rng, np.ravel([np.linspace(low, high, 8) for low, high in BANDS_NM]))
        .reshape(-1, len(BANDS_NM), 8)
        .mean(axis=2)
    )
    scene, truth = compose(rng, library, tree, palette, width)
    grain = rng.standard_normal(scene.shape, np.float32) * np.float32(rng.uniform(0, 0.004))
    return Example(from_bands(cv2.GaussianBlur(scene, (0, 0), rng.uniform(0.3, 0.8)) + grain), truth)


def batches(
    rng: Generator, library: Library, own: list[Example], steps: range, whole_from: int, crops: tuple[Crop, ...]
) -> Iterator[tuple[Floats, Floats]]:
    """(B, H, W, 6) inputs and (B, H, W, 7) truth for each step. A user's `own` examples fill two thirds of a batch.

    Composing costs as much as a tenth of a step, so each step adds one picture to a pool that crops are cut from.
    """
    pool: deque[Example] = deque(maxlen=POOL)
    for step in steps:
        for _ in range(1 if pool else 8):
            tree = library.trees[rng.integers(len(library.trees))] if rng.random() > EMPTY_SHARE else None
            pool.append(_poorer(rng, simulated(rng, library, tree, int(rng.choice(WIDTHS)), rng.random() < CUBE_SHARE)))
        count, *size = WHOLE if step >= whole_from and step % 3 else crops[rng.integers(len(crops))]
        sources = (own if own and rng.random() < 2 / 3 else pool for _ in range(count))
        chosen = [source[rng.integers(len(source))] for source in sources]
        if count == 1:
            size[1] = max(min(chosen[0].truth.shape[1] // 16 * 16, 800), size[1])
        inputs, truth = zip(*(_crop(rng, example, *size) for example in chosen), strict=True)
        yield np.stack(inputs), np.stack(truth)


def _poorer(rng: Generator, example: Example) -> Example:
    """Some cameras are soft and smooth faint twigs away, and a low sun leaves the ground in deep shade."""
    rgb = example.picture.rgb
    height, width = rgb.shape[:2]
    if rng.random() < 0.4:
        shade = np.interp(np.arange(height) / height, np.sort(rng.uniform(0.3, 1, 2)), [1, rng.uniform(0.35, 0.9)])
        rgb = (rgb * shade.astype(np.float32)[:, None, None]).astype(np.uint8)
    if rng.random() < 0.35:
        shrink = rng.uniform(0.55, 0.9)
        small = cv2.resize(rgb, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        small = cv2.bilateralFilter(small, 3, rng.uniform(5, 40), 1.5)
        rgb = np.asarray(cv2.resize(small, (width, height), interpolation=cv2.INTER_LANCZOS4), np.uint8)
    return Example(Picture(rgb, example.picture.infrared), example.truth)


def _crop(rng: Generator, example: Example, height: int, width: int) -> tuple[Floats, Floats]:
    """A window that is likelier near the middle, with its own tone curve, and mirrored half of the time."""
    gamma, gain = rng.lognormal(0, 0.2) * rng.lognormal(0, 0.05, 3), rng.lognormal(0, 0.06, 3)
    curve = np.minimum(255 * gain * np.linspace(0, 1, 256)[:, None, None] ** gamma, 255).astype(np.uint8)
    inputs, truth = (
        Picture(np.asarray(cv2.LUT(example.picture.rgb, curve)), example.picture.infrared).inputs(),
        example.truth,
    )
    short = np.maximum(np.subtract((height, width), truth.shape[:2]), 0)
    if short.any():
        inputs, truth = (np.pad(one, ((0, short[0]), (0, short[1]), (0, 0))) for one in (inputs, truth))
    top = int(np.clip(rng.uniform(-0.1, 1.05), 0, 1) * (len(truth) - height))
    left = int(np.clip(rng.normal(0.5, 0.3), 0, 1) * (truth.shape[1] - width))
    inputs, truth = (one[top : top + height, left : left + width] for one in (inputs, truth))
    if rng.random() < 0.5:
        inputs, truth = inputs[:, ::-1].copy(), truth[:, ::-1].copy()
        inputs[..., 4] *= -1
        truth[..., 3] *= -1
    return inputs, truth
