"""Refit the ODDS of engine/orchard/peaks.py to the shipped DFSNet: a logistic regression on simulated maps."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import typer
from scipy.optimize import minimize
from scipy.spatial import KDTree

from engine.arrays import Floats
from engine.dfsnet.predict import SparsePrediction, predict
from engine.dfsnet.weights import load_sparse_model
from engine.names import Part
from engine.orchard.peaks import describe_peaks
from engine.scan.cloud import Scan
from engine.scan.labelled import XYZ, LabelledScan
from engine.simulate.maps import mixed_drive, simulate_map
from engine.simulate.truth import simulate
from engine.training.patches import MOBILE_EVERY, mobile_visit

REACH_M = 0.4
SHRINKAGE = 1.0


def stemless(truth: LabelledScan) -> LabelledScan:
    """As where weeds and skirts hide most of the trunks. Only the scan and the trees are still true."""
    shown = (truth.labels.part != Part.TRUNK) | (np.arange(len(truth.labels.part)) % 3 == 0)
    return replace(truth, scan=Scan(truth.scan.xyz_m[shown], None))


def maps(seeds: range) -> Iterator[LabelledScan]:
    for seed in seeds:
        if seed % MOBILE_EVERY == 0:
            yield simulate(mobile_visit(seed)).truth
        else:
            truth = simulate_map(mixed_drive(seed, length_m=10))
            yield stemless(truth) if seed % 4 == 1 else truth


def examples(truth: LabelledScan, found: SparsePrediction) -> Floats:
    """A row for each peak: its signs, and then 1 if it is the nearest to a tree."""
    standing = found.part[found.sample] != Part.GROUND
    rows = found.sample[standing]
    xyz_m = found.bearing.into(truth.scan.xyz_m[rows])
    place_m, signs = describe_peaks(xyz_m, found.part[rows], found.ballot.only(standing))
    true_m = found.bearing.into(truth.trees[XYZ].to_numpy())[:, :2]
    nearest = KDTree(place_m).query(true_m, distance_upper_bound=REACH_M)[1]
    return np.column_stack([signs, np.isin(np.arange(len(signs)), nearest)])


def fit_odds(table: Floats) -> Floats:
    signs, sense = table[:, :-1], 2 * table[:, -1] - 1
    fit = minimize(
        lambda odds: np.logaddexp(0, -sense * (signs @ odds)).sum() + SHRINKAGE * odds[:-1] @ odds[:-1],
        np.zeros(signs.shape[1]),
    )
    return np.round(fit.x, 2)


def main(seed: int = 800_000, scenes: int = 40) -> None:
    model, truths = load_sparse_model(), maps(range(seed, seed + scenes))
    table = np.vstack([examples(truth, predict(truth.scan.xyz_m, model, lambda share: None)) for truth in truths])
    print(f"ODDS = np.array({fit_odds(table).tolist()})  # from {len(table)} peaks, {table[:, -1].sum():.0f} trees")


if __name__ == "__main__":
    typer.run(main)
