"""Trace each trunk from its foot, and fit a tube to it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from engine.arrays import Bools, Floats, Ints, group_means, unit
from engine.orchard.spheres import fit_spheres
from engine.pruning.lines import across, distances_m, resampled, smoothed, summed_from_root
from engine.pruning.web import Web

STEP_M = 0.05
TRUNK_TOLL = 0.15  # against 1 for other wood
SHORTEST_M = 0.25
ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Tube:
    line_m: Floats  # (S, 3)
    radius_m: Floats  # (S,)
    noise_m: float  # of the points about the bark

    def outside_m(self, xyz_m: Floats, reach_m: float = np.inf) -> Floats:
        """How far each point is outside the bark; infinite if further than `reach_m` from the centre line."""
        fine_m = resampled(self.line_m, 0.01)
        radius_m = np.interp(distances_m(fine_m), distances_m(self.line_m), self.radius_m)
        distance_m, near = KDTree(fine_m).query(xyz_m, distance_upper_bound=reach_m)
        return distance_m - np.append(radius_m, 0)[near]


def trace_trunks(web: Web, trunk_share: Floats, feet: Ints, *, leader: bool) -> list[Floats | None]:
    """The way over the bark from each foot to its trunk's end; None where there is hardly any.

    Args:
        trunk_share: (C,) how surely each cell is trunk.
        leader: Whether the trunk runs on to the top of the tree. If not, it ends where it stops looking like one.
    """
    if (feet < 0).all():
        return [None] * len(feet)
    _, before, source = web.reach(feet[feet >= 0], 1 - (1 - TRUNK_TOLL) * trunk_share)
    step_m = np.where(before[:, None] < 0, 0, web.xyz_m - web.xyz_m[np.maximum(before, 0)])
    length_m = np.linalg.norm(step_m, axis=1)
    seen_m = np.minimum(length_m, 2 * web.touch_m)
    if leader:
        worth_m = step_m[:, 2] * (0.5 + trunk_share) + 0.1 * seen_m - 0.5 * (length_m - seen_m)
    else:
        worth_m = seen_m * trunk_share - 2 * length_m * (1 - trunk_share) - (length_m - seen_m)
    worth_m = summed_from_root(worth_m, before)
    ways: list[Floats | None] = []
    for foot in feet:
        way = [int(np.argmax(np.where(source == foot, worth_m, -np.inf)))]
        while before[way[-1]] >= 0:
            way.append(before[way[-1]])
        way_m = web.xyz_m[way[::-1]]
        ways.append(way_m if foot >= 0 and np.linalg.norm(way_m[-1] - way_m[0]) >= SHORTEST_M else None)
    return ways


def fit_tube(way_m: Floats, points_m: Floats, on_trunk: Bools, widest_m: float) -> Tube:
    """Circles along a way over the bark, fitted first to the trunk's points within `widest_m` of it."""
    line_m = smoothed(resampled(way_m, STEP_M), 4)
    boxed = ((points_m > line_m.min(axis=0) - widest_m) & (points_m < line_m.max(axis=0) + widest_m)).all(axis=1)
    points_m, on_trunk = points_m[boxed], on_trunk[boxed]
    distance_m = KDTree(line_m).query(points_m, distance_upper_bound=widest_m)[0]
    near = np.isfinite(distance_m)
    points_m, used = points_m[near], (on_trunk | (distance_m < 0.035))[near]
    tube = Tube(line_m, np.full(len(line_m), 0.01), 0.003)
    for _ in range(ROUNDS):
        if used.sum() < 10:
            break
        tube = _refitted(tube.line_m, points_m[used])
        used = tube.outside_m(points_m, widest_m) < 0.006 + 2 * tube.noise_m
    return tube


def _refitted(line_m: Floats, points_m: Floats) -> Tube:
    axes = across(unit(np.gradient(smoothed(line_m, 2), axis=0)))
    seen, station = np.unique(KDTree(line_m).query(points_m)[1], return_inverse=True)
    flat_m = np.einsum("nc,nkc->nk", points_m - line_m[seen][station], axes[seen][station])
    centre_m, radius_m = fit_circles(flat_m, station)
    error_m = np.linalg.norm(flat_m - centre_m[station], axis=1) - radius_m[station]
    centre_m = line_m[seen] + np.einsum("sk,skc->sc", centre_m, axes[seen])
    stations = np.arange(len(line_m))
    shift_m = np.column_stack([np.interp(stations, seen, column) for column in (centre_m - line_m[seen]).T])
    shift_m = ndimage.median_filter(shift_m, (3, 1), mode="mirror")
    radius_m = ndimage.median_filter(np.interp(stations, seen, radius_m), 7, mode="mirror")
    return Tube(smoothed(line_m + shift_m), np.maximum(radius_m, 0.002), 1.48 * float(np.median(np.abs(error_m))))


def fit_circles(flat_m: Floats, group: Ints) -> tuple[Floats, Floats]:
    """A circle for each group of (N, 2) points. One that runs off, as on a flat patch, gives way to their spread."""
    middle_m = group_means(flat_m, group)
    spread_m = group_means(np.linalg.norm(flat_m - middle_m[group], axis=1)[:, None], group)[:, 0]
    centre_m, radius_m = fit_spheres(flat_m, group, middle_m)
    sound = (radius_m < 2 * spread_m) & (np.bincount(group) >= 6)
    return np.where(sound[:, None], centre_m, middle_m), np.where(sound, radius_m, spread_m)
