"""Tell which of a scan's trees are already known.

Even planting makes a scan fit almost as well one tree along, so every such fit is grown and weighed against the others.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints
from engine.orchard.likeness import Judge
from engine.orchard.poses import apply, bearing_rad, fit_rigid, shift, turn

SPACING_SHARE = 0.4  # of the gap between trees; under a half, so that a neighbour is never in reach
WIDEST_REACH_M = 1.0
TURN_RAD = np.radians(2)  # a compass's usual error
EXACT_M, EXACT_ODDS = 0.07, 80  # Landing this near by chance is rare, and survey-grade GPS is not.
NEXT_ROW_M, NEXT_ROW_ODDS = 2.5, 0.02  # Scanning the next row is far more usual than GPS that is a row out.
SURE = 3.0  # odds of 20 to 1
STRIDE = 4  # planting distances, within which a scanner drifts by far less than one
TRIAL_TREES = 250  # of a larger scan, on which its many possible fits are tried
ANCHORS, PATCH_TREES, SHORTLIST = 8, 8, 6


@dataclass(frozen=True, eq=False)
class Fit:
    """One way to lay N found trees among the known ones."""

    pose: Floats
    same: Ints  # (N,), the known tree in each one's place; -1 for none
    score: float

    def contradicts(self, other: "Fit") -> bool:
        agreed = ((self.same == other.same) & (self.same >= 0)).sum()
        return bool(2 * agreed < max((self.same >= 0).sum(), (other.same >= 0).sum()))


def fit_near(judge: Judge, guess: Floats, reach_m: float, *, by_gps: bool) -> list[Fit]:
    """The fits that lie within reach of where a guess puts the scan."""
    found_m, known = judge.found.xy_m, judge.known.rows
    guessed_m, middle_m = apply(guess, found_m), found_m.mean(axis=0)
    swing_m = 1.5 * TURN_RAD * np.linalg.norm(found_m - middle_m, axis=1)
    partners = known.finder.query_ball_point(guessed_m, reach_m + swing_m)
    overlapping = np.flatnonzero([len(near) for near in partners])
    fits: list[Fit] = []
    if len(found_m) > TRIAL_TREES and len(overlapping):
        anchor = overlapping[np.linalg.norm(found_m[overlapping] - found_m[overlapping].mean(axis=0), axis=1).argmin()]
        tried = fit_near(judge.round(anchor, TRIAL_TREES), guess, reach_m + swing_m[anchor], by_gps=by_gps)
        fits = [grow(judge, fit.pose, anchor, by_gps=by_gps) for fit in contenders(tried)[:SHORTLIST]]
        overlapping = overlapping[:0]
    for anchor in _spread_out(overlapping, found_m):
        for partner in partners[anchor]:
            if not any(fit.same[anchor] == partner for fit in fits):
                fits.append(grow(judge, guess @ shift(known.xy_m[partner] - guessed_m[anchor]), anchor, by_gps=by_gps))
    weighed = []
    for fit in fits:
        off_m = float(np.linalg.norm(apply(fit.pose, middle_m) - apply(guess, middle_m)))
        turned = bearing_rad((np.linalg.inv(guess) @ fit.pose)[0]) / TURN_RAD
        odds = (1 + off_m**2 / 3) ** -2.5 + by_gps * EXACT_ODDS * np.exp(-0.5 * (off_m / EXACT_M) ** 2)
        odds *= NEXT_ROW_ODDS if off_m > NEXT_ROW_M else 1
        # A row that is turned about one end swings its middle too.
        if off_m <= reach_m + swing_m.max() / 2:
            weighed.append(replace(fit, score=fit.score + np.log(odds) - np.log1p(turned**2 / 4)))
    return weighed


def fit_anywhere(judge: Judge) -> list[Fit]:
    """The best fits of a scan whose coordinates say nothing: at any known tree, facing either way along its row."""
    found, known, fits = judge.found, judge.known, []
    if len(found.xy_m) > TRIAL_TREES:
        middle = int(found.rows.finder.query(found.xy_m.mean(axis=0))[1])
        tried = contenders(fit_anywhere(judge.round(middle, TRIAL_TREES)))[:SHORTLIST]
        return [replace(grow(judge, fit.pose, middle), score=fit.score) for fit in tried]
    scale = np.nan_to_num(judge.spread[[0, 2, 3]], nan=np.inf)
    for angle_rad in bearing_rad(known.rows.axes[:, 0]) - bearing_rad(found.rows.axes[:, 0]) + np.array([0, np.pi]):
        for anchor in _spread_out(np.arange(len(found.xy_m)), found.xy_m)[1::3] if len(found.xy_m) > 1 else [0]:
            patch = np.argsort(np.linalg.norm(found.xy_m - found.xy_m[anchor], axis=1))[:PATCH_TREES]
            around_m = apply(turn(angle_rad, found.xy_m[anchor], [0, 0]), found.xy_m[patch])
            miss_m, partner = known.rows.finder.query(known.xy_m[:, None] + around_m)
            misses = np.dstack([miss_m, known.traits[partner, :2] - found.traits[patch, :2]]) / scale
            cost = np.log1p(4 * np.square(np.nan_to_num(misses, nan=1).clip(-2, 2))).sum(axis=(1, 2))
            for best in np.argsort(cost)[:SHORTLIST]:
                fits.append(grow(judge, turn(angle_rad, found.xy_m[anchor], known.xy_m[best]), anchor))
    return [replace(fit, score=fit.score - np.log(2 * (len(known.xy_m) + len(found.xy_m)))) for fit in fits]


def grow(judge: Judge, pose: Floats, anchor: int, *, by_gps: bool = False) -> Fit:
    """Pair trees outwards from one, refitting on the way, so that a slight turn never throws the far ones out."""
    found_m, known_m = judge.found.xy_m, judge.known.xy_m
    distance_m = np.linalg.norm(found_m - found_m[anchor], axis=1)
    outward, drift_m, same = np.argsort(distance_m), np.zeros_like(found_m), np.full(len(found_m), -1)
    for count in _widening(distance_m[outward] / judge.found.rows.spacing_m):
        some = outward[:count]
        same[some] = pair(judge, apply(pose, found_m[some]) + drift_m[some])
        if not len(paired := np.flatnonzero(same >= 0)):
            return Fit(pose, same, -np.inf)
        start_m, end_m = found_m[paired], known_m[same[paired]]
        pose = (
            fit_rigid(start_m, end_m) if len(paired) > 2 else pose @ shift((end_m - apply(pose, start_m)).mean(axis=0))
        )
        if len(paired) > 10:  # A scanner that is carried along drifts, so each tree follows those round it.
            near = KDTree(start_m).query(found_m[ahead := outward[: 2 * count]], k=7)[1]
            drift_m[ahead] = (end_m - apply(pose, start_m))[near].mean(axis=1)
    return Fit(pose, same, judge.score(pose, same, known_m[same] - apply(pose, found_m) - drift_m, by_gps=by_gps))


def _widening(spacings: Floats) -> Iterator[int]:
    """Ever more of the trees at these sorted distances, and all of them twice."""
    count = 3
    while count < len(spacings):
        yield count
        count = min(2 * count, int(np.searchsorted(spacings, spacings[count] + STRIDE)))
    yield from (count, count)


def pair(judge: Judge, moved_m: Floats) -> Ints:
    """The known tree at each place, or -1. Of two found trees near one known, the nearer has it."""
    spaced = [view.rows.spacing_m for view in (judge.found, judge.known) if len(view.rows.steps_m)]
    reach_m = min(SPACING_SHARE * min(spaced, default=judge.known.rows.spacing_m), WIDEST_REACH_M)
    miss_m, nearest = judge.known.rows.finder.query(moved_m)
    order = np.argsort(miss_m)
    first = order[np.unique(nearest[order], return_index=True)[1]]
    same = np.full(len(moved_m), -1)
    same[first] = np.where(miss_m[first] < reach_m, nearest[first], -1)
    return same


def fit_apart(judge: Judge, guess: Floats) -> Fit:
    """The found trees as others, where GPS puts them. That is likely only if they are clear of the known ones."""
    known, guessed_m = judge.known.rows, apply(guess, judge.found.xy_m)
    nudges_m = np.vstack([np.eye(2), -np.eye(2)]) @ known.axes.T
    clear = (
        m for m in (0, 0.25, 0.5, 1, 1.5) if any(known.crowd(guessed_m + m * way).mean() < 0.03 for way in nudges_m)
    )
    return Fit(guess, np.full(len(guessed_m), -1), 1.5 - 6 * next(clear, 2.0))


def contenders(fits: list[Fit]) -> list[Fit]:
    """The best fit, then any that contradict it and cannot be ruled out."""
    kept: list[Fit] = []
    for fit in sorted(fits, key=lambda fit: -fit.score):
        if not kept or (fit.score > kept[0].score - SURE and all(fit.contradicts(other) for other in kept)):
            kept.append(fit)
    return kept


def _spread_out(rows: Ints, xy_m: Floats) -> Ints:
    """Some of the rows, from one end to the other, since the overlap may be anywhere."""
    ordered = rows[np.argsort(xy_m[rows, np.ptp(xy_m, axis=0).argmax()])]
    return ordered[np.unique(np.linspace(0, len(rows) - 1, min(ANCHORS, len(rows))).round().astype(int))]
