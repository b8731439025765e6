"""Grow the wood of one tree. The row runs along x."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from engine.arrays import Floats, Ints, unit
from engine.names import System
from engine.simulate.systems import BUILDS, Build

UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True, eq=False)
class Tier:
    """The A axes of one branching order, each a line through S nodes."""

    nodes_m: Floats  # (A, S, 3)
    radius_m: Floats  # (A, S)
    parent: Ints  # (A,), row in the tier before; -1 for the trunk

    @property
    def length_m(self) -> Floats:
        return np.linalg.norm(np.diff(self.nodes_m, axis=1), axis=2).sum(axis=1)

    def at(self, axis: Ints, along: Floats) -> tuple[Floats, Floats, Floats]:
        """Position, direction and radius at a share `along` (0 to 1) of each given axis."""
        place = np.minimum(along, 0.9999) * (self.nodes_m.shape[1] - 1)
        node = place.astype(int)
        start, step = self.nodes_m[axis, node], self.nodes_m[axis, node + 1] - self.nodes_m[axis, node]
        return start + step * (place - node)[:, None], unit(step), self.radius_m[axis, node]

    def spots(self, rng: Generator, count: int, start: float = 0.1) -> tuple[Ints, Floats]:
        """Random (axis, along) places, spread evenly over the tier's length."""
        length_m = self.length_m
        return rng.choice(len(length_m), count, p=length_m / length_m.sum()), rng.uniform(start, 1, count)


@dataclass(frozen=True)
class Habit:
    """What the trees of one row share."""

    system: System
    tree_gap_m: float
    size: float  # 1 for mature trees
    arm_lean_deg: float  # across the row; 0 except on a V trellis


def grow_tree(rng: Generator, habit: Habit, base_m: Floats, side: int) -> list[Tier]:
    """Trunk, limbs and their shoots, as one tier for each order. `side` (±1) picks the arm of a V."""
    build = BUILDS[habit.system]
    trunk = _trunk(rng, habit, build, base_m, side)
    tiers = [trunk, _limbs(rng, habit, build, trunk)]
    if habit.system is System.OPEN_VASE:
        tiers.append(_laterals(rng, tiers[-1], per_m=4, length_m=0.75 * habit.size))
    if habit.system is System.CENTRAL_LEADER:
        tiers.append(_laterals(rng, tiers[-1], per_m=2.5, length_m=0.4 * habit.size))
    flat = habit.system in (System.FRUITING_WALL, System.UFO)
    tiers.append(_laterals(rng, tiers[-1], per_m=rng.uniform(5, 10), length_m=0.13 if flat else 0.18))
    return tiers


def grow_sapling(rng: Generator, base_m: Floats) -> list[Tier]:
    """A tree in its first years: a thin stem, and a few long shoots that sweep upwards. Bare, it looks like a stake."""
    height_m, root = rng.uniform(1.3, 2.6, 1), np.array([-1])
    lean = _direction(np.abs(rng.normal(0, 6, 1)), rng.uniform(0, 360, 1))
    line_m = _wander(rng, base_m[None], lean, height_m, 25, wobble=rng.uniform(0.01, 0.05), rise=rng.uniform(0, 0.5, 1))
    trunk = Tier(line_m, _taper(rng.uniform(0.007, 0.022, 1), 25, 0.3), root)
    count, lowest = int(rng.integers(1, 12)), rng.uniform(0.1, 0.55)
    parent = np.zeros(count, int)
    fork_m, _, radius_m = trunk.at(parent, rng.uniform(lowest, lowest + rng.uniform(0.1, 0.4), count))
    heading = _direction(rng.uniform(15, 50) * rng.uniform(0.7, 2, count), rng.uniform(0, 360, count))
    length_m, rise = height_m * rng.uniform(0.1, 0.5, count), rng.uniform(0, 2.5) * rng.uniform(0.5, 1, count)
    shoots_m = _wander(rng, fork_m, heading, length_m, 10, wobble=0.04, rise=rise)
    limbs = Tier(shoots_m, _taper(radius_m * rng.uniform(0.35, 0.8, count), 10, 0.5), parent)
    return [trunk, limbs, _laterals(rng, limbs, per_m=rng.uniform(0, 2), length_m=0.08)]


def _direction(angle_deg: Floats, bearing_deg: Floats) -> Floats:
    angle, bearing = np.radians(angle_deg), np.radians(bearing_deg)
    return np.stack([np.sin(angle) * np.cos(bearing), np.sin(angle) * np.sin(bearing), np.cos(angle)], axis=-1)


def _wander(
    rng: Generator, base_m: Floats, heading: Floats, length_m: Floats, nodes: int, *, wobble: float, rise: Floats
) -> Floats:
    """Lines that stray from their heading at random, and curve up or down by `rise`."""
    along = np.linspace(0, 1, nodes - 1)[None, :, None]
    stray = np.cumsum(rng.normal(0, wobble, (len(base_m), nodes - 1, 3)), axis=1)
    steps = unit(heading[:, None] + stray + rise[:, None, None] * along * UP) * (length_m / (nodes - 1))[:, None, None]
    return base_m[:, None] + np.pad(np.cumsum(steps, axis=1), ((0, 0), (1, 0), (0, 0)))


