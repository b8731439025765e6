"""Render one tree with its truth, and the orchard that stands behind a tree."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator
from skimage.morphology import skeletonize

from engine.arrays import Bytes, Floats, Ints
from engine.names import FruitColour, Part, System
from engine.simulate import canopy, furniture
from engine.simulate.photos.ageing import Aged, aged_tree
from engine.simulate.photos.shading import FINE, Material, cast, noise, shade
from engine.simulate.shapes import Shapes, tubes
from engine.simulate.systems import BUILDS

HEIGHT = 736  # of a picture, in pixels
BACKDROP_SIZE, HORIZON = (960, 900), 460
THINNEST_PX = 3  # the truth draws thinner wood this wide
SYSTEM_SHARES = (0.38, 0.4, 0.06, 0.09, 0.07)


@dataclass(frozen=True, eq=False)
class Cutout:
    """The N pixels that a tree touches. Columns count from the middle of its trunk."""

    row: Ints
    column: Ints
    amounts: Bytes  # (N, materials)
    truth: Floats  # (N, 7): limb (0 none, 1 the trunk, 2 and up), centre line, leaf, way to the base (2), radius, 1
    system: System
    tree_gap_px: float
    leaf_area_index: float


def _dressed(rng: Generator, tree: Aged, leaf_area_index: float) -> list[Shapes]:
    """Leaves and fruit. The index is leaf area over the ground that a tree of its system is given."""
    if not leaf_area_index:
        return []
    build = BUILDS[tree.system]
    cultivar = canopy.draw_cultivar(rng, FruitColour.RED, rng.uniform(*build.fruit_diameter_mm))
    bearers = [tree.tiers[1], tree.tiers[-2]]
    crop = canopy.fruit(rng, bearers, cultivar, int(rng.integers(2, 90)), 1, 1)
    area_m2 = leaf_area_index * build.tree_gap_m[0] * build.row_gap_m[0]
    return [crop, canopy.leaves(rng, bearers, cultivar, area_m2, crop, 1)]


def _wood(tree: Aged, least_m: float = 0.0) -> list[Shapes]:
    return [tubes(t.nodes_m, np.maximum(t.radius_m, least_m), 0.5, Part.BRANCH) for t in (*tree.tiers, tree.spurs)]


def render_tree(rng: Generator, leaf_area_index: float, veteran: bool = False) -> Cutout:
    tree = aged_tree(rng, list(System)[rng.choice(len(System), p=SYSTEM_SHARES)], veteran)
    nodes_m = np.concatenate([tier.nodes_m.reshape(-1, 3) for tier in tree.tiers])
    top_m, middle_m = np.quantile(nodes_m[:, 2], 0.99), tree.tiers[0].nodes_m[0, :, 0].mean()
    eye_m = np.array([middle_m, nodes_m[:, 1].min() / 2 - top_m * rng.uniform(0.8, 1.5), rng.uniform(1.1, 1.8)])
    foot, top = np.arctan2(np.array([0, top_m]) - eye_m[2], -eye_m[1])
    filled = rng.triangular(0.6, 0.97, 1.2)
    pixel = (top - foot) / filled / HEIGHT
    below = max(1 - filled, 0) * rng.uniform(0.2, 0.7) + rng.uniform(-0.03, 0.04)
    half = int(min(np.abs(np.arctan2(nodes_m[:, 0] - middle_m, nodes_m[:, 1] - eye_m[1])).max() / pixel + 20, 450))
    frame = eye_m, np.array([-half * pixel, foot + (1 - below) * HEIGHT * pixel]), pixel, (HEIGHT, 2 * half)
    pixel_m, dress = pixel * -eye_m[1], _dressed(rng, tree, leaf_area_index)
    guard = [canopy.guard(rng, tree.tiers[0], 1)] if rng.random() < 0.12 else []
    guard = [replace(sleeve, part=np.full(len(sleeve.form), Part.POLE)) for sleeve in guard]
    seen = Shapes.joined([*_wood(tree), *guard, *dress])
    amounts = shade(rng, seen, cast(seen, *frame, FINE))

    drawn = Shapes.joined([*_wood(tree, THINNEST_PX / 2 * pixel_m)[:-1], *dress])
    steps = [tier.radius_m.shape[1] - 1 for tier in tree.tiers]
    limb = np.concatenate([np.repeat(number + 1, count) for number, count in zip(tree.limb, steps, strict=True)])
    radius_m = np.concatenate([tier.radius_m[:, :-1].ravel() for tier in tree.tiers])
    ends_m = drawn.centre_m[: len(limb), None] + drawn.axes_m[: len(limb), None, 2] * [[-1], [1]] - eye_m
    level_m = np.hypot(ends_m[..., 0], ends_m[..., 1])
    way = -np.diff(np.arctan2(ends_m[..., 0], ends_m[..., 1]) - 1j * np.arctan2(ends_m[..., 2], level_m))[:, 0]
    way /= np.abs(way) + 1e-12
    table = np.zeros((len(drawn.form) + 2, 7), np.float16)  # The last two rows are the sky's and the ground's.
    radius_px = radius_m / np.linalg.norm(ends_m[:, 0], axis=1) / pixel
    table[: len(limb), [0, 3, 4, 5]] = np.column_stack([limb, way.real, way.imag, radius_px])
    table[len(limb) : -2, 2], table[:, 6] = 1, 1
    hit = cast(drawn, *frame).hit
    row, column = np.nonzero((hit >= 0) | (amounts[..., Material.COVER] > 0))
    truth = table[hit[row, column]]
    truth[:, 1] = skeletonize((hit >= 0) & (hit < len(limb)))[row, column]
    gap_px = rng.uniform(*BUILDS[tree.system].tree_gap_m) / pixel_m
    places = row.astype(np.int16), (column - half).astype(np.int16)
    return Cutout(*places, amounts[row, column], truth, tree.system, gap_px, leaf_area_index)


def render_backdrop(rng: Generator, in_leaf: bool) -> Bytes:
    """(*BACKDROP_SIZE, materials): rows of trees and posts on rough ground, with the sky left clear."""
    system = list(System)[rng.choice(len(System), p=SYSTEM_SHARES)]
    trees = [aged_tree(rng, system) for _ in range(5)]
    least_m = rng.uniform(0.002, 0.005)
    models = [
        Shapes.joined(_wood(tree, least_m) + _dressed(rng, tree, in_leaf * rng.uniform(0.5, 2))) for tree in trees
    ]
    eye_m, pixel = np.array([0, -rng.uniform(2.8, 4.5), rng.uniform(1.2, 1.8)]), rng.uniform(0.0011, 0.0015)
    tree_gap_m, row_gap_m = rng.uniform(*BUILDS[system].tree_gap_m) + 0.3, rng.uniform(*BUILDS[system].row_gap_m)
    first_m, skew, groups = row_gap_m * rng.choice([0.55, 0.7, 0.85, 1, 1, 2]), rng.normal(0, 0.15), []
    for y_m in first_m + row_gap_m * np.arange(rng.integers(2, 4 if in_leaf else 8)):
        reach_m = 0.7 * (y_m - eye_m[1]) + 1
        x_m = np.arange(-reach_m, reach_m, tree_gap_m) + rng.uniform(0, tree_gap_m)
        feet_m = np.column_stack([x_m, y_m + skew * x_m, 0 * x_m])
        for foot_m in feet_m:
            one, turn = models[rng.integers(5)], np.append(rng.choice([-1, 1], 2), 1) * rng.uniform(0.75, 1.1)
            groups.append(replace(one, centre_m=one.centre_m * turn + foot_m, axes_m=one.axes_m * turn))
        posts_m = feet_m[rng.integers(2) :: rng.integers(2, 7)] + np.array([tree_gap_m / 2, 0, 0])
        groups += furniture.posts(rng, posts_m, rng.uniform(2.5, 4.8), rng.choice([0, 0, 0, 0, 20]))
    shapes = Shapes.joined(groups)
    corner = np.array([-BACKDROP_SIZE[1] / 2, HORIZON]) * pixel
    layer = shade(rng, shapes, cast(shapes, eye_m, corner, pixel, BACKDROP_SIZE, FINE))
    land, clear = _land(rng), 1 - layer[..., Material.COVER, None] / np.float32(255)
    behind = [Material.COVER, Material.SOIL, Material.GRASS]
    layer[..., behind] = np.minimum(layer[..., behind] + 255 * land * clear, 255)
    return layer


def _land(rng: Generator) -> Floats:
    """(*BACKDROP_SIZE, 3) cover, soil and grass: clods, litter, straw and long shadows, up to a ragged skyline."""
    height, width = BACKDROP_SIZE
    down = np.arange(height, dtype=np.float32)[:, None] - HORIZON
    near = np.clip(down / (height - HORIZON), 0, 1)
    rough = rng.uniform(0.15, 0.75) * (
        noise(rng, height, width, (3, 6)) * (1 - 0.6 * near) + noise(rng, height, width, (7, 11), 0.7) * near
    )
    for _ in range(rng.integers(0, 1400)):  # prunings, straw and stones
        start = rng.uniform([0, HORIZON + 60], [width, height])
        step = rng.normal(0, rng.choice([2, 2, 6, 22]), (3, 2)) * rng.permutation([1, 0.4]) * near[int(start[1])]
        line = (start + np.cumsum(step + step[0], axis=0)).astype(np.int32)
        cv2.polylines(
            rough, [line], False, rng.normal(0.6, 0.6), int(rng.integers(1, 3 if np.abs(step).max() > 3 else 9))
        )
    shear = np.array([[1, 0, 0], [rng.normal(0, 0.12), 1, 0]])
    streaks = noise(rng, height, width, (rng.uniform(12, 60), 260), 0.75)
    streaks = np.asarray(cv2.warpAffine(streaks, shear, (width, height), borderMode=cv2.BORDER_REFLECT))
    light = 0.45 * np.exp(cv2.GaussianBlur(rough, (0, 0), 0.6) + rng.uniform(0.05, 0.5) * np.tanh(2 * streaks))
    light *= np.exp(rng.normal(-0.3, 0.4) * near)
    grass = np.clip(noise(rng, height, width, (70, 300), 0.8) * 0.5 + rng.uniform(-0.3, 1.3) - 0.6 * near, 0, 1)
    skyline = rng.uniform(0, 50) * (1 + 0.5 * noise(rng, 1, width, (1, 200))) + 9 * noise(rng, height, width, (9, 3))
    cover = np.clip((down + skyline) / rng.uniform(2, 30), 0, 1)
    return np.stack([cover, cover * light * (1 - grass), cover * light * grass], axis=-1)
