"""From tree votes to trees: where each stands, and what is its own."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Bools, Floats, Ints, members
from engine.haenet.prediction import SAMPLE_STEP, Votes
from engine.names import Part
from engine.orchard.clusters import cluster, find_centres, settle
from engine.orchard.crowns import CROWN_PARTS, Crowns
from engine.orchard.fruit import Crop
from engine.orchard.ground import Ground
from engine.orchard.nearest import nearest
from engine.orchard.trunks import SLICE_M, is_foot_of_post

CLOSEST_TREES_M = 0.28  # walls are planted as close as 0.45 m
FOOT_M, LEAST_FOOT_M = 0.38, 0.15  # a trunk that stands on the ground shows this much below that height
LEAST_LEADER_M, LEAST_STEM_M = 0.5, 0.25  # of trunk in view, where its foot is hidden; where the ground is too
SURE_LEADER_M = 1.3  # so much trunk is a tree, even if a stake or grass hides its foot
FRUIT_REACH_M, OPEN_FRUIT_REACH_M = 1.3, 2.6  # from a trunk; the second where the ground, and so any trunk, shows
LEAST_FRUIT = 6  # to show a tree whose trunk is hidden


@dataclass(frozen=True, eq=False)
class Stand:
    """T trees, in order along the scan's longer side."""

    place_m: Floats  # (T, 2)
    has_trunk: Bools  # (T,)
    crowns: Crowns
    of_vote: Ints  # (M,), the tree of each trunk voxel that votes for it; -1 for other votes
    of_fruit: Ints  # (F,); -1 where no tree can own the fruit


def find_trees(votes: Votes, trunk_m: Floats, crop: Crop, ground: Ground, sample_m: Floats, sample_part: Ints) -> Stand:
    rows = np.flatnonzero(votes.part == Part.TRUNK)
    place_m = np.vstack([trunk_m, _hidden_places(crop, trunk_m, ground)])
    order = np.argsort(place_m[:, np.ptp(place_m, axis=0).argmax()]) if len(place_m) else np.zeros(0, int)
    place_m, has_trunk = place_m[order], order < len(trunk_m)

    of_vote = np.full(len(votes.part), -1)
    of_vote[rows] = nearest(votes.tree_m[rows], place_m, CLOSEST_TREES_M)
    # A crown grows from its trunk or, where that is hidden, from the fruit that vote for its place.
    followed = nearest(crop.tree_m, place_m, FRUIT_REACH_M)
    seeding = np.append(~has_trunk, False)[followed]
    seeds_m = np.vstack([votes.xyz_m[of_vote >= 0], crop.centre_m[seeding]])
    seed_tree, canopy = np.append(of_vote[of_vote >= 0], followed[seeding]), np.isin(sample_part, CROWN_PARTS)
    crowns = Crowns(sample_m[canopy], sample_part[canopy], seeds_m, seed_tree, place_m)
    return Stand(place_m, has_trunk, crowns, of_vote, crowns.owners(crop.centre_m))


def find_trunks(votes: Votes, ground: Ground, pole_m: Floats) -> Floats:
    """Where the clusters of trunk votes stand, less those that are a post, a steep limb or part of another's leader."""
    rows = np.flatnonzero((votes.part == Part.TRUNK) & (votes.chance > 0.6))
    some = rows[::5]
    feet = some[votes.xyz_m[some, 2] < ground.height_m(votes.xyz_m[some, :2]) + FOOT_M]
    # Feet are clustered apart as well, since a cordon's votes can run on into one long cluster.
    seeds_m = np.vstack([cluster(votes.tree_m[voters], cell_m=0.05) for voters in (feet, rows)])
    places_m = settle(seeds_m, votes.tree_m[rows], CLOSEST_TREES_M)
    soil_m = ground.height_m(places_m)
    seen_m, foot_m = np.zeros((2, len(places_m)))
    poles = KDTree(pole_m[:, :2]).query_ball_point(places_m, 0.15)
    for index, own in enumerate(members(nearest(votes.tree_m[rows], places_m, CLOSEST_TREES_M), len(places_m))):
        trunk = rows[own]
        if not len(trunk) or is_foot_of_post(places_m[index], votes.xyz_m[trunk], pole_m[poles[index]], SAMPLE_STEP):
            continue
        slices, voxels = np.unique(np.floor(votes.xyz_m[trunk, 2] / SLICE_M), return_counts=True)
        seen_m[index] = SLICE_M * (voxels >= 3).sum()
        foot_m[index] = SLICE_M * (SLICE_M * slices[voxels >= 3] < soil_m[index] + FOOT_M).sum()
        # Above the litter, where soil can be taken for bark, and never so far that the tree loses its own votes.
        low = trunk[np.abs(votes.xyz_m[trunk, 2] - soil_m[index] - 0.2) < 0.1]
        base_m = np.median(votes.centre_m[low, :2], axis=0) if len(low) >= 10 else places_m[index]
        if np.linalg.norm(base_m - places_m[index]) < 0.75 * CLOSEST_TREES_M:
            places_m[index] = base_m

    rooted, grounded = (foot_m >= LEAST_FOOT_M) & (seen_m >= LEAST_STEM_M), ~np.isnan(soil_m)
    sure = rooted | (seen_m >= SURE_LEADER_M)
    gap_m = np.median(KDTree(places_m[sure]).query(places_m[sure], k=2)[0][:, 1]) if sure.sum() > 2 else 1.5
    kept = rooted | (seen_m >= np.where(grounded, LEAST_LEADER_M, LEAST_STEM_M))
    # Each must stand clear of every surer one: by most of the planting distance, if little of it is seen.
    clear_m = np.select([rooted, sure, grounded], [CLOSEST_TREES_M, 0.4, 0.6 * gap_m], 0.6)
    rivals = KDTree(places_m).query_ball_point(places_m, clear_m)
    for index in np.lexsort((seen_m, rooted)):
        kept[index] &= kept[rivals[index]].sum() == 1
    return places_m[kept]


def _hidden_places(crop: Crop, trunk_m: Floats, ground: Ground) -> Floats:
    """The places that fruit votes for, where no trunk is near."""
    reach_m = np.where(np.isnan(ground.height_m(crop.tree_m)), FRUIT_REACH_M, OPEN_FRUIT_REACH_M)
    orphans_m = crop.tree_m[KDTree(trunk_m).query(crop.tree_m)[0] > reach_m]
    places_m = find_centres(orphans_m, cell_m=0.01, apart_m=0.8)
    followers = nearest(orphans_m, places_m, FRUIT_REACH_M)
    return places_m[np.bincount(followers[followers >= 0], minlength=len(places_m)) >= LEAST_FRUIT]
