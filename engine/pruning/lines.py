"""Sums along polylines and over trees of nodes."""

import numpy as np

from engine.arrays import Floats, Ints, unit


def distances_m(line_m: Floats) -> Floats:
    """How far along the (S, 3) line each of its nodes is."""
    return np.append(0, np.cumsum(np.linalg.norm(line_m[1:] - line_m[:-1], axis=1)))


def points_at(line_m: Floats, along_m: Floats) -> Floats:
    """The places that far along the line, or its ends."""
    known_m = distances_m(line_m)
    return np.column_stack([np.interp(along_m, known_m, column) for column in line_m.T])


def resampled(line_m: Floats, step_m: float) -> Floats:
    length_m = distances_m(line_m)[-1]
    return points_at(line_m, np.linspace(0, length_m, max(round(length_m / step_m), 1) + 1))


def smoothed(line_m: Floats, rounds: int = 1) -> Floats:
    """The line with its kinks eased and its ends where they were."""
    line_m = line_m.copy()
    for _ in range(rounds):
        line_m[1:-1] = (line_m[:-2] + 2 * line_m[1:-1] + line_m[2:]) / 4
    return line_m


def from_vertical_deg(direction: Floats) -> Floats:
    """0 is up, 90 level and 180 down."""
    return np.degrees(np.arccos(np.clip(unit(direction)[..., 2], -1, 1)))


def across(tangent: Floats) -> Floats:
    """(S, 2, 3): two unit vectors square to each tangent and to each other."""
    first = unit(np.cross(tangent, [0.36, 0.8, 0.48]))
    return np.stack([first, np.cross(tangent, first)], axis=1)


def summed_from_root(values: Floats, parent: Ints) -> Floats:
    """Each node's value plus those of all its ancestors. A root's parent is negative."""
    total, above = np.append(values, 0.0), np.append(np.where(parent < 0, -1, parent), -1)
    while (above >= 0).any():
        total, above = total + total[above], above[above]
    return total[:-1]
