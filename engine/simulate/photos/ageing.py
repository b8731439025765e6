"""Give a simulated tree what a camera sees and a scanner hardly does: crooks, old cuts, whips and spurs."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation

from engine.arrays import Floats, Ints, unit
from engine.names import System
from engine.simulate.skeleton import UP, Habit, Tier, grow_tree
from engine.simulate.systems import BUILDS

LEADERS = (System.TALL_SPINDLE, System.CENTRAL_LEADER)
CROOKS_M = ((2.2, 0.05), (0.55, 0.016), (0.16, 0.005))  # wavelength, and the most that it moves the wood


@dataclass(frozen=True, eq=False)
class Aged:
    """A tree whose foot is at the origin."""

    system: System
    tiers: list[Tier]  # the trunk, its limbs, then shoots of any order
    limb: list[Ints]  # for each axis of each tier: 0 on the trunk, else the number of the limb that bears it
    spurs: Tier  # too short to count as branches


def aged_tree(rng: Generator, system: System, veteran: bool = False) -> Aged:
    """A veteran has a stouter trunk and limbs, and leans further."""
    habit = Habit(system, rng.uniform(*BUILDS[system].tree_gap_m), rng.uniform(0.7, 1), 0)
    tiers = grow_tree(rng, habit, np.zeros(3), 1)
    limb = [np.zeros(1, int), np.arange(1, len(tiers[1].parent) + 1)]
    for tier in tiers[2:]:
        limb.append(limb[-1][tier.parent])
    if system in LEADERS and rng.random() < 0.75:
        tiers = _headed(rng, tiers, limb)
    if veteran:
        trunk_m, stouter = tiers[0].radius_m, rng.uniform(1.1, 1.4)
        tiers[0] = replace(tiers[0], radius_m=stouter * (0.8 * trunk_m + 0.2 * trunk_m[:, :1]))
        tiers[1] = replace(tiers[1], radius_m=tiers[1].radius_m * rng.uniform(1, 1.6, (len(limb[1]), 1)))
    kept = rng.random(len(limb[-1])) < rng.uniform(0.05, 0.55)
    tiers[-1], limb[-1] = (
        Tier(tiers[-1].nodes_m[kept], tiers[-1].radius_m[kept], tiers[-1].parent[kept]),
        limb[-1][kept],
    )
    tiers.append(_shoots(rng, tiers[1], int(rng.integers(1, 40)), 0.11, rng.uniform(0.0016, 0.0035)))
    limb.append(limb[1][tiers[-1].parent])
    tiers.append(_shoots(rng, tiers[1], int(rng.integers(4, 40)), rng.uniform(0.2, 0.55), rng.uniform(0.0013, 0.0036)))
    limb.append(limb[1][tiers[-1].parent])
    tiers.append(
        _shoots(rng, tiers[0], int(rng.integers(1, 22)), rng.uniform(0.11, 0.4), rng.uniform(0.0018, 0.005), 0.25)
    )
    limb.append(len(limb[1]) + 1 + np.arange(len(tiers[-1].parent)))
    bearers = [tier for tier in tiers if len(tier.parent)]
    per_m, stout_m = rng.uniform(1, 11), rng.uniform(0.002, 0.0045)
    spurs = [_shoots(rng, tier, 1 + int(tier.length_m.sum() * per_m), 0.018, stout_m) for tier in bearers]
    ends = Tier(
        np.concatenate([tier.nodes_m[:, [0, -1]] for tier in spurs]),
        np.concatenate([tier.radius_m[:, [0, -1]] for tier in spurs]),
        np.concatenate([tier.parent for tier in spurs]),
    )
    finer = map(_finer, tiers, (3, 3, *[2] * len(tiers)))
    *tiers, ends = _crooked(rng, [*finer, ends], system in LEADERS, 8 if veteran else 3.5)
    return Aged(system, tiers, limb, ends)


def _headed(rng: Generator, tiers: list[Tier], limb: list[Ints]) -> list[Tier]:
    """An older tree, held to its space: a stout, topped leader and limbs that were cut back."""
    trunk, limbs = tiers[:2]
    taper = np.linspace(1, rng.uniform(0.3, 0.8), trunk.radius_m.shape[1])
    taper[:2] *= rng.uniform(1, 1.4)
    headed = [replace(trunk, radius_m=rng.uniform(0.028, 0.07) * taper[None])]
    shrink = np.minimum(rng.uniform(0.45, 1) * rng.uniform(0.3, 1.3, len(limb[1])) / limbs.length_m, 1.4)
    slim = min(rng.uniform(0.006, 0.013) / limbs.radius_m[:, 0].mean(), 1.3)
    for tier, number in zip(tiers[1:], limb[1:], strict=True):
        base_m = limbs.nodes_m[number - 1, :1]
        nodes_m = base_m + (tier.nodes_m - base_m) * shrink[number - 1, None, None]
        blunt_m = 0.7 * tier.radius_m + 0.3 * tier.radius_m[:, :1]
        headed.append(Tier(nodes_m, np.maximum(blunt_m * slim, 0.002), tier.parent))
    return headed


def _shoots(rng: Generator, bearer: Tier, count: int, length_m: float, radius_m: float, start: float = 0.15) -> Tier:
    """Growth of one year, which leaves the bark sideways and bends towards the light."""
    parent, along = bearer.spots(rng, count, start)
    along[rng.random(count) < 0.25 * (length_m > 0.1)] = 1
    base_m, direction, bark_m = bearer.at(parent, along)
    sideways = unit(np.cross(direction, rng.normal(size=(count, 3))))
    heading = unit(direction * np.where(along == 1, 1.5, 0.4)[:, None] + sideways)
    rise = rng.normal(rng.uniform(0.2, 1.6), 0.6, (count, 1, 1)) * np.linspace(0, 1, 6)[:, None] * UP
    lengths_m = length_m * rng.uniform(0.4, 1.6, count) + bark_m
    steps_m = unit(heading[:, None] + rise * (length_m > 0.1)) * lengths_m[:, None, None] / 6
    nodes_m = base_m[:, None] + np.pad(steps_m.cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))
    return Tier(nodes_m, radius_m * rng.uniform(0.75, 1.3, (count, 1)) * np.linspace(1, 0.55, 7), parent)


def _finer(tier: Tier, times: int) -> Tier:
    nodes = tier.radius_m.shape[1]
    weights = make_interp_spline(np.arange(nodes), np.eye(nodes), k=1)(np.arange((nodes - 1) * times + 1) / times)
    return Tier(weights @ tier.nodes_m, tier.radius_m @ weights.T, tier.parent)


def _crooked(rng: Generator, tiers: list[Tier], round_crown: bool, lean_deg: float) -> list[Tier]:
    """Bend space itself, so that every join stays joined. Then turn the tree and lean it."""
    wavelength_m, most_m = np.repeat(CROOKS_M, 4, axis=0).T
    waves = unit(rng.normal(size=(len(most_m), 3))) * 2 * np.pi / wavelength_m[:, None]
    sways_m = rng.normal(size=waves.shape) * most_m[:, None] * rng.uniform(0.1, 0.65)
    phase = rng.uniform(0, 2 * np.pi, len(most_m))
    turn_deg = rng.uniform(-1, 1) * (180 if round_crown else 30)
    pose = Rotation.from_euler("zy", [turn_deg, rng.normal(0, lean_deg)], degrees=True).as_matrix()

    def bent(nodes_m: Floats) -> Floats:
        return (nodes_m + (np.sin(nodes_m @ waves.T + phase) - np.sin(phase)) @ sways_m) @ pose.T

    knots = [rng.lognormal(0, 0.1 if order else 0.035, tier.radius_m.shape) for order, tier in enumerate(tiers)]
    return [Tier(bent(t.nodes_m), t.radius_m * knot, t.parent) for t, knot in zip(tiers, knots, strict=True)]
