"""Find where a camera stood, from its points alone: from there, and only there, no point hides another."""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints, unit

PROBES = 500  # points whose neighbours are looked at
NEIGHBOURS = 48
TOUCHING, CLOSE, NEARBY = 0.4, 0.65, 2.0  # gaps between pixels; two rays that touch are one
MOST_HIDDEN = 0.3  # One view scores under 0.1, or up to 0.25 once thinned on a grid; merged views score about 0.8.
HOPELESS = 0.72  # After the first, rough search, one view scores under 0.6 and merged views about 0.8 or more.
TRIED_RANGES_M = (1.3, 2.6)


def find_viewpoint(xyz_m: Floats) -> Floats | None:
    """The (3,) place that all the (N, 3) points of a canopy were seen from; None if there was more than one."""
    if len(xyz_m) < PROBES:
        return None
    xyz_m = xyz_m.astype(np.float64)
    probes = np.random.default_rng(0).choice(len(xyz_m), PROBES)
    # Points that are close in space give the rough direction; those close in the picture then give the exact place.
    distance_m, near = _neighbours(xyz_m, probes)
    pairs = _Pairs(xyz_m, probes, near, np.quantile(distance_m[:, :1], [0.3]))
    bearing, rise = (grid.ravel() for grid in np.meshgrid(np.radians(range(0, 360, 20)), [-0.35, 0, 0.35, 0.9]))
    directions = unit(np.column_stack([np.cos(bearing), np.sin(bearing), rise]))
    tried_m = np.median(xyz_m[probes], axis=0) + np.vstack([range_m * directions for range_m in TRIED_RANGES_M])
    place_m = min(tried_m, key=pairs.hidden)
    for stride_m, most in ((0.3, HOPELESS), (0.15, np.inf), (0.04, np.inf)):
        options = {"initial_simplex": place_m + stride_m * np.eye(4, 3), "xatol": stride_m / 20, "maxfev": 80}
        place_m = minimize(pairs.hidden, place_m, method="Nelder-Mead", options=options).x
        if pairs.hidden(place_m) > most:
            return None
        angle, near = _neighbours(unit(xyz_m - place_m), probes)
        range_m = np.linalg.norm(xyz_m[probes] - place_m, axis=1, keepdims=True)
        pairs = _Pairs(xyz_m, probes, near, range_m * np.median(angle[:, -1]) * np.sqrt(np.pi / NEIGHBOURS))
    return place_m if pairs.hidden(place_m, TOUCHING) < MOST_HIDDEN else None


class _Pairs:
    """Steps from each probe to its neighbours, measured in gaps between pixels."""

    def __init__(self, xyz_m: Floats, probes: Ints, near: Ints, gap_m: Floats) -> None:
        self._from_m = xyz_m[probes]
        self._steps = (xyz_m[near] - xyz_m[probes, None]) / (gap_m[..., None] + 1e-6)
        self._squares = np.square(self._steps).sum(axis=2)
        self._squares[self._squares == 0] = np.inf  # A point saved twice hides nothing.

    def hidden(self, place_m: Floats, within: float = CLOSE) -> float:
        """How often one point is right behind another, seen from there: 1 for as often as by chance."""
        across = self._squares - np.square(self._steps @ unit(self._from_m - place_m)[..., None])[..., 0]
        touching, nearby = (np.maximum(1 - across / (2 * width**2), 0).sum() / width**2 for width in (within, NEARBY))
        return float((touching + 1) / (nearby + 1))


def _neighbours(points: Floats, probes: Ints) -> tuple[Floats, Ints]:
    return KDTree(points, balanced_tree=False, compact_nodes=False).query(points[probes], range(2, NEIGHBOURS + 2))
