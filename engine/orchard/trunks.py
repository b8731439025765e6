"""Measure a trunk, and tell it from a post."""

import numpy as np
from scipy.spatial.distance import cdist

from engine.arrays import Floats
from engine.orchard.spheres import fit_spheres

CALLIPER_HEIGHT_M = 0.4  # 30 cm above a graft union that is 10 cm above the soil
BAND_M = 0.06  # above and below that
ON_BARK_M = 0.003
LEAST_VOXELS = 45  # A phone keeps fewer, from the middle of the trunk alone, and they fit half its true width.
RADII_M = (0.008, 0.25)
SLICE_M = 0.05


def trunk_diameter_mm(trunk_m: Floats, soil_m: float) -> float:
    """From (N, 3) trunk voxels; NaN unless the stretch at calliper height is in view and round."""
    height_m = trunk_m[:, 2] - soil_m - CALLIPER_HEIGHT_M
    below_m, band_m, above_m = (trunk_m[np.abs(height_m - BAND_M * step) < BAND_M] for step in (-1.5, 0, 1.5))
    if len(band_m) < LEAST_VOXELS or not len(below_m) or not len(above_m):
        return np.nan
    # Trunks lean and cordons bend, but a stake can make an upright trunk seem to. The rounder section is the true one.
    axes = (np.array([0, 0, 1]), above_m.mean(axis=0) - below_m.mean(axis=0))
    sections_m = [(band_m - band_m.mean(axis=0)) @ np.linalg.svd(axis[None].astype(float))[2][1:].T for axis in axes]
    share, radius_m = max(map(_circle, sections_m))
    return 2000 * radius_m if share >= 0.35 else np.nan


def _circle(flat_m: Floats) -> tuple[float, float]:
    """Of many circles through three of the (N, 2) points, the one that most lie on: their share, and its radius."""
    triples_m = np.random.default_rng(0).choice(flat_m, (200, 3))
    chords_m = 2 * (triples_m[:, 1:] - triples_m[:, :1])
    powers_m2 = np.square(triples_m).sum(axis=2, keepdims=True)
    centres_m = np.linalg.solve(chords_m + 1e-9 * np.eye(2), powers_m2[:, 1:] - powers_m2[:, :1])[..., 0]
    radii_m = np.linalg.norm(triples_m[:, 0] - centres_m, axis=1, keepdims=True)
    on_bark = np.abs(cdist(centres_m, flat_m) - radii_m) < ON_BARK_M
    on_bark &= (radii_m > RADII_M[0]) & (radii_m < RADII_M[1])
    best = on_bark.sum(axis=1).argmax()
    bark_m = flat_m[on_bark[best]]
    if len(bark_m) < 3 or np.ptp(bark_m, axis=0).max() < 1.3 * radii_m[best, 0]:  # A flat arc fixes no circle.
        return 0.0, 0.0
    radius_m = fit_spheres(bark_m, np.zeros(len(bark_m), int), centres_m[best, None])[1][0]
    return len(bark_m) / len(flat_m), float(radius_m)


def is_foot_of_post(place_m: Floats, trunk_m: Floats, pole_m: Floats, voxels_per_pole_point: int) -> bool:
    """Whether what looks like a trunk goes on upwards, as thick and for longer, as a pole. A stake is thinner."""
    slices, voxels = np.unique(np.floor(trunk_m[:, 2] / SLICE_M), return_counts=True)
    pole_m = pole_m[~np.isin(np.floor(pole_m[:, 2] / SLICE_M), slices[voxels >= 3])]
    pole_voxels = voxels_per_pole_point * np.unique(np.floor(pole_m[:, 2] / SLICE_M), return_counts=True)[1]
    return bool(
        len(voxels) < (pole_voxels > 0.5 * np.quantile(voxels, 0.75)).sum()
        and np.linalg.norm(np.median(pole_m[:, :2], axis=0) - place_m) < 0.08
    )
