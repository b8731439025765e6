"""HAE-Net's measures (section 4.1), and those that matter to a grower."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints
from engine.names import Part
from engine.orchard.segment import Segmentation
from engine.scan.cloud import Labels
from engine.scan.labelled import XYZ, LabelledScan
from engine.sparse.keys import VOXEL_M, first_in_each_cell

CLASSES = (Part.GROUND, Part.LEAF, Part.FRUIT, Part.TRUNK, Part.POLE)  # The paper's "plant" is leaf and branch.
FRUIT_REACH_M, TREE_REACH_M = 0.05, 0.3
CLEAR_VOXELS = 10  # A fruit that shows less than about 10 cm² is neither a hit nor a miss in `fruit_f1`.


@dataclass
class Matches:
    hits: int = 0
    false: int = 0
    missed: int = 0
    overlap: float = 0.0  # the sum of the hits' IoU

    def add(self, hits: int, found: int, true: int, overlap: float = 0.0) -> None:
        self.hits, self.false, self.missed = self.hits + hits, self.false + found - hits, self.missed + true - hits
        self.overlap += overlap

    @property
    def f1(self) -> float:
        return _ratio(self.hits, self.hits + (self.false + self.missed) / 2)

    @property
    def panoptic_quality(self) -> float:
        return _ratio(self.overlap, self.hits + (self.false + self.missed) / 2)

    def add_segments(self, true: Ints, found: Ints) -> None:
        """Match segments, given as an id for each point (0 for none), where their IoU is over a half."""
        true_sizes, found_sizes = (pd.Series(ids[ids > 0]).value_counts() for ids in (true, found))
        both = (true > 0) & (found > 0)
        pairs = pd.DataFrame({"true": true[both], "found": found[both]}).value_counts().reset_index()
        shared = pairs["count"].to_numpy()
        iou = shared / (true_sizes[pairs["true"]].to_numpy() + found_sizes[pairs["found"]].to_numpy() - shared)
        self.add(int((iou > 0.5).sum()), len(found_sizes), len(true_sizes), float(iou[iou > 0.5].sum()))


def match(found_m: Floats, true_m: Floats, reach_m: float) -> tuple[Ints, Ints]:
    """Rows of the largest one-to-one pairing within reach."""
    near = KDTree(found_m).sparse_distance_matrix(KDTree(true_m), reach_m, output_type="ndarray")
    graph = coo_array((np.ones(len(near)), (near["i"], near["j"])), shape=(len(found_m), len(true_m)))
    partner = maximum_bipartite_matching(graph.tocsr(), perm_type="column")
    return np.flatnonzero(partner >= 0), partner[partner >= 0]


@dataclass
class Tally:
    """Sums over any number of scans."""

    shared: Counter[Part] = field(default_factory=Counter)
    either: Counter[Part] = field(default_factory=Counter)
    segments: dict[Part, Matches] = field(default_factory=lambda: {part: Matches() for part in CLASSES})
    tree_segments: Matches = field(default_factory=Matches)
    trees: Matches = field(default_factory=Matches)
    clear_fruit: Matches = field(default_factory=Matches)
    every_fruit: Matches = field(default_factory=Matches)
    count_errors: list[float] = field(default_factory=list)
    crop_errors: list[float] = field(default_factory=list)
    diameter_errors_mm: list[float] = field(default_factory=list)

    def add(self, truth: LabelledScan, found: Segmentation) -> None:
        self.add_points(truth.labels, found.labels)
        on_fruit = truth.labels.fruit_id > 0
        ids = truth.labels.fruit_id[on_fruit][first_in_each_cell(truth.scan.xyz_m[on_fruit], VOXEL_M)]
        fruit = truth.fruit.assign(voxels=truth.fruit.fruit_id.map(pd.Series(ids).value_counts()).fillna(0))
        self.add_fruit(fruit, found.fruit)
        self.add_trees(truth.trees, fruit, found.trees)

    def add_points(self, truth: Labels, found: Labels) -> None:
        labelled = truth.part != Part.OTHER  # the paper's "void"
        sides = [
            (np.where(part == Part.BRANCH, Part.LEAF, part), labels.fruit_id[labelled], labels.tree_id[labelled])
            for labels, part in ((truth, truth.part[labelled]), (found, found.part[labelled]))
        ]
        for part in CLASSES:
            true, guess = (side[0] == part for side in sides)
            self.shared[part] += int((true & guess).sum())
            self.either[part] += int((true | guess).sum())
            ids = [(p == part) * {Part.FRUIT: fruit, Part.TRUNK: tree}.get(part, 1) for p, fruit, tree in sides]
            self.segments[part].add_segments(*ids)
        self.tree_segments.add_segments(*(np.isin(p, (Part.FRUIT, Part.TRUNK)) * tree for p, _, tree in sides))

    def add_fruit(self, truth: pd.DataFrame, found: pd.DataFrame) -> None:
        found_m, clear = found[XYZ].to_numpy(float), truth[truth.voxels >= CLEAR_VOXELS]
        hits, partners = match(found_m, clear[XYZ].to_numpy(float), FRUIT_REACH_M)
        glimpsed_m = truth[truth.voxels.between(1, CLEAR_VOXELS - 1)][XYZ].to_numpy(float)
        excused = len(match(np.delete(found_m, hits, axis=0), glimpsed_m, FRUIT_REACH_M)[0])
        self.clear_fruit.add(len(hits), len(found) - excused, len(clear))
        self.every_fruit.add(len(match(found_m, truth[XYZ].to_numpy(float), FRUIT_REACH_M)[0]), len(found), len(truth))
        if "diameter_mm" in truth:
            self.diameter_errors_mm += list(found.diameter_mm.to_numpy()[hits] - clear.diameter_mm.to_numpy()[partners])

    def add_trees(self, truth: pd.DataFrame, fruit: pd.DataFrame, found: pd.DataFrame) -> None:
        hits, partners = match(found[["x", "y"]].to_numpy(float), truth[["x", "y"]].to_numpy(float), TREE_REACH_M)
        self.trees.add(len(hits), len(found), len(truth))
        counted = np.zeros(len(truth))  # A tree that was missed or left uncounted is 100% wrong.
        counted[partners] = found.fruit_count.fillna(0).to_numpy(float)[hits]
        for errors, wanted in ((self.count_errors, fruit[fruit.voxels >= CLEAR_VOXELS]), (self.crop_errors, fruit)):
            true = wanted.tree_id.value_counts().reindex(truth.tree_id, fill_value=0).to_numpy()
            errors += list(np.abs(counted - true)[true > 0] / true[true > 0])

    def summary(self) -> dict[str, float | None]:
        """The paper's four measures run from 0 to 100, the others from 0 to 1. None where nothing was judged."""
        pq = 100 * _mean([matches.panoptic_quality for matches in self.segments.values()])
        pq_t = 100 * self.tree_segments.panoptic_quality
        figures = {
            "miou": 100 * _mean([_ratio(self.shared[part], self.either[part]) for part in CLASSES]),
            "pq": pq,
            "pq_t": pq_t,
            "mpq": (pq + pq_t) / 2,
            "trees": self.trees.hits + self.trees.missed,
            "trees_missed": self.trees.missed,
            "trees_false": self.trees.false,
            "fruit_f1": self.clear_fruit.f1,
            "fruit_precision": _ratio(self.clear_fruit.hits, self.clear_fruit.hits + self.clear_fruit.false),
            "fruit_recall": _ratio(self.clear_fruit.hits, self.clear_fruit.hits + self.clear_fruit.missed),
            "count_error_per_tree": _mean(self.count_errors),
            "fruit_f1_with_hidden": self.every_fruit.f1,
            "count_error_per_tree_with_hidden": _mean(self.crop_errors),
            "diameter_mae_mm": _mean([abs(error) for error in self.diameter_errors_mm]),
        }
        return {name: None if np.isnan(value) else round(value, 4) for name, value in figures.items()}


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else np.nan


def _mean(values: list[float]) -> float:
    return float(pd.Series(values, dtype=float).mean())
