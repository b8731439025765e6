"""From a sparse map's votes to its trees. Trees are planted at even steps, and that settles the doubtful ones."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints, members
from engine.orchard.headings import along_and_across, headings

OFF_LINE_M = 0.8  # from its row's line, for a tree
ASTRAY_M = 0.35
LONGEST_GAP_M = 12.0
STEPS_M = np.geomspace(0.4, 7, 60)  # planting distances that are tried
IRREGULAR = 0.015  # the share of steps that follow no pattern
GAP_SHARE = 0.12
LOOK_BACK = 24
IN_STEP = 0.7  # log odds for a tree in its place. More would reward halving the planting distance.
CLEAR_ODDS, MOST_LIFT = 3.0, 2.0
STEM_ODDS, STEM_SLACK = 1.5, 1.1  # A place with a third of its row's usual stem neither gains nor loses.
DOUBTED, STEM_ONLY = 0.3, 2.5  # the weights of the network's odds and of the stem, where stems lead
LEAST_STEMS, EVENER = 6, 0.15  # for them to lead: trees, and log odds a step
LONE_ODDS = 2.0  # log odds that a tree outside any row needs


def choose_trees(place_m: Floats, odds: Floats, stem: Floats) -> tuple[Floats, Floats]:
    """From what `find_peaks` gives: the (T, 2) trees, row by row, and the (G, 2) empty places between them."""
    trees_m, gaps_m = [place_m[:0]], [place_m[:0]]
    for line, along_m, across in _rows(place_m, odds):
        if (odds[line] > 0).sum() < 3:
            trees_m.append(place_m[line[odds[line] > (LONE_ODDS if len(line) < 2 and len(odds) > 8 else 0)]])
            continue
        astray_m = _astray_m(along_m, place_m[line] @ across, odds[line])
        own = odds[line] - np.minimum((astray_m / ASTRAY_M) ** 2, 2)
        chosen, step_m = _planted(along_m, own, stem[line])
        # Votes that gather well off the line are a crown's two sides, and its trunk is between them.
        trees_m.append((place_m[line] - np.outer(astray_m * (np.abs(astray_m) > ASTRAY_M), across))[chosen])
        gaps_m += _gaps(trees_m[-1], step_m)
    return np.vstack(trees_m), np.vstack(gaps_m)


def _rows(place_m: Floats, odds: Floats) -> list[tuple[Ints, Floats, Floats]]:
    """Each row's candidates in order, how far along it they are, and the way across. Likely ones lay out the rows."""
    likely = np.flatnonzero(odds > 0)
    if not len(likely):
        return []
    heading, finder = headings(place_m[likely]), KDTree(place_m[likely])
    first, second = finder.query_pairs(LONGEST_GAP_M, output_type="ndarray").T
    step_m = place_m[likely[second]] - place_m[likely[first]]
    along_m, across_m = np.abs([along_and_across(step_m, heading[end]) for end in (first, second)]).max(axis=0)
    linked = across_m < OFF_LINE_M + 0.04 * along_m
    links = coo_array((np.ones(linked.sum()), (first[linked], second[linked])), shape=(len(likely),) * 2)
    count, row = connected_components(links, directed=False)

    near = finder.query(place_m, range(1, min(len(likely), 8) + 1))[1]
    along_m, across_m = np.abs(along_and_across(place_m[:, None] - place_m[likely[near]], heading[near]))
    in_line = (across_m < OFF_LINE_M) & (along_m < LONGEST_GAP_M)
    guide = near[np.arange(len(near)), in_line.argmax(axis=1)]
    rows = []
    for line in members(np.where(in_line.any(axis=1), row[guide], -1), count):
        axis = np.linalg.svd(heading[guide[line]], full_matrices=False)[2][0]
        along_m = place_m[line] @ (axis * np.sign(axis[np.abs(axis).argmax()]))
        rows.append((line[np.argsort(along_m)], np.sort(along_m), axis[::-1] * [-1, 1]))
    return rows


