"""Trace each trunk from its foot."""

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints, group_means, unit
from engine.names import Part
from engine.pruning.lines import summed_from_root
from engine.pruning.web import Web, weave

CELL_M = 0.02
FOOT_M, HIDDEN_FOOT_M = 0.35, 1.5  # from a tree's place to the first of its trunk: sideways, and in all
SIDEWAYS_TOLL = 8.0  # keeps the way from crossing to a stake or a steep limb
ROOTED_M, SAME_TRUNK_M = 0.3, 0.15
SHORTEST_M = 0.25


def trace_trunks(points_m: Floats, part: Ints, feet_m: Floats, up: Floats | None) -> list[Floats | None]:
    """The way over the bark from each foot to its trunk's end; None where there is hardly any.

    Poles are among the points, since a trunk beside its stake is often taken for one, and the stake for the trunk.

    Args:
        up: The way that a leader runs, on to the top of its tree. With None, a trunk ends where the network says.
    """
    web = weave(points_m, CELL_M)
    trunk, pole = group_means(part[:, None] == [Part.TRUNK, Part.POLE], web.of_point).T
    feet = _feet(web, trunk, feet_m)
    hidden = (feet >= 0) & (web.xyz_m[feet, 2] > feet_m[:, 2] + ROOTED_M)
    if hidden.any():  # A tree that starts in the air, on another's trunk, is a part of that one.
        rooted = [way_m for way_m in _ways(web, trunk, pole, np.where(hidden, -1, feet), up) if way_m is not None]
        feet[hidden & (KDTree(np.vstack([np.zeros((0, 3)), *rooted])).query(web.xyz_m[feet])[0] < SAME_TRUNK_M)] = -1
    return _ways(web, trunk, pole, feet, up)


def _ways(web: Web, trunk: Floats, pole: Floats, feet: Ints, up: Floats | None) -> list[Floats | None]:
    if (feet < 0).all():
        return [None] * len(feet)
    if up is None:  # Only a leap leads onto the next tree's cordon.
        toll = np.where(web.touching, 1 - 0.85 * (trunk[web.start] + trunk[web.end]) / 2, 1)
    else:
        toll = 1 - 0.4 * trunk + 0.3 * pole
        sideways = 1 - (unit(web.xyz_m[web.end] - web.xyz_m[web.start]) @ up) ** 2
        toll = (toll[web.start] + toll[web.end]) * (1 + SIDEWAYS_TOLL * sideways)
    _, before, source = web.reach(feet[feet >= 0], toll)
    step_m = np.where(before[:, None] < 0, 0, web.xyz_m - web.xyz_m[np.maximum(before, 0)])
    length_m = np.linalg.norm(step_m, axis=1)
    seen_m = np.minimum(length_m, 2 * web.touch_m)
    if up is None:
        worth_m = seen_m * trunk - 2 * length_m * (1 - trunk) - (length_m - seen_m)
    else:
        rise_m = step_m @ up
        worth_m = rise_m * (1 + 0.7 * (trunk - pole)) - (length_m - rise_m) - 0.5 * (length_m - seen_m)
    worth_m = summed_from_root(worth_m, before)
    ways: list[Floats | None] = []
    for foot in feet:
        way = [int(np.argmax(np.where(source == foot, worth_m, -np.inf)))]
        while before[way[-1]] >= 0:
            way.append(before[way[-1]])
        way_m = web.xyz_m[way[::-1]]
        ways.append(way_m if foot >= 0 and np.linalg.norm(way_m[-1] - way_m[0]) >= SHORTEST_M else None)
    return ways


def _feet(web: Web, trunk: Floats, feet_m: Floats) -> Ints:
    """The cell that each trunk starts from, or -1. Leaves or grass may hide it for some way up."""
    cells_m, feet = web.xyz_m, np.full(len(feet_m), -1)
    for tree, near in enumerate(KDTree(cells_m[:, :2]).query_ball_point(feet_m[:, :2], FOOT_M)):
        away_m = np.linalg.norm((cells_m[near] - feet_m[tree]) * [2, 2, 1], axis=1)
        away_m += np.minimum(5 * away_m.min(initial=1), 0.5) * (1 - trunk[near])
        if len(near) and away_m.min() < HIDDEN_FOOT_M and near[away_m.argmin()] not in feet:
            feet[tree] = near[away_m.argmin()]
    return feet
