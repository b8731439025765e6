"""From fruit votes to fruit, with their sizes."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints, group_means
from engine.haenet.prediction import Votes
from engine.names import Part
from engine.orchard.clusters import cluster, settle
from engine.orchard.cues import cues_of_votes
from engine.orchard.ground import Ground
from engine.orchard.judge import Source, load_judge
from engine.orchard.nearest import nearest
from engine.orchard.spheres import fit_spheres
from engine.scan.spacing import patches
from engine.sparse.keys import first_in_each_cell

APPLE_M = 0.033  # a radius; votes for smaller fruit are no more exact, so their errors are measured against this
REACH = 1.2  # radii, from a vote to its centre
APART = (1.0, 2.2)  # radii between two centres, at least: in a clean scan, and more for each unit of scatter
SCATTER_VOTES = 25_000  # are enough to measure it
FALLEN_M = 0.12  # a centre this near the soil is a windfall


@dataclass(frozen=True, eq=False)
class Candidates:
    """F places that may be fruit."""

    source: Source
    centre_m: Floats  # (F, 3)
    diameter_m: Floats  # (F,)
    cues: Floats  # (F, cues), for the judge
    of_vote: Ints  # (M,); -1 for none


@dataclass(frozen=True, eq=False)
class Crop:
    """F fruit."""

    centre_m: Floats  # (F, 3)
    diameter_m: Floats  # (F,)
    confidence: Floats  # (F,), the chance that it is a fruit, and not a second find of another
    tree_m: Floats  # (F, 2), where its voxels say that its tree stands
    of_vote: Ints  # (M,), the fruit that each vote belongs to; -1 for none


def seed_fruit(votes: Votes) -> Floats:
    """Rough centres from one tile's votes. A fruit on a seam is seeded from both sides, and settles into one."""
    votes_m, radius_m = votes.centre_m[votes.part == Part.FRUIT], _usual_radius_m(votes)
    seeds_m = cluster(votes_m, cell_m=0.4 * radius_m)
    # A cherry, or a glimpse of an apple, has too few votes for HDBSCAN to give it a cluster of its own.
    left_m = votes_m[nearest(votes_m, seeds_m, REACH * radius_m) < 0]
    return np.vstack([seeds_m, left_m[first_in_each_cell(left_m, radius_m)]])


def find_candidates(votes: Votes, seeds_m: Floats) -> Candidates:
    rows, radius_m = np.flatnonzero(votes.part == Part.FRUIT), _usual_radius_m(votes)
    votes_m = votes.centre_m[rows]
    centres_m = settle(
        seeds_m, votes_m, apart_m=(APART[0] + APART[1] * _scatter(votes_m, seeds_m, radius_m)) * radius_m
    )
    owner = nearest(votes_m, centres_m, reach_m=REACH * radius_m)
    rows, (used, owner) = rows[owner >= 0], np.unique(owner[owner >= 0], return_inverse=True)
    own, centres_m = votes.only(rows), centres_m[used]

    # A voxel counts for as much as the network believes in it, and its vote agrees with the others.
    miss = np.linalg.norm(own.centre_m - centres_m[owner], axis=1) / max(radius_m, APPLE_M)
    weight = own.chance**4 * np.exp(-2 * miss**2)
    centre_m, fitted_radius_m = fit_spheres(own.xyz_m, owner, centres_m, weight)
    diameter_m = np.maximum(2 * fitted_radius_m, 0.005)
    of_vote = np.full(len(votes.part), -1)
    of_vote[rows] = owner
    cues = cues_of_votes(own, owner, weight, centre_m, diameter_m) if len(rows) else np.zeros((0, 0))
    return Candidates(Source.VOTES, centre_m, diameter_m, cues, of_vote)


def choose_fruit(candidates: Candidates, votes: Votes, ground: Ground) -> Crop:
    confidence, diameter_m = load_judge(candidates.source).rule(candidates.cues, candidates.diameter_m)
    centre_m = candidates.centre_m
    fallen = centre_m[:, 2] - ground.height_m(centre_m[:, :2]) < FALLEN_M
    kept = (confidence >= 0.5) & ~fallen
    of_vote = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[candidates.of_vote]
    tree_m = group_means(votes.tree_m[of_vote >= 0], of_vote[of_vote >= 0])
    return Crop(centre_m[kept], diameter_m[kept], confidence[kept], tree_m, of_vote)


def _usual_radius_m(votes: Votes) -> float:
    """A vote's length is the network's idea of the radius, which sets the scale: cherries hang closer than apples."""
    lengths_m = np.linalg.norm((votes.centre_m - votes.xyz_m)[votes.part == Part.FRUIT], axis=1)
    return max(float(np.median(lengths_m)), 0.0115) if len(lengths_m) else 0.03


def _scatter(votes_m: Floats, seeds_m: Floats, radius_m: float) -> float:
    """How far votes fall from their centres, in radii: about 0.15 for a laser, and 0.3 to 0.5 for depth cameras."""
    votes_m = patches(votes_m, SCATTER_VOTES)
    miss = KDTree(settle(seeds_m, votes_m, 1.35 * radius_m)).query(votes_m, workers=-1)[0] / radius_m
    return float(miss[miss < REACH].mean()) * radius_m / max(radius_m, APPLE_M) if (miss < REACH).any() else 0.0