def _astray_m(along_m: Floats, across_m: Floats, odds: Floats) -> Floats:
    """How far each candidate is off a line through the likely ones near it. The row itself may bend."""
    apart_m = along_m[:, None] - along_m
    weight = np.exp(-((apart_m / 6) ** 2)) * np.exp(np.minimum(odds, 3))
    weight /= weight.sum(axis=1, keepdims=True)
    middle_m, mean_m = (weight * apart_m).sum(axis=1), weight @ across_m
    apart_m -= middle_m[:, None]
    slope = (weight * apart_m) @ across_m / ((weight * apart_m**2).sum(axis=1) + 1)
    return across_m - (mean_m - slope * middle_m)


def _planted(along_m: Floats, odds: Floats, stem: Floats) -> tuple[Ints, float]:
    """By the network's odds or, if that makes a clearly more even row, mostly by the stems that show.

    Where crowns meet, a hedge can look like a tree at every half step. Those places have no stem.
    """
    chosen, _ = _evenest(along_m, odds)
    lift = np.clip(CLEAR_ODDS - np.quantile(odds[chosen], 0.75), 0, MOST_LIFT)  # for a row that is faint all along
    stem = np.minimum(stem - np.quantile(stem[chosen], 0.75), 0) + STEM_SLACK
    usual = _evenest(along_m, odds + lift + STEM_ODDS * stem)
    stemmed = _evenest(along_m, DOUBTED * odds + STEM_ONLY * stem)
    if len(stemmed[0]) < max(LEAST_STEMS, 0.4 * len(usual[0])) or len(usual[0]) < 2:
        return usual
    evenness = [_step_odds(np.diff(along_m[rows])).mean(axis=0).max() for rows, _ in (usual, stemmed)]
    return stemmed if evenness[1] > evenness[0] + EVENER else usual


def _evenest(along_m: Floats, odds: Floats) -> tuple[Ints, float]:
    """The candidates, and the planting distance, that best explain a row: Viterbi, for all distances at once."""
    best, before = np.empty((len(odds), len(STEPS_M))), np.full((len(odds), len(STEPS_M)), -1)
    for at in range(len(odds)):
        earlier = np.arange(max(at - LOOK_BACK, 0), at)
        scores = np.vstack([best[earlier] + _step_odds(along_m[at] - along_m[earlier]), np.zeros(len(STEPS_M))])
        best[at], before[at] = odds[at] + scores.max(axis=0), np.append(earlier, -1)[scores.argmax(axis=0)]
    last, step = divmod(int(best.argmax()), len(STEPS_M))
    chosen = [last]
    while before[chosen[-1], step] >= 0:
        chosen.append(before[chosen[-1], step])
    return np.array(chosen[::-1]), float(STEPS_M[step])


def _step_odds(apart_m: Floats) -> Floats:
    """(A, steps): the log of how much likelier each distance is in a planted row than between scattered trees."""
    steps = apart_m[:, None] / STEPS_M
    whole = np.maximum(steps.round(), 1)
    spread = 0.07 + 0.05 / STEPS_M
    on_step = np.exp(-(((steps - whole) / spread) ** 2) / 2)
    return IN_STEP + np.log(GAP_SHARE ** (whole - 1) * on_step + IRREGULAR * np.minimum(steps, 1) ** 3)


def _gaps(trees_m: Floats, step_m: float) -> list[Floats]:
    steps = np.linalg.norm(np.diff(trees_m, axis=0), axis=1) / step_m
    if (np.abs(steps - 1) < 0.25).sum() < len(steps) / 2:  # With no even planting, nothing can be called a gap.
        return []
    wide = np.flatnonzero(steps > 1.7)
    return [np.linspace(trees_m[at], trees_m[at + 1], round(steps[at]) + 1)[1:-1] for at in wide]
