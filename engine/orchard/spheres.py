"""Fit many spheres, or circles, at once."""

from functools import partial

import numpy as np

from engine.arrays import Floats, Ints

ROUNDS = 6
NOISE_M = 0.003  # a point this far off the surface has half the weight
GUESS_WEIGHT = 1.0  # the first guess at a centre counts as much as this many points


def fit_spheres(points_m: Floats, group: Ints, guess_m: Floats, weight: Floats | float = 1.0) -> tuple[Floats, Floats]:
    """Robust least squares (Cauchy weights) for each group of (M, D) points.

    A shallow cap hardly fixes a sphere, so each centre is held lightly to its guess.

    Args:
        group: (M,) numbers from 0 to G - 1, each used at least once.
        guess_m: (G, D) first guesses at the centres.
        weight: (M,) trust in each point, up to 1.

    Returns:
        Centres (G, D) and radii (G,).
    """
    count, dimensions = guess_m.shape
    if not count:
        return guess_m, np.zeros(0)
    order = np.argsort(group, kind="stable")  # Runs are summed several times as fast as scattered rows.
    sizes, weight = np.bincount(group), np.broadcast_to(weight, len(group))[order]
    offset_m = np.ascontiguousarray((points_m - guess_m[group])[order].T, np.float64)
    sums = partial(np.add.reduceat, indices=np.cumsum(sizes) - sizes, axis=-1)
    state_m = np.zeros((dimensions + 1, count))  # the centre's shift from its guess, then the radius
    state_m[-1] = sums(np.linalg.norm(offset_m, axis=0)) / sizes
    prior, slopes = np.diag([GUESS_WEIGHT] * dimensions + [1e-9]), np.ones((dimensions + 1, len(group)))
    for _ in range(ROUNDS):
        own_m = state_m.repeat(sizes, axis=1)
        outward_m = offset_m - own_m[:-1]
        distance_m = np.maximum(np.linalg.norm(outward_m, axis=0), 1e-9)
        error_m, slopes[:-1] = distance_m - own_m[-1], outward_m / distance_m
        weighted = slopes * (weight / (1 + (error_m / NOISE_M) ** 2))
        normal = np.array([sums(row * slopes) for row in weighted]).T + prior
        pull_m = sums(weighted * error_m) - prior @ state_m
        state_m += np.linalg.solve(normal, pull_m.T[..., None])[..., 0].T
    return guess_m + state_m[:-1].T, state_m[-1]
