"""Rows as a whole farm has them: hedges, saplings among old trees, gaps, pots, and things left in the alleys."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from engine.arrays import Floats
from engine.names import FruitColour, Part, System
from engine.simulate import canopy, furniture, obstacles
from engine.simulate.row import Row, RowPlan, dress, supports
from engine.simulate.shapes import Shapes
from engine.simulate.skeleton import UP, Habit, Tier, grow_tree
from engine.simulate.systems import BUILDS

HEADLAND_M = 1.5


@dataclass(frozen=True)
class Plot:
    """What the rows of one map share."""

    row: RowPlan
    row_gap_m: float
    hedge_width_m: float | None = None  # Crowns are trained along the row until they meet, and kept to this width.
    stem_m: float = 0.0  # more bare trunk than the system's usual; less if negative
    shoots_m: float = 0.0  # how far the summer's growth carries leaves from the wood
    potted: bool = False
    gap_share: float = 0.04
    sapling_share: float = 0.04
    obstacles_per_m: float = 0.1


def plant_plot_row(rng: Generator, plot: Plot) -> Row:
    """A level row along x. Its first planting place is at the origin."""
    plan, build = plot.row, BUILDS[plot.row.system]
    gap_m = plan.tree_gap_m or float(np.mean(build.tree_gap_m))
    leaning = plan.system is System.FRUITING_WALL and not plot.hedge_width_m and rng.random() < 0.15
    habit = Habit(plan.system, gap_m, plan.size, rng.uniform(10, 20) if leaning else 0)
    planted = rng.random(plan.trees) >= plot.gap_share
    planted[[0, -1]] = True
    places = np.flatnonzero(planted)
    bases_m = places[:, None] * [gap_m, 0, 0] + rng.normal(0, [0.02 + 0.025 * gap_m, 0.04, 0], (len(places), 3))
    cultivar = canopy.draw_cultivar(rng, FruitColour.RED, 70)
    skeletons, trees = [], []
    for number, (base_m, place) in enumerate(zip(bases_m, places, strict=True), 1):
        young = rng.random() < plot.sapling_share
        size = rng.uniform(0.4, 0.65) if young else plan.size * rng.uniform(0.9, 1.08)
        tiers = grow_tree(rng, replace(habit, size=size), base_m, side=1 if place % 2 else -1)
        skeletons.append(_trained(rng, tiers, plot, gap_m, young))
        foliage = plan.foliage * (0.5 if young else 1) * rng.uniform(0.7, 1.3)
        tree = dress(rng, replace(plan, size=size, foliage=foliage, crop=0.2), skeletons[-1:], cultivar)
        grown_m = rng.uniform(-1, 1, tree.centre_m.shape) * (tree.part == Part.LEAF)[:, None] * plot.shoots_m * size
        tree = replace(tree, centre_m=tree.centre_m + grown_m)
        trees.append(replace(tree, tree_id=tree.tree_id * number, fruit_id=0 * tree.fruit_id))
    length_m = gap_m * (plan.trees - (plan.system is not System.UFO))
    height_m = max(tier.nodes_m[..., 2].max() for tiers in skeletons for tier in tiers)
    bare_m = rng.uniform(0, 1.5)
    grass = furniture.grass(rng, -HEADLAND_M, length_m + HEADLAND_M, plot.row_gap_m / 2, bare_m)
    grass = grass.only(rng.random(len(grass.part)) < rng.random() ** 2)
    held = _potting(rng, bases_m) if plot.potted else _trellis(rng, plot, habit, bases_m, length_m, height_m)
    shapes = Shapes.joined([*trees, grass, *held, *_left_about(rng, plot, length_m)])
    shed = plan.dormant & np.isin(shapes.part, (Part.LEAF, Part.FRUIT))
    return Row(shapes.only(~shed), skeletons, length_m, plot.row_gap_m, height_m, np.zeros(2), bare_m)


def _trained(rng: Generator, tiers: list[Tier], plot: Plot, gap_m: float, young: bool) -> list[Tier]:
    base_m, stretch = tiers[0].nodes_m[0, 0], np.ones(3)
    if plot.hedge_width_m and not young:
        reach_m = np.quantile(np.abs(tiers[-1].nodes_m - base_m)[..., :2], 0.95, axis=(0, 1))
        stretch[:2] = np.array([gap_m * rng.uniform(0.42, 0.62), plot.hedge_width_m / 2]) / reach_m
    trained = []
    for tier in tiers:
        nodes_m = tier.nodes_m - base_m
        leader_m = tiers[0].nodes_m[0] - base_m  # It stays as it is, and the limbs spread from it.
        axis_m = np.stack([np.interp(nodes_m[..., 2], leader_m[:, 2], line) for line in leader_m.T], axis=-1)
        nodes_m += (nodes_m - axis_m) * (stretch - 1)
        nodes_m[..., 2] = np.abs(nodes_m[..., 2] + plot.stem_m * np.clip(nodes_m[..., 2] / 0.5, 0, 1))
        trained.append(replace(tier, nodes_m=base_m + nodes_m))
    return trained


def _potting(rng: Generator, bases_m: Floats) -> list[Shapes]:
    pot, propped = obstacles.pot(*rng.uniform([0.18, 0.25], [0.45, 0.6])), rng.random(len(bases_m)) < rng.random()
    return [obstacles.placed(pot, at_m) for at_m in bases_m] + [
        obstacles.placed(obstacles.props(rng), at_m) for at_m in bases_m[propped]
    ]


def _trellis(rng: Generator, plot: Plot, habit: Habit, bases_m: Floats, length_m: float, top_m: float) -> list[Shapes]:
    """The system's own supports or a hedge's low trellis, and at times a cable overhead or a strut at the end."""
    if plot.hedge_width_m:
        top_m *= rng.uniform(0.75, 1.05)
        along_m = np.arange(rng.uniform(-1, 3), length_m + 1, plot.row.post_gap_m)
        built = furniture.wires(rng, -HEADLAND_M, length_m + HEADLAND_M, max(top_m, 1.5), 0)
        built += furniture.posts(rng, np.outer(along_m, [1, 0, 0]), top_m, 0) if len(along_m) else []
    else:
        built = supports(rng, plot.row, habit, bases_m, length_m)
    if built and rng.random() < 0.25:
        over_m, across_m = np.array([rng.uniform(0, length_m), 0, top_m]), np.array([0, plot.row_gap_m / 2, 0])
        built.append(obstacles.rods(over_m - across_m, over_m + across_m, 0.003, Part.POLE))
    if built and rng.random() < 0.25:
        built.append(obstacles.rods([-HEADLAND_M, 0, 0], [-0.5, 0, 0] + 0.8 * top_m * UP, 0.04, Part.POLE))
    return built


def _left_about(rng: Generator, plot: Plot, length_m: float) -> list[Shapes]:
    spots_m = np.array([(x, side, 0) for x in np.arange(-0.3, length_m + 0.5, 1.7) for side in (-1, 1)])
    spots_m = rng.permutation(spots_m)[: rng.poisson(plot.obstacles_per_m * (length_m + 2))]
    spots_m[:, 1] *= rng.uniform(min(0.9, 0.25 * plot.row_gap_m), plot.row_gap_m / 2 - 0.4, len(spots_m))
    makers = (obstacles.person, obstacles.sign, obstacles.clutter)
    return [obstacles.placed(makers[rng.integers(3)](rng), at_m, rng.uniform(0, 360)) for at_m in spots_m]
