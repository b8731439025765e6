"""Tell a fruit from a streak: noisy sensors drag a fruit's colour along their rays and onto the leaves in front."""

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Floats, unit
from engine.sparse.keys import VOXEL_M

LEAST_OUTLINE = 0.02  # of a fruit's outline must be seen, however clean the scan
# A streak's evidence, for each unit of squared scatter, as shares of: the usual fruit's, an outline, those in line.
STREAK = (1.0, 0.8, 3.0)
SIGHT = (1.3, 5.0)  # radii across and along a line of sight


def evidence_in_line(evidence: Floats, centres_m: Floats, inward_m: Floats, radius_m: float) -> Floats:
    """The evidence of stronger clusters on each one's line of sight, where two fruit could not both be seen.

    Votes run from the side in view to the centre, so their mean over a few fruit points along that line.
    """
    if len(centres_m) < 2:
        return np.zeros_like(evidence)
    near = KDTree(centres_m).query(centres_m, k=min(len(centres_m), 10))[1]
    sight = unit((inward_m * evidence[:, None])[near].sum(axis=1))
    step = (centres_m[near] - centres_m[:, None]) / radius_m
    along = np.einsum("fkc,fc->fk", step, sight) ** 2
    overlap = np.exp(-(np.square(step).sum(axis=2) - along) / SIGHT[0] ** 2 - along / SIGHT[1] ** 2)
    return (evidence[near] * (evidence[near] > evidence[:, None]) * overlap).sum(axis=1)


def fruit_confidence(evidence: Floats, in_line: Floats, radius_m: float, scatter: float) -> Floats:
    """A half where a cluster's evidence, in voxels, is what a streak would have in a scan as noisy as this.

    In a clean scan, a glimpse is enough.
    """
    if not evidence.any():
        return evidence
    usual, outline = np.average(evidence, weights=evidence), np.pi * (radius_m / VOXEL_M) ** 2
    streak = scatter**2 * (STREAK[0] * usual + STREAK[1] * outline + STREAK[2] * in_line)
    return evidence / (evidence + streak + max(LEAST_OUTLINE * outline, 0.5))
