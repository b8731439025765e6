"""Find the places that votes gather round."""

import numpy as np
import pandas as pd
from hdbscan import HDBSCAN
from scipy.spatial import KDTree

from engine.arrays import Floats, group_means
from engine.orchard.nearest import nearest
from engine.sparse.keys import cell_keys

LEAST_VOTES = 4


def find_centres(votes_m: Floats, cell_m: float, apart_m: float) -> Floats:
    """Centres of (M, 2 or 3) votes that are at least `apart_m` apart."""
    return settle(cluster(votes_m, cell_m), votes_m, apart_m)


def cluster(votes_m: Floats, cell_m: float) -> Floats:
    """The middles of HDBSCAN's clusters. Merging the votes on a grid of `cell_m` makes it many times faster."""
    kept_m = _merged(votes_m, cell_m)
    if len(kept_m) < LEAST_VOTES:
        return votes_m[:0]
    # HDBSCAN calls a lone cluster noise, so it is always given one more, far away.
    decoy_m = np.full((2 * LEAST_VOTES, votes_m.shape[1]), kept_m.max() + 100.0)
    clusterer = HDBSCAN(LEAST_VOTES, min_samples=2, algorithm="boruvka_kdtree", core_dist_n_jobs=1, leaf_size=20)
    label = clusterer.fit_predict(np.vstack([kept_m, decoy_m]))[: len(kept_m)]
    return pd.DataFrame(kept_m[label >= 0]).groupby(label[label >= 0]).median().to_numpy()


def settle(centres_m: Floats, votes_m: Floats, apart_m: float) -> Floats:
    """Centres moved onto the votes round them, with those that prove to be one thing made one."""
    for _ in range(2):
        centres_m = _recentred(votes_m, centres_m, apart_m) if len(centres_m) else centres_m
    return centres_m


def _merged(votes_m: Floats, cell_m: float) -> Floats:
    """A few votes of each cell, more where more fell, so that density still shows."""
    keys = cell_keys(votes_m, cell_m)
    rank = pd.Series(keys).groupby(keys).cumcount().to_numpy()
    return votes_m[np.isin(rank, (0, 2, 5, 9))].astype(np.float64)


def _recentred(votes_m: Floats, centres_m: Floats, apart_m: float) -> Floats:
    """Move each centre to the mean of its votes. Of two that are then too close, the better supported stays."""
    owner = nearest(votes_m, centres_m, apart_m)
    support = np.bincount(owner[owner >= 0], minlength=len(centres_m))
    centres_m = group_means(votes_m[owner >= 0], owner[owner >= 0], len(centres_m))[support > 0]
    support, kept = support[support > 0], np.ones(len(centres_m), bool)
    pairs = KDTree(centres_m).query_pairs(apart_m, output_type="ndarray")
    for a, b in pairs[np.argsort(-support[pairs].max(axis=1), kind="stable")]:
        if kept[a] and kept[b]:
            kept[a if support[a] < support[b] else b] = False
    return centres_m[kept]
