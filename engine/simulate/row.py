"""Plant a row along x, with its first tree at the origin."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from engine.arrays import Bools, Floats
from engine.names import FruitColour, Part, System
from engine.simulate import canopy, furniture
from engine.simulate.phenology import in_bloom, still_hanging
from engine.simulate.shapes import Form, Shapes
from engine.simulate.skeleton import Habit, Tier, grow_sapling, grow_tree
from engine.simulate.systems import BUILDS


@dataclass(frozen=True)
class RowPlan:
    """What to plant. Whatever is left as None is drawn from the system's range."""

    system: System = System.TALL_SPINDLE
    trees: int = 4  # planting places; a few are gaps
    colour: FruitColour = FruitColour.RED
    dormant: bool = False
    fruit_diameter_mm: float | None = None
    tree_gap_m: float | None = None
    size: float = 1.0  # under 1 for young trees
    crop: float = 1.0  # times the usual load
    foliage: float = 1.0  # times the usual leaf area
    markers_per_tree: float = 0.3
    post_gap_m: float = 11.0
    season: int = 0  # Each has its own leaves and fruit, on the same wood and trellis.
    felled: tuple[int, ...] = ()  # ids of the trees that are gone
    saplings: bool = False
    bloom: bool = False
    tufts: bool = False  # A dormant tree has kept the leaves at its tips.


@dataclass(frozen=True, eq=False)
class Row:
    shapes: Shapes
    skeletons: list[list[Tier]]  # of tree 1, 2, ...
    length_m: float
    row_gap_m: float
    height_m: float
    slope: Floats  # (2,), rise for each metre of x and y
    bare_strip_m: float


def plant_row(rng: Generator, plan: RowPlan) -> Row:
    build = BUILDS[plan.system]
    v_trellis = plan.system is System.FRUITING_WALL and rng.random() < 0.3
    gap_m = plan.tree_gap_m or rng.uniform(*build.tree_gap_m)
    habit = Habit(plan.system, gap_m, plan.size, rng.uniform(10, 20) if v_trellis else 0)
    cultivar = canopy.draw_cultivar(rng, plan.colour, plan.fruit_diameter_mm or rng.uniform(*build.fruit_diameter_mm))
    slope = rng.uniform(-0.07, 0.07, 2)
    planted = rng.random(plan.trees) > rng.uniform(0.02, 0.05)
    planted[[0, -1]] = True
    places = np.flatnonzero(planted)
    bases_m = (places[:, None] * [gap_m, 0, 0] + rng.normal(0, 0.03, (len(places), 3))) * [1, 1, 0]
    skeletons = [
        grow_sapling(rng, base_m) if plan.saplings else grow_tree(rng, habit, base_m, side=1 if place % 2 else -1)
        for base_m, place in zip(_on_slope(bases_m, slope), places, strict=True)
    ]
    trees = _dress(rng, plan, skeletons, cultivar)
    height_m = max(tier.nodes_m[..., 2].max() - tiers[0].nodes_m[0, 0, 2] for tiers in skeletons for tier in tiers)
    length_m = gap_m * (plan.trees - (0 if plan.system is System.UFO else 1))
    row_gap_m, bare_strip_m = rng.uniform(*build.row_gap_m), rng.uniform(1, 1.5) * (rng.random() < 0.85)

    fallen = int((trees.fruit_id > 0).sum() * rng.uniform(0, 0.1))
    level = [
        furniture.grass(rng, -2, length_m + 2, row_gap_m / 2, bare_strip_m),
        furniture.windfalls(rng, bases_m, cultivar, fallen),
        *_supports(rng, plan, habit, bases_m, length_m),
    ]
    sloped = [replace(group, centre_m=_on_slope(group.centre_m, slope)) for group in level]
    spots_m = rng.choice(trees.centre_m, rng.poisson(plan.markers_per_tree * len(places)))
    markers = furniture.markers(rng, spots_m + rng.normal(0, 0.15, spots_m.shape))
    if plan.season:  # Drawn last, so that all else stays as it was.
        trees = _dress(rng.spawn(plan.season)[-1], plan, skeletons, cultivar)
    shapes = Shapes.joined([trees, *sloped, *markers])
    shed = plan.dormant & (np.isin(shapes.part, (Part.LEAF, Part.FRUIT)) | is_windfall(shapes))
    if plan.tufts:
        shed &= ~still_hanging(rng, shapes, skeletons)
    shapes = shapes.only(~shed & ~np.isin(shapes.tree_id, plan.felled))
    if plan.bloom:
        shapes = in_bloom(rng, shapes.only(~is_windfall(shapes)))
    return Row(shapes, skeletons, length_m, row_gap_m, height_m, slope, bare_strip_m)


def is_windfall(shapes: Shapes) -> Bools:
    return (shapes.part == Part.GROUND) & (shapes.form == Form.BALL)


def _on_slope(points_m: Floats, slope: Floats) -> Floats:
    return points_m + np.outer(points_m[:, :2] @ slope, [0, 0, 1])


def _dress(rng: Generator, plan: RowPlan, skeletons: list[list[Tier]], cultivar: canopy.Cultivar) -> Shapes:
    build = BUILDS[plan.system]
    usual_crop = rng.uniform(*build.fruit) * plan.crop * plan.size**2
    if plan.system is System.UFO and cultivar.fruit_diameter_mm > 32:  # apples on a planar cordon
        usual_crop /= 7
    usual_area_m2 = rng.uniform(*build.leaf_area_m2) * plan.foliage * plan.size**2
    crop_cv, guarded = rng.uniform(0.25, 0.4), rng.random() < 0.2
    groups, next_fruit_id = [], 1
    for tree_id, tiers in enumerate(skeletons, 1):
        groups += canopy.wood(rng, tiers, cultivar, tree_id)
        if guarded:
            groups.append(canopy.guard(rng, tiers[0], tree_id))
        count = round(usual_crop * rng.gamma(crop_cv**-2, crop_cv**2))
        crop = canopy.fruit(rng, tiers, cultivar, count, tree_id, next_fruit_id)
        groups += [crop, canopy.leaves(rng, tiers, cultivar, usual_area_m2 * rng.uniform(0.8, 1.2), crop, tree_id)]
        next_fruit_id += len(crop.fruit_id)
    return Shapes.joined(groups)


def _supports(rng: Generator, plan: RowPlan, habit: Habit, bases_m: Floats, length_m: float) -> list[Shapes]:
    staked = plan.system in (System.TALL_SPINDLE, System.CENTRAL_LEADER) and rng.random() < 0.35
    supports = [furniture.stakes(rng, bases_m, rng.uniform(1.2, 3))] if staked else []
    if rng.random() < BUILDS[plan.system].trellis_chance:
        every = max(round(plan.post_gap_m / habit.tree_gap_m), 1)
        before = np.arange(rng.integers(min(every, plan.trees)) - 1, plan.trees, every)
        feet_m = np.outer((before + rng.uniform(0.25, 0.75, len(before))) * habit.tree_gap_m, [1, 0, 0])
        height_m = rng.uniform(2.4, 3.6)
        supports += furniture.posts(rng, feet_m, height_m, habit.arm_lean_deg)
        supports += furniture.wires(rng, -1, length_m + 1, height_m, habit.arm_lean_deg)
    return supports
