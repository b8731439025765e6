"""From tree votes to trees: where each stands, and which trunk voxels and fruit are its own."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Floats, Ints, members
from engine.haenet.predict import Votes
from engine.names import Part
from engine.orchard.clusters import find_centres, nearest
from engine.orchard.fruit import Crop
from engine.orchard.ground import Ground

CLOSEST_TREES_M = 0.28  # walls are planted as close as 0.45 m
TRUNK_REACH_M = 0.5  # from a trunk voxel's vote to its tree
FRUIT_REACH_M = 1.3  # the same for a fruit, whose vote is less sure
LEAST_TRUNK_M = 0.25  # of trunk in view
HIGHEST_FOOT_M = 0.5  # a trunk that stands on the ground is seen below this
LEAST_FRUIT = 6  # to show a tree whose trunk is hidden


@dataclass(frozen=True, eq=False)
class Stand:
    """T trees, in order along the scan's longer side."""

    place_m: Floats  # (T, 2)
    has_trunk: Bools  # (T,)
    of_vote: Ints  # (M,), the tree of each trunk vote; -1 for other votes
    of_fruit: Ints  # (F,); -1 where no tree can own the fruit


def find_trees(votes: Votes, crop: Crop, ground: Ground) -> Stand:
    rows = np.flatnonzero(votes.part == Part.TRUNK)
    votes_m = votes.tree_m[rows]
    centres_m = find_centres(votes_m, cell_m=0.05, apart_m=CLOSEST_TREES_M)
    trunks: list[Ints] = [rows[own] for own in members(nearest(votes_m, centres_m, CLOSEST_TREES_M), len(centres_m))]
    trunk_m = _standing(votes, trunks, centres_m, ground)

    orphans_m = crop.tree_m[nearest(crop.tree_m, trunk_m, FRUIT_REACH_M) < 0]
    hidden_m = find_centres(orphans_m, cell_m=0.01, apart_m=0.8)
    followers = nearest(orphans_m, hidden_m, FRUIT_REACH_M)
    hidden_m = hidden_m[np.bincount(followers[followers >= 0], minlength=len(hidden_m)) >= LEAST_FRUIT]

    place_m = np.vstack([trunk_m, hidden_m])
    order = np.argsort(place_m[:, np.ptp(place_m, axis=0).argmax()]) if len(place_m) else np.zeros(0, int)
    place_m = place_m[order]
    of_vote = np.full(len(votes.part), -1)
    of_vote[rows] = nearest(votes_m, place_m, TRUNK_REACH_M)
    return Stand(place_m, order < len(trunk_m), of_vote, nearest(crop.tree_m, place_m, FRUIT_REACH_M))


def _standing(votes: Votes, trunks: list[Ints], centres_m: Floats, ground: Ground) -> Floats:
    """The places of those clusters that are trunks, and not a steep limb or a stretch of another's leader."""
    soil_m = ground.height_m(centres_m)
    places_m, seen_m, rooted = centres_m.copy(), np.zeros(len(trunks)), np.zeros(len(trunks), bool)
    for index, rows in enumerate(trunks):
        z_m = votes.xyz_m[rows, 2]
        slices, voxels = np.unique(np.floor(z_m[votes.chance[rows] > 0.6] / 0.05), return_counts=True)
        seen_m[index] = 0.05 * (voxels >= 3).sum()
        rooted[index] = (0.05 * slices[voxels >= 3] < soil_m[index] + HIGHEST_FOOT_M).sum() >= 3
        if rooted[index]:
            places_m[index] = np.median(votes.centre_m[rows[z_m < np.quantile(z_m, 0.01) + 0.2], :2], axis=0)
    kept = (seen_m >= LEAST_TRUNK_M) & (rooted | np.isnan(soil_m) | (seen_m >= 4 * LEAST_TRUNK_M))
    # Without its foot, a trunk must stand clear of every surer one.
    for index in sorted(np.flatnonzero(kept & ~rooted).tolist(), key=lambda index: seen_m[index]):
        near = np.linalg.norm(places_m - places_m[index], axis=1) < (0.6 if np.isnan(soil_m[index]) else 0.9)
        kept[index] = (near & kept).sum() == 1
    return places_m[kept]
