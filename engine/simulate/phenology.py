"""The weeks between winter and fruit: blossom, and the last leaves of autumn."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from engine.arrays import Bools, unit
from engine.names import Part
from engine.simulate.shapes import Form, Paint, Shapes, oriented
from engine.simulate.skeleton import Tier

PETAL = Paint((315, 360), (0, 0.45), (0.8, 1))
FLOWERS = 5  # in a cluster


def in_bloom(rng: Generator, shapes: Shapes) -> Shapes:
    """No fruit, half-grown leaves, and a cluster of flowers in place of some of those. Flowers count as leaf."""
    leaves = shapes.only(shapes.part == Part.LEAF)
    spurs = np.repeat(np.flatnonzero(rng.random(len(leaves.part)) < rng.uniform(0.04, 0.15)), FLOWERS)
    facing = unit(rng.normal(size=(len(spurs), 3)))
    half_sizes_m = rng.uniform(0.012, 0.022, (len(spurs), 1)) * [1, 1, 0.35]
    axes_m, petal = oriented(facing, rng.normal(size=facing.shape), half_sizes_m), PETAL.narrowed(rng)
    flowers = Shapes.of(
        leaves.centre_m[spurs] + 0.025 * facing, axes_m, Form.CUP, petal.draw(rng, len(spurs)), Part.LEAF
    )
    young = replace(leaves, axes_m=leaves.axes_m * rng.uniform(0.35, 0.65))
    rest = shapes.only(~np.isin(shapes.part, (Part.LEAF, Part.FRUIT)))
    return Shapes.joined([rest, young, replace(flowers, tree_id=leaves.tree_id[spurs])])


def still_hanging(rng: Generator, shapes: Shapes, skeletons: list[list[Tier]]) -> Bools:
    """The leaves that fall last: those at the tips of the trunk and of its limbs."""
    tips_m = np.vstack([tier.nodes_m[:, -1] for tiers in skeletons for tier in tiers[:2]])
    distance_m, tip = KDTree(tips_m).query(shapes.centre_m)
    return (shapes.part == Part.LEAF) & (distance_m < rng.uniform(0, rng.uniform(0.1, 0.35), len(tips_m))[tip])
