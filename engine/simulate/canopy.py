"""Dress a skeleton in bark, leaves and fruit."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from engine.arrays import Floats, unit
from engine.names import FruitColour, Part
from engine.simulate.shapes import Form, Paint, Shapes, oriented, tubes
from engine.simulate.skeleton import UP, Tier

BARK = Paint((10, 45), (0.05, 0.45), (0.2, 0.6))
GUARD = Paint((0, 360), (0, 0.25), (0.6, 1))
LEAF = Paint((55, 150), (0.15, 0.8), (0.2, 0.68))
TURNED_LEAF = Paint((15, 70), (0.15, 0.9), (0.25, 0.85))
SKIN = {
    FruitColour.RED: Paint((-28, 18), (0.35, 0.92), (0.35, 0.92)),
    FruitColour.GREEN: Paint((65, 100), (0.35, 0.75), (0.5, 0.85)),
    FruitColour.YELLOW: Paint((42, 65), (0.4, 0.8), (0.65, 0.95)),
}
CHEEK = Paint((35, 85), (0.3, 0.7), (0.55, 0.9))


@dataclass(frozen=True)
class Cultivar:
    """The look that the trees of one row share."""

    bark: Paint
    leaf: Paint
    turned_share: float
    leaf_length_m: float
    leaf_droop: float
    skin: Paint
    cheek: Paint
    least_blush: float
    fruit_diameter_mm: float
    fruit_height_share: float


def draw_cultivar(rng: Generator, colour: FruitColour, fruit_diameter_mm: float) -> Cultivar:
    skin = SKIN[colour].narrowed(rng)
    return Cultivar(
        bark=BARK.narrowed(rng, 0.25),
        leaf=LEAF.narrowed(rng, rng.uniform(0.3, 0.8)),
        turned_share=rng.choice([0.002, 0.02, 0.1, 0.45], p=[0.2, 0.35, 0.3, 0.15]),
        leaf_length_m=rng.uniform(0.06, 0.11),
        leaf_droop=rng.uniform(0.1, 1.0),
        skin=skin,
        cheek=CHEEK.narrowed(rng) if colour is FruitColour.RED else skin,
        least_blush=min(rng.uniform(0.3, 1.4), 1),
        fruit_diameter_mm=fruit_diameter_mm,
        fruit_height_share=rng.uniform(0.85, 1.08),
    )


def wood(rng: Generator, tiers: list[Tier], cultivar: Cultivar, tree_id: int) -> list[Shapes]:
    return [
        tubes(tier.nodes_m, tier.radius_m, cultivar.bark.draw(rng), Part.BRANCH if order else Part.TRUNK, tree_id)
        for order, tier in enumerate(tiers)
    ]


def guard(rng: Generator, trunk: Tier, tree_id: int) -> Shapes:
    """Whitewash or a sleeve round the foot of a trunk. It hides the bark, and is still the trunk."""
    foot = slice(max(int((trunk.nodes_m[0, :, 2] - trunk.nodes_m[0, 0, 2] < 0.45).sum()), 2))
    return tubes(trunk.nodes_m[:, foot], 1.1 * trunk.radius_m[:, foot], GUARD.draw(rng), Part.TRUNK, tree_id)


def fruit(rng: Generator, tiers: list[Tier], cultivar: Cultivar, count: int, tree_id: int, first_id: int) -> Shapes:
    """About `count` fruit, hanging in clusters of one to three (up to six for cherries)."""
    cherries = cultivar.fruit_diameter_mm < 32
    sizes = rng.integers(2, 7, count) if cherries else rng.choice([1, 2, 3], count, p=[0.6, 0.3, 0.1])
    sizes = sizes[np.cumsum(sizes) - sizes < count]
    cluster = np.repeat(np.arange(len(sizes)), sizes)
    radius_m = cultivar.fruit_diameter_mm / 2000 * rng.normal(1, 0.08, len(cluster))
    turn = rng.uniform(0, 2 * np.pi, len(sizes))[cluster] + 2 * np.pi * np.arange(len(cluster)) / sizes[cluster]
    ring = np.where(sizes > 1, 1 / np.sin(np.pi / np.maximum(sizes, 2)), 0)[cluster]  # neighbours just touch
    around = np.column_stack([np.cos(turn), np.sin(turn), rng.normal(0, 0.5, len(cluster))])
    centre_m = _bearing_spots(rng, tiers, len(sizes))[cluster] + around * (ring * radius_m)[:, None]
    centre_m[:, 2] -= radius_m + 0.015
    crushed = KDTree(centre_m).query_pairs(0.85 * cultivar.fruit_diameter_mm / 1000, output_type="ndarray")[:, 1]
    centre_m, radius_m = np.delete(centre_m, crushed, axis=0), np.delete(radius_m, crushed)
    count = len(centre_m)
    proportions = rng.normal([1, 1, cultivar.fruit_height_share], [0.02, 0.02, 0.04], (count, 3))
    return Shapes.of(
        centre_m,
        oriented(UP + rng.normal(0, 0.45, (count, 3)), rng.normal(size=(count, 3)), radius_m[:, None] * proportions),
        Form.BALL,
        cultivar.skin.draw(rng, count),
        Part.FRUIT,
        second_colour=cultivar.cheek.draw(rng, count),
        blush=rng.uniform(cultivar.least_blush, 1, count),
        tree_id=tree_id,
        fruit_id=first_id + np.arange(count),
    )


def leaves(rng: Generator, tiers: list[Tier], cultivar: Cultivar, area_m2: float, crop: Shapes, tree_id: int) -> Shapes:
    """Curled blades that point away from their shoots and face the sky, clear of the fruit."""
    width_share = rng.uniform(0.35, 0.68)
    count = int(area_m2 / (np.pi / 4 * width_share * cultivar.leaf_length_m**2))
    half_m = cultivar.leaf_length_m / 2 * rng.uniform(0.6, 1.3, count)
    outward = unit(rng.normal(size=(count, 3)) * [1, 1, 0.6] - cultivar.leaf_droop * UP)
    centre_m = _bearing_spots(rng, tiers, count) + outward * (half_m + rng.uniform(0.01, 0.045, count))[:, None]
    facing = UP + rng.normal(0, 0.6, (count, 3))
    facing -= outward * (facing * outward).sum(axis=1, keepdims=True)
    half_sizes_m = half_m[:, None] * np.column_stack(
        [np.full(count, width_share), np.ones(count), rng.uniform(0.04, 0.42, count)]
    )
    turned = rng.random((count, 1)) < cultivar.turned_share
    colour = np.where(turned, TURNED_LEAF.draw(rng, count), cultivar.leaf.draw(rng, count))
    clear = KDTree(crop.centre_m).query(centre_m)[0] > cultivar.fruit_diameter_mm / 2000 + 0.02
    return Shapes.of(
        centre_m[clear],
        oriented(facing * rng.choice([1, -1], (count, 1), p=[0.8, 0.2]), outward, half_sizes_m)[clear],
        rng.choice([Form.SADDLE, Form.CUP], clear.sum(), p=[0.75, 0.25]),
        colour[clear],
        Part.LEAF,
        second_colour=(0.85 * colour + rng.uniform(0.04, 0.2))[clear],
        tree_id=tree_id,
    )


def _bearing_spots(rng: Generator, tiers: list[Tier], count: int) -> Floats:
    """Places on the two youngest orders of wood."""
    on_shoots = rng.binomial(count, 0.68)
    shares = ((tiers[-1], on_shoots), (tiers[-2], count - on_shoots))
    return np.concatenate([tier.at(*tier.spots(rng, share))[0] for tier, share in shares])
