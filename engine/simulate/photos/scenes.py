"""Put rendered layers together into a picture with its truth, as a camera would record it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator

from engine.arrays import Bytes, Floats
from engine.simulate.photos.layers import (
    BACKDROP_SIZE,
    HEIGHT,
    HORIZON,
    Cutout,
    render_backdrop,
    render_tree,
)
from engine.simulate.photos.palettes import SKY
from engine.simulate.photos.shading import Material, noise

LEAFY_SHARE = 0.2
TREES_TO_A_BACKDROP = 6


@dataclass(frozen=True, eq=False)
class Library:
    trees: list[Cutout]
    backdrops: list[tuple[bool, Bytes]]  # whether it is in leaf, and the layer

    @classmethod
    def render(cls, trees: int, seed: int, report: Callable[[float], None] = lambda share: None) -> Self:
        library, every = cls([], []), round(1 / LEAFY_SHARE)
        for number in range(trees):
            rng = np.random.default_rng([seed, number])
            leaf_area_index = 5 * rng.uniform(0.2, 1) ** 2 * (number % every == 1)
            library.trees.append(render_tree(rng, leaf_area_index, veteran=number % 3 == 2))
            if number % TREES_TO_A_BACKDROP == 0:
                in_leaf = len(library.backdrops) % every == 1
                library.backdrops.append((in_leaf, render_backdrop(rng, in_leaf)))
            report((number + 1) / trees)
        return library


def compose(
    rng: Generator, library: Library, tree: Cutout | None, palette: Floats, width: int
) -> tuple[Floats, Floats]:
    """A (HEIGHT, width, bands) scene in the palette's bands, and its (HEIGHT, width, 7) truth, as in `Cutout`."""
    in_leaf = bool(tree and tree.leaf_area_index)
    scene = _backdrop(rng, library, in_leaf, palette, width)
    truth = np.zeros((HEIGHT, width, 7), np.float16)
    truth[..., 6] = 1
    if rng.random() < (0.12 if tree else 0.6):
        _buildings(rng, scene, palette, rng.random() < (0.3 if tree else 0.8))
    middle = width / 2 + rng.normal(0, 0.055 * width)
    for side in (-1, 1):
        if tree and rng.random() < 0.7:
            alike = [t for t in library.trees if (bool(t.leaf_area_index), t.system) == (in_leaf, tree.system)] or [
                tree
            ]
            apart = max(tree.tree_gap_px * rng.uniform(0.85, 1.2), 0.26 * width, 170)
            _paste(rng, scene, None, alike[rng.integers(len(alike))], middle + side * apart, palette)
    _trellis(rng, scene, palette, middle)
    if tree:
        _paste(rng, scene, truth, tree, middle, palette)
    return scene, truth


