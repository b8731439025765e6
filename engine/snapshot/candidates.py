"""For a colour scan from one spot, take the fruit from its picture and all else from HAE-Net."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Bools, Bytes, Floats, Ints, group_means, unit
from engine.haenet.prediction import Prediction, Votes
from engine.names import Part
from engine.orchard.crowns import CROWN_PARTS
from engine.orchard.fruit import Candidates
from engine.orchard.judge import Source, among_peers
from engine.scan.cloud import Scan
from engine.snapshot.finder import Pictured, find_pictured, load_finder
from engine.snapshot.picture import PIXEL_M, Lens
from engine.snapshot.viewpoint import find_viewpoint

MOST_POINTS = 4_000_000  # more than any depth camera gives in a frame
MOST_PIXELS = 3_000_000  # A scanner that turns on the spot sees more than a picture holds.
SEARCHED_POINTS = 400_000  # round the fruit, which are enough to show a camera's place
RANGES_M = (0.4, 6.0)
COARSEST_M = 0.009  # between points; a coarser picture is no better than the voxels


def second_look(scan: Scan, prediction: Prediction) -> tuple[Prediction, Candidates] | None:
    """The picture's candidates, and the prediction with their points as votes. None if there is no one picture."""
    votes = prediction.votes
    if scan.rgb is None or len(scan.xyz_m) > MOST_POINTS or not (votes.part == Part.FRUIT).any():
        return None
    lens = _lens(scan.xyz_m[np.isin(prediction.part, CROWN_PARTS)], votes.xyz_m[votes.part == Part.FRUIT])
    if lens is None:
        return None
    rows = np.flatnonzero(lens.shows(scan.xyz_m))
    found = find_pictured(scan.xyz_m[rows], scan.rgb[rows], lens, load_finder())
    rows, owner = rows[found.of_point >= 0], found.of_point[found.of_point >= 0]
    if not len(rows):
        return None
    cues = _cues(found, lens, owner, scan.rgb[rows], prediction.part[rows] == Part.FRUIT)

    tree_m = votes.tree_m[KDTree(votes.xyz_m).query(found.centre_m)[1]]
    more = Votes(
        scan.xyz_m[rows], found.centre_m[owner], tree_m[owner], np.full(len(rows), Part.FRUIT), found.peak[owner]
    )
    part, vote = prediction.part.copy(), prediction.vote.copy()
    part[rows], vote[rows] = Part.FRUIT, len(votes.part) + np.arange(len(rows))
    of_vote = np.append(np.full(len(votes.part), -1), owner)
    return (
        replace(prediction, part=part, vote=vote, votes=Votes.joined([votes, more])),
        Candidates(Source.PICTURES, found.centre_m, found.diameter_m, cues, of_vote),
    )


def _lens(crown_m: Floats, fruit_m: Floats) -> Lens | None:
    away_m = np.square(crown_m - np.median(fruit_m, axis=0)).sum(axis=1)
    near_m = crown_m[away_m <= np.quantile(away_m[::50], min(SEARCHED_POINTS / len(crown_m), 1))]
    if (place_m := find_viewpoint(near_m if len(crown_m) > SEARCHED_POINTS else crown_m)) is None:
        return None
    range_m = float(np.median(np.linalg.norm(fruit_m - place_m, axis=1)))
    if not RANGES_M[0] < range_m < RANGES_M[1]:
        return None
    lens = Lens.facing(crown_m, place_m, range_m)
    if lens.size_px.prod() > MOST_PIXELS:
        return None
    at_px = lens.project(crown_m)[0]
    gap_px = np.median(KDTree(at_px, balanced_tree=False).query(at_px[:: len(at_px) // 500], k=[5])[0])
    return lens if gap_px * PIXEL_M < COARSEST_M else None


def _cues(found: Pictured, lens: Lens, owner: Ints, rgb: Bytes, agreed: Bools) -> Floats:
    """From the candidates' points: their colours, and whether HAE-Net calls them fruit too."""
    red, green, blue, share = group_means(np.column_stack([rgb, agreed]), owner).T + np.array([[8], [8], [8], [0.05]])
    own = np.log(np.column_stack([found.diameter_m, found.peak, found.chance, found.doubt, found.shown_m2, share]))
    values = np.column_stack([own, np.log(red / green), np.log(green / blue)])
    usual = among_peers(found.centre_m, values, found.peak**3 / found.doubt)
    # A leaf across a fruit can make two finds of it, with one centre in the picture but not in depth.
    rays, range_m = unit(found.centre_m - lens.place_m), lens.project(found.centre_m)[1]
    angle, near = KDTree(rays).query(rays, range(1, min(len(rays), 5) + 1))
    gap = np.where(found.peak[near] > found.peak[:, None], angle, np.inf).min(axis=1) * range_m / np.exp(usual[:, 0])
    return np.column_stack([own, values - usual, gap.clip(max=1.5)])
