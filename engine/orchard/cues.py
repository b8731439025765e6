"""What tells a fruit from a curled leaf, or from a streak: noisy sensors drag a fruit's colour along their rays."""

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints, group_means, unit
from engine.haenet.prediction import Votes
from engine.orchard.judge import among_peers
from engine.sparse.keys import VOXEL_M

SIGHT = (1.3, 5.0)  # radii across and along a line of sight


def cues_of_votes(votes: Votes, owner: Ints, weight: Floats, centre_m: Floats, diameter_m: Floats) -> Floats:
    """(F, cues) from the votes of F clusters, the trust in each vote, and the spheres fitted to them."""
    voxels, evidence = np.bincount(owner), np.bincount(owner, weight) + 1e-3
    inward_m, outward_m = votes.centre_m - votes.xyz_m, votes.xyz_m - centre_m[owner]
    of_voxel = [
        votes.chance,
        np.linalg.norm(votes.centre_m - group_means(votes.centre_m, owner)[owner], axis=1),
        np.abs(np.linalg.norm(outward_m, axis=1) - diameter_m[owner] / 2),
        np.linalg.norm(inward_m, axis=1),
    ]
    chance, miss_m, roughness_m, reach_m = group_means(np.column_stack(of_voxel), owner).T
    sight_m = group_means(inward_m, owner)
    span_m = np.sqrt(group_means(np.square(votes.xyz_m - group_means(votes.xyz_m, owner)[owner]), owner).sum(axis=1))
    lengths_m = np.column_stack([diameter_m, reach_m, miss_m, roughness_m, span_m])
    own = np.column_stack([np.log(lengths_m + 0.001), np.log(evidence), np.log(1.002 - chance)])
    usual = among_peers(centre_m, own, evidence)
    rivals = _rivals(evidence, centre_m, sight_m, np.exp(usual[:, 0]) / 2)
    one_sided = np.linalg.norm(sight_m, axis=1) / (reach_m + 1e-6)
    outline = np.log(voxels * (VOXEL_M / (diameter_m + 0.001)) ** 2)
    squat = _squatness(outward_m, owner, weight, centre_m, diameter_m)
    return np.column_stack([own, own - usual, rivals, squat, one_sided, outline, np.log(voxels)])


def _squatness(outward_m: Floats, owner: Ints, weight: Floats, centre_m: Floats, diameter_m: Floats) -> Floats:
    """(F, 3): how far the skin bulges at the equator, on each fruit and on its peers; and how much pole shows.

    Callipers give the equator, which on a squat or a tall kind is not a sphere's diameter.
    """
    radius_m = np.linalg.norm(outward_m, axis=1) + 1e-6
    bulge, polar = np.clip(2 * radius_m / diameter_m[owner] - 1, -0.15, 0.15), np.square(outward_m[:, 2] / radius_m)
    seen = group_means(polar[:, None], owner)[:, 0]
    polar = polar - seen[owner]
    moments = np.column_stack([np.bincount(owner, weight * polar * each) for each in (-bulge, polar)]).astype(float)
    shared = among_peers(centre_m, moments, np.ones(len(moments)))
    return np.column_stack([moments[:, 0] / (moments[:, 1] + 2), shared[:, 0] / (shared[:, 1] + 0.1), seen])


def _rivals(evidence: Floats, centre_m: Floats, sight_m: Floats, radius_m: Floats) -> Floats:
    """(F, 3): the stronger clusters on each one's line of sight and at its side, and the gap to the nearest.

    Votes run from the side in view to the centre, so their mean over a few fruit points along that line.
    """
    near = KDTree(centre_m).query(centre_m, range(1, min(len(centre_m), 10) + 1))[1]
    sight = unit((sight_m * evidence[:, None])[near].sum(axis=1))
    step = (centre_m[near] - centre_m[:, None]) / radius_m[:, None, None]
    apart, along = np.square(step).sum(axis=2), np.einsum("fkc,fc->fk", step, sight) ** 2
    stronger = evidence[near] / evidence[:, None] * (evidence[near] > evidence[:, None])
    in_line, beside = np.exp(-(apart - along) / SIGHT[0] ** 2 - along / SIGHT[1] ** 2), np.exp(-apart / 4)
    gap = np.sqrt(np.where(stronger > 0, apart, 25).min(axis=1).clip(max=25))
    return np.column_stack([np.log1p((stronger * in_line).sum(axis=1)), np.log1p((stronger * beside).sum(axis=1)), gap])