def _taper(base_radius_m: Floats, nodes: int, tip_share: float) -> Floats:
    return np.maximum(base_radius_m[:, None] * np.linspace(1, tip_share, nodes), 0.0018)


def _trunk(rng: Generator, habit: Habit, build: Build, base_m: Floats, side: int) -> Tier:
    nodes, tip_share = 25, 0.2
    along = np.linspace(0, 1, nodes)
    line_m = np.zeros((nodes, 3))
    if habit.system is System.UFO:  # planted at a slant, then bent level into a cordon
        line_m[:, 0] = along**1.4 * habit.tree_gap_m * 0.95
        line_m[:, 2] = rng.uniform(0.5, 0.7) * (1 - np.exp(-7 * along))
        tip_share = 0.5
    elif habit.system is System.OPEN_VASE:
        line_m[:, 2] = along * rng.uniform(0.55, 1.0)
        tip_share = 0.9
    else:
        line_m[:, 2] = along * rng.uniform(*build.height_m) * habit.size
        line_m[:, 1] = line_m[:, 2] * np.tan(np.radians(side * habit.arm_lean_deg))
    step_m = np.linalg.norm(line_m[1] - line_m[0])
    line_m[1:, :2] += np.cumsum(rng.normal(0, 0.07 * step_m, (nodes - 1, 2)), axis=0)
    line_m[:, :2] += line_m[:, 2:] * rng.normal(0, 0.025, 2)
    radius_m = _taper(np.array([rng.uniform(*build.trunk_diameter_mm) * habit.size / 2000]), nodes, tip_share)
    radius_m[0, :2] *= rng.uniform(1, 1.35)  # the graft union
    return Tier((base_m + line_m)[None], radius_m, np.array([-1]))


def _limbs(rng: Generator, habit: Habit, build: Build, trunk: Tier) -> Tier:
    count = round(rng.uniform(*build.limbs))
    index = np.arange(count)
    angle_deg = rng.uniform(*build.limb_angle_deg, count)
    length_m = rng.uniform(*build.limb_length_m, count) * habit.size
    diameter_mm = rng.uniform(*build.limb_diameter_mm, count) * habit.size
    lowest = min(rng.uniform(0.5, 0.9) / trunk.length_m[0], 0.8)
    along = np.sort(rng.uniform(lowest, 0.97, count))
    bearing_deg = rng.uniform(0, 360) + 137.5 * index + rng.normal(0, 20, count)
    rise, wobble = rng.normal(-0.15, 0.35, count), 0.09
    match habit.system:
        case System.FRUITING_WALL:  # two limbs tied to each wire
            along = lowest + (0.95 - lowest) * (index // 2) / (count // 2)
            bearing_deg = 180.0 * (index % 2) + rng.normal(0, 8, count)
            rise, wobble = rise * 0.2, 0.04
        case System.OPEN_VASE:
            bearing_deg = rng.uniform(0, 360) + 360 * index / count + rng.normal(0, 12, count)
            rise, wobble = rng.uniform(0.3, 1.0, count), 0.06
        case System.UFO:
            along = np.linspace(0.25, 0.98, count)
            rise, wobble = np.full(count, 1.5), 0.03
        case _:  # a cone, which hardly reaches past the next trunk
            length_m = np.sort(length_m)[::-1] * (1.05 - 0.35 * along)
            reach_m = 0.75 * habit.tree_gap_m / np.maximum(np.abs(np.cos(np.radians(bearing_deg))), 0.1)
            length_m = np.minimum(length_m, reach_m)
    if habit.system is not System.OPEN_VASE:
        unruly = rng.random(count) < rng.uniform(0.1, 0.25)  # too thick, or too steep
        thick = unruly & (rng.random(count) < 0.5)
        diameter_mm[thick] *= 1.4
        angle_deg[unruly & ~thick] *= 0.35
    parent = np.zeros(count, int)
    base_m, _, trunk_radius_m = trunk.at(parent, along)
    nodes_m = _wander(rng, base_m, _direction(angle_deg, bearing_deg), length_m, 10, wobble=wobble, rise=rise)
    return Tier(nodes_m, _taper(np.minimum(diameter_mm / 2000, 0.8 * trunk_radius_m), 10, 0.3), parent)


def _laterals(rng: Generator, bearer: Tier, *, per_m: float, length_m: float) -> Tier:
    count = max(int(bearer.length_m.sum() * per_m), 4)
    parent, along = bearer.spots(rng, count)
    base_m, direction, radius_m = bearer.at(parent, along)
    sideways = unit(np.cross(direction, rng.normal(size=(count, 3))))
    heading = unit(0.5 * direction + sideways + 0.3 * UP)
    lengths_m = length_m * np.minimum(rng.lognormal(-0.15, 0.55, count), 2.5)
    nodes_m = _wander(rng, base_m, heading, lengths_m, 5, wobble=0.12, rise=rng.normal(0.2, 0.4, count))
    return Tier(nodes_m, _taper(np.minimum(0.002 + 0.011 * lengths_m, 0.7 * radius_m), 5, 0.45), parent)
