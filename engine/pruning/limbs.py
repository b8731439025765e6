"""From joined pieces to limbs: which piece runs on at a fork, where each limb starts, and how thick it is."""

import math
from dataclasses import dataclass, field

import numpy as np

from engine.arrays import Floats, Ints, unit
from engine.pruning.lines import distances_m, resampled, smoothed

LEAST_SHOOT_M = 0.035  # outside its parent's bark; less is a bump, or the parent's other side
COLLAR_M = 0.025  # the calliper's place outside the parent's bark
GAUGE_M = 0.2  # the stretch over which a diameter is judged
AHEAD = 0.65
STRAIGHT = 8.0  # at a fork, turning by 45° weighs as much as bearing a tenth of the wood
LINE_M = 0.15  # the stretch that points back to a limb's base
TAPER = 0.6  # of its diameter that a limb is taken to lose from base to tip


@dataclass(eq=False)
class Limb:
    """A trunk, or an axis whose first node is on its parent's centre line."""

    line_m: Floats  # (S, 3)
    radius_m: Floats  # (S,)
    pieces: list[int]
    diameter_m: float = 0.0
    miss_m: float = 0.0  # by which its line, drawn backwards, misses the parent's
    clear_m: float = 0.0  # the furthest that it gets from the parent's bark
    children: list["Limb"] = field(default_factory=list)

    @property
    def length_m(self) -> float:
        return float(distances_m(self.line_m)[-1])

    def family(self) -> list["Limb"]:
        """Itself and all that it bears, each limb followed by its own."""
        found, waiting = [], [self]
        while waiting:
            found.append(waiting.pop())
            waiting += found[-1].children[::-1]
        return found


def split_into_axes(order: Ints, parent: Ints, xyz_m: Floats, cells: Ints, outward: Floats) -> list[list[int]]:
    """Runs of pieces, parents first. At a fork, the side that is straightest, thickest and bears most runs on."""
    back = np.arange(len(parent))
    for _ in range(3):
        back = np.where(parent[back] >= 0, parent[back], back)
    heading = unit(xyz_m - xyz_m[back] + 0.02 * outward[back])
    borne, girth, ahead_m, parents = cells.tolist(), cells.tolist(), xyz_m.copy(), parent.tolist()
    heir: dict[int, int] = {}
    best: dict[int, float] = {}
    for piece in order[::-1].tolist():
        if piece in heir:  # What lies ahead is averaged over the next few pieces.
            ahead_m[piece] += AHEAD * (ahead_m[heir[piece]] - ahead_m[piece])
            girth[piece] += AHEAD * (girth[heir[piece]] - girth[piece])
        if (before := parents[piece]) >= 0:
            borne[before] += borne[piece]
            step_m = ahead_m[piece] - xyz_m[before]
            straight = step_m @ heading[before] / (math.hypot(*step_m) + 1e-9)
            claim = math.log(borne[piece] * girth[piece]) + STRAIGHT * straight
            if claim > best.get(before, -math.inf):
                heir[before], best[before] = piece, claim
    axes = [[piece] for piece in order.tolist() if heir.get(parents[piece]) != piece]
    for axis in axes:
        while axis[-1] in heir:
            axis.append(heir[axis[-1]])
    return axes


def attach(pieces: list[int], xyz_m: Floats, radius_m: Floats, bearer: Limb) -> Limb | None:
    """The limb that these pieces make on a bearer; None if they do not stand out from it."""
    line_m, radius_m = xyz_m[pieces], radius_m[pieces]
    apart_m = np.linalg.norm(line_m[:, None] - bearer.line_m, axis=2)
    near = apart_m.argmin(axis=1)
    outside_m = apart_m.min(axis=1) - bearer.radius_m[near]
    if outside_m.max() < LEAST_SHOOT_M + 0.5 * bearer.radius_m[near[0]]:
        return None
    first = int(np.argmax(outside_m > min(0.015, outside_m.max() / 2)))  # Nearer pieces are part bark.
    line_m, radius_m, near = smoothed(line_m[first:]), radius_m[first:], near[first:]
    along_m = distances_m(line_m)
    base_m, miss_m = _base(line_m[: max(np.searchsorted(along_m, LINE_M + 2 * radius_m[0]), 2)], bearer, near[0])
    bark_m = bearer.radius_m[near[0]]
    along_m += max(np.linalg.norm(line_m[0] - base_m) - bark_m - COLLAR_M, 0)
    taper = 1 - TAPER * along_m / max(along_m[-1], 0.3)
    gauged = slice(max(np.searchsorted(along_m, GAUGE_M + 4 * radius_m[0]), 3))
    sized_m = np.sort((radius_m / taper)[gauged])
    base_radius_m = min(float(sized_m[(len(sized_m) - 1) // 2]), bearer.diameter_m / 2)
    radius_m = np.append(base_radius_m, base_radius_m * taper)
    return Limb(np.vstack([base_m, line_m]), radius_m, pieces, 2 * base_radius_m, miss_m, float(outside_m.max()))


def _base(start_m: Floats, bearer: Limb, near: int) -> tuple[Floats, float]:
    """Where the start of a limb, drawn backwards, comes nearest to the bearer's centre line; and how near."""
    if len(start_m) < 2:
        return bearer.line_m[near], 0.0
    half = len(start_m) // 2
    heading = unit(start_m[-half:].sum(axis=0) - start_m[:half].sum(axis=0))
    stretch_m = resampled(bearer.line_m[max(near - 8, 0) : near + 5], 0.01)
    offset_m = start_m[:half].mean(axis=0) - stretch_m
    back_m = np.maximum(offset_m @ heading, 0)
    miss_m = np.linalg.norm(offset_m - back_m[:, None] * heading, axis=1)
    best = (miss_m + 0.12 * back_m).argmin()  # Of near misses, the closer place wins.
    return stretch_m[best], float(miss_m[best])