def _backdrop(rng: Generator, library: Library, in_leaf: bool, palette: Floats, width: int) -> Floats:
    layers = [layer for leafy, layer in library.backdrops if leafy == in_leaf or rng.random() < 0.1]
    layer = layers[rng.integers(len(layers))] if layers else library.backdrops[0][1]
    zoom = max(rng.uniform(0.85, 1.25), width / BACKDROP_SIZE[1])
    high, wide = int(HEIGHT / zoom), int(width / zoom)
    top = int(np.clip(HORIZON - high * rng.normal(0.5, 0.1), 0, BACKDROP_SIZE[0] - high))
    left = rng.integers(BACKDROP_SIZE[1] - wide + 1)
    amounts = layer[top : top + high, left : left + wide].astype(np.float32)
    solid = amounts.reshape(-1, len(Material)) @ (_varied(rng, palette) / 255)
    low = np.clip((top + np.arange(0, high, 4, dtype=np.float32)) / HORIZON, 0, 1)[:, None, None] ** rng.uniform(1, 3)
    cloud = noise(rng, len(low), wide // 4, (rng.uniform(8, 30), 40)) * rng.uniform(0.2, 1) + rng.uniform(-2, 0.6)
    zenith, horizon, white = palette[SKY]
    sky = zenith + (horizon - zenith) * low
    sky = cv2.resize(sky + (white - sky) * np.clip(cloud, 0, 1)[..., None], (wide, high))
    scene = solid.reshape(high, wide, -1) + sky * (1 - amounts[..., :1] / 255)
    return cv2.resize(scene[:, :: rng.choice([-1, 1])], (width, HEIGHT), interpolation=cv2.INTER_CUBIC)


def _varied(rng: Generator, palette: Floats) -> Floats:
    return palette[: len(Material)] * rng.lognormal(0, 0.17, (len(Material), 1)).astype(np.float32)


def _paste(rng: Generator, scene: Floats, truth: Floats | None, tree: Cutout, middle: float, palette: Floats) -> None:
    flip = rng.choice([-1, 1])
    column = int(middle) + flip * tree.column.astype(int)
    inside = np.flatnonzero((column >= 0) & (column < scene.shape[1]))
    at, amounts = (tree.row[inside], column[inside]), tree.amounts[inside] / np.float32(255)
    scene[at] = scene[at] * (1 - amounts[:, :1]) + amounts @ _varied(rng, palette)
    if truth is not None:
        truth[at] = tree.truth[inside] * np.array([1, 1, 1, flip, 1, 1, 1], np.float16)


def _stroke(scene: Floats, ends: Floats, width_px: float, colour: Floats) -> None:
    """A straight line with soft edges, which may be thinner than a pixel."""
    cover = np.zeros(scene.shape[:2], np.uint8)
    cv2.polylines(cover, [ends.astype(np.int32)], False, 255, max(round(width_px), 1), cv2.LINE_AA)
    at = np.divmod(np.flatnonzero(cover > 0), scene.shape[1])
    scene[at] += (colour - scene[at]) * (cover[at] * (min(width_px, 1) / 255))[:, None]


def _trellis(rng: Generator, scene: Floats, palette: Floats, middle: float) -> None:
    """The tree's own row: wires, a hose, a stake or a post."""
    width, tone = scene.shape[1], palette[Material.POST]
    for y in rng.uniform(0, HEIGHT, rng.choice([0, 1, 2, 5])):
        ends = np.array([[0, y], [width, y + rng.normal(0, rng.choice([10, 150]))]])
        hose = y > 0.7 * HEIGHT and rng.random() < 0.5
        _stroke(scene, ends, 3 if hose else rng.uniform(0.2, 1), tone * (0.15 if hose else rng.uniform(0.1, 1.1)))
    if rng.random() < 0.4:
        stake = rng.random() < 0.25
        x = middle + rng.choice([-1, 1]) * (rng.uniform(12, 25) if stake else rng.uniform(40, width / 2))
        ends = np.array([[x, rng.uniform(0.9, 1) * HEIGHT], [x + rng.normal(0, 15), rng.uniform(-200, 250)]])
        thick = rng.uniform(2, 6) if stake else rng.uniform(10, 24)
        _stroke(scene, ends, thick, tone * rng.uniform(0.3, 1))
        _stroke(scene, ends + np.array([rng.choice([-0.3, 0.3]) * thick, 0]), 0.4 * thick, tone * rng.uniform(0.3, 1.2))


def _buildings(rng: Generator, scene: Floats, palette: Floats, indoors: bool) -> None:
    """Walls, boards, frames and round things, so that not everything long and dark is taken for a tree."""
    height, width, bands = scene.shape
    made = np.zeros((height, width), np.uint8)
    for number in range(1, rng.integers(2, 60 if indoors else 8)):
        centre, size = rng.uniform(0, [width, height]), 700 / number**0.6 * rng.lognormal(-0.7, 0.8, 2)
        box = (tuple(centre), tuple(size), rng.normal(0, rng.choice([2, 40])))
        edge = int(rng.choice([-1, -1, 2, 8]))
        if rng.random() < 0.3:
            cv2.ellipse(made, box, number, edge)
        else:
            cv2.drawContours(made, [cv2.boxPoints(box).astype(np.int32)], 0, number, edge)
    paints = rng.uniform(0.05, 1, (60, 1)) * rng.lognormal(0, 0.2, (60, bands)) * palette[SKY][-1]
    grain = noise(rng, height, width, (rng.uniform(3, 200), rng.uniform(3, 200))) * rng.uniform(0, 0.2)
    np.copyto(scene, paints.astype(np.float32)[made] * (1 + grain[..., None]), where=(made[..., None] > 0) | indoors)


def photograph(rng: Generator, scene: Floats) -> Bytes:
    """What a lens, a sensor, a camera's sharpening and JPEG make of a scene of three bands."""
    image = cv2.GaussianBlur(scene, (0, 0), rng.uniform(0.3, 0.95))
    sharpen = rng.uniform(0, 1.4) * (rng.random() < 0.75)
    image = cv2.addWeighted(image, 1 + sharpen, cv2.GaussianBlur(image, (0, 0), rng.uniform(0.9, 2)), -sharpen, 0)
    image = image + rng.standard_normal((*scene.shape[:2], 1), np.float32) * np.float32(rng.uniform(0, 0.015))
    levels = cv2.convertScaleAbs(np.maximum(image, 0), alpha=255 * rng.uniform(0.8, 1.2))
    packed = cv2.imencode(".jpg", levels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 98))])[1]
    return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR_RGB), np.uint8)
