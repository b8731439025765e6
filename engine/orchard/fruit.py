"""From fruit votes to fruit, with their sizes."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Ints, group_means
from engine.haenet.predict import Votes
from engine.names import Part
from engine.orchard.clusters import cluster, nearest, settle
from engine.orchard.ground import Ground
from engine.orchard.spheres import fit_spheres
from engine.sparse.keys import VOXEL_M

LEAST_CONFIDENCE = 0.5
FALLEN_M = 0.12  # a centre this near the soil is a windfall


@dataclass(frozen=True, eq=False)
class Crop:
    """F fruit."""

    centre_m: Floats  # (F, 3)
    diameter_m: Floats  # (F,)
    confidence: Floats  # (F,), from 0 to 1
    tree_m: Floats  # (F, 2), where its voxels say that its tree stands
    of_vote: Ints  # (M,), the fruit that each vote belongs to; -1 for none


def seed_fruit(votes: Votes) -> Floats:
    """Rough centres from one tile's votes. A fruit on a seam is seeded from both sides, and settles into one."""
    return cluster(votes.centre_m[votes.part == Part.FRUIT], cell_m=0.4 * _usual_radius_m(votes))


def find_fruit(votes: Votes, seeds_m: Floats, ground: Ground) -> Crop:
    rows, radius_m = np.flatnonzero(votes.part == Part.FRUIT), _usual_radius_m(votes)
    votes_m = votes.centre_m[rows]
    centres_m = settle(seeds_m, votes_m, apart_m=1.35 * radius_m)
    owner = nearest(votes_m, centres_m, reach_m=1.2 * radius_m)
    rows, owner = rows[owner >= 0], owner[owner >= 0]

    confidence = _confidence(votes.chance[rows], owner, len(centres_m), radius_m)
    fallen = centres_m[:, 2] - ground.height_m(centres_m[:, :2]) < FALLEN_M
    kept = (confidence >= LEAST_CONFIDENCE) & ~fallen
    rows, owner = rows[kept[owner]], (np.cumsum(kept) - 1)[owner[kept[owner]]]
    centre_m, fitted_radius_m = fit_spheres(votes.xyz_m[rows], owner, centres_m[kept])
    of_vote = np.full(len(votes.part), -1)
    of_vote[rows] = owner
    return Crop(centre_m, 2 * fitted_radius_m, confidence[kept], group_means(votes.tree_m[rows], owner), of_vote)


def _usual_radius_m(votes: Votes) -> float:
    """A vote's length is the network's idea of the radius, which sets the scale: cherries hang closer than apples."""
    lengths_m = np.linalg.norm((votes.centre_m - votes.xyz_m)[votes.part == Part.FRUIT], axis=1)
    return max(float(np.median(lengths_m)), 0.01) if len(lengths_m) else 0.03


def _confidence(chance: Floats, owner: Ints, count: int, radius_m: float) -> Floats:
    """The network's mean belief in a cluster's voxels, less where they cover little of a fruit."""
    voxels = np.bincount(owner, minlength=count)
    scant_voxels = max(0.2 * np.pi * (radius_m / VOXEL_M) ** 2, 2.5)  # a fifth of the fruit's outline
    return np.bincount(owner, chance, count) / np.maximum(voxels, 1) * (1 - np.exp(-voxels / scant_voxels))
