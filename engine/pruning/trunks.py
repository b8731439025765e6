"""Trace each trunk from its foot, and fit a tube to it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from engine.arrays import Bools, Floats, Ints, group_means, unit
from engine.names import Part
from engine.orchard.spheres import fit_spheres
from engine.pruning.lines import across, distances_m, resampled, smoothed, summed_from_root
from engine.pruning.web import weave

STEP_M = 0.05
CELL_M = 0.02
FOOT_M, HIDDEN_FOOT_M = 0.35, 1.5  # from a tree's place to the first of its trunk: sideways, and in all
TRUNK_TOLL = (0.6, 0.15)
POLE_TOLL, SIDEWAYS_TOLL = 0.3, 8.0
W = (0.7, 0.7, 1.0)
RK = 1.7
SHORTEST_M = 0.25
ROUNDS = 3
BEND_DEG = 16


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


def trace_trunks(points_m: Floats, part: Ints, feet_m: Floats, up: Floats | None) -> list[Floats | None]:
    """The way over the bark from each foot to its trunk's end; None where there is hardly any.

    Poles are among the points, since a trunk beside its stake is often taken for one, and the stake for the trunk.

    Args:
        up: The way that a leader runs, on to the top of its tree. With None, a trunk ends where the network says.
    """
    web = weave(points_m, CELL_M)
    trunk, pole = group_means(part[:, None] == [Part.TRUNK, Part.POLE], web.of_point).T
    feet = _feet(web.xyz_m, trunk, feet_m)
    if (feet < 0).all():
        return [None] * len(feet)
    toll = 1 - (1 - (TRUNK_TOLL[up is None])) * trunk + POLE_TOLL * pole
    toll = toll[web.start] + toll[web.end]
    if up is not None:
        toll *= 1 + SIDEWAYS_TOLL * (1 - (unit(web.xyz_m[web.end] - web.xyz_m[web.start]) @ up) ** 2)
    _, before, source = web.reach(feet[feet >= 0], toll)
    step_m = np.where(before[:, None] < 0, 0, web.xyz_m - web.xyz_m[np.maximum(before, 0)])
    length_m = np.linalg.norm(step_m, axis=1)
    seen_m = np.minimum(length_m, 2 * web.touch_m)
    if up is None:
        worth_m = seen_m * trunk - 2 * length_m * (1 - trunk) - (length_m - seen_m)
    else:
        rise_m = step_m @ up
        worth_m = rise_m * (1 + W[0] * trunk - W[1] * pole) - W[2] * (length_m - rise_m) - 0.5 * (length_m - seen_m)
    worth_m = summed_from_root(worth_m, before)
    ways: list[Floats | None] = []
    for foot in feet:
        way = [int(np.argmax(np.where(source == foot, worth_m, -np.inf)))]
        while before[way[-1]] >= 0:
            way.append(before[way[-1]])
        way_m = web.xyz_m[way[::-1]]
        ways.append(way_m if foot >= 0 and np.linalg.norm(way_m[-1] - way_m[0]) >= SHORTEST_M else None)
    return ways


def _feet(cells_m: Floats, trunk: Floats, feet_m: Floats) -> Ints:
    """The cell that each trunk starts from, or -1. Leaves or grass may hide it for some way up."""
    feet = np.full(len(feet_m), -1)
    for tree, near in enumerate(KDTree(cells_m[:, :2]).query_ball_point(feet_m[:, :2], FOOT_M)):
        away_m = np.linalg.norm((cells_m[near] - feet_m[tree]) * [2, 2, 1], axis=1)
        away_m += np.minimum(5 * away_m.min(initial=1), 0.5) * (1 - trunk[near])
        if len(near) and away_m.min() < HIDDEN_FOOT_M and near[away_m.argmin()] not in feet:
            feet[tree] = near[away_m.argmin()]
    return feet


def fit_tube(way_m: Floats, points_m: Floats, on_trunk: Bools, widest_m: float) -> Tube:
    """Circles along a way over the bark, fitted first to the trunk's points within `widest_m` of it."""
    line_m = smoothed(resampled(way_m, STEP_M), 4)
    boxed = ((points_m > line_m.min(axis=0) - widest_m) & (points_m < line_m.max(axis=0) + widest_m)).all(axis=1)
    points_m, on_trunk = points_m[boxed], on_trunk[boxed]
    distance_m = KDTree(line_m).query(points_m, distance_upper_bound=widest_m)[0]
    near = np.isfinite(distance_m)
    # The way is on the bark, so the far side of the trunk is under twice as far from it as the usual point.
    reach_m = RK * np.median(distance_m[near & on_trunk]) if (near & on_trunk).any() else 0
    points_m, used = points_m[near], ((on_trunk & (distance_m < reach_m)) | (distance_m < 0.035))[near]
    tube = Tube(line_m, np.full(len(line_m), 0.01), 0.003)
    for _ in range(ROUNDS):
        if used.sum() < 10:
            break
        tube = _refitted(tube.line_m, points_m[used])
        used = tube.outside_m(points_m, widest_m) < 0.006 + 2 * tube.noise_m
    return tube


def below_head(tube: Tube) -> Tube:
    """A vase's trunk ends where its line first bends away, into one of the scaffolds."""
    least = round(SHORTEST_M / STEP_M) + 1
    heading, step = unit(tube.line_m[1:] - tube.line_m[0]), unit(np.diff(tube.line_m, axis=0))
    bent = np.append((heading * step).sum(axis=1)[least:] < np.cos(np.radians(BEND_DEG)), True)
    stop = least + int(bent.argmax()) + 1
    return Tube(tube.line_m[:stop], tube.radius_m[:stop], tube.noise_m)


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
