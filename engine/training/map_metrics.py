"""DFSNet's measures (section 3.4), and those of the inventory that comes from it."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from engine.arrays import Ints
from engine.dfsnet.architecture import CLASS_OF_PART, CLASSES
from engine.names import CANOPY
from engine.orchard.inventory import Inventory
from engine.scan.labelled import LabelledScan
from engine.training.metrics import TREE_REACH_M, Matches, match

SIZES = ["height_m", *CANOPY]


@dataclass
class MapTally:
    """Sums over any number of scans, and over all of their points."""

    confusion: Ints = field(default_factory=lambda: np.zeros((len(CLASSES),) * 2, int))
    trees: Matches = field(default_factory=Matches)
    sizes: list[pd.DataFrame] = field(default_factory=list)  # of the matched trees: found, and true_...

    def add(self, truth: LabelledScan, found: Inventory) -> None:
        self.add_points(truth.labels.part, found.prediction.part)
        self.add_trees(truth.trees, found.trees)

    def add_points(self, true_part: Ints, found_part: Ints) -> None:
        np.add.at(self.confusion, (CLASS_OF_PART[true_part], CLASS_OF_PART[found_part]), 1)

    def add_trees(self, truth: pd.DataFrame, found: pd.DataFrame) -> None:
        if truth.empty:  # The paper's files name no trees.
            return
        hits, partners = match(found[["x", "y"]].to_numpy(float), truth[["x", "y"]].to_numpy(float), TREE_REACH_M)
        self.trees.add(len(hits), len(found), len(truth))
        true = truth.reindex(columns=SIZES).iloc[partners].add_prefix("true_")
        self.sizes.append(true.join(found[SIZES].iloc[hits].set_axis(true.index)))

    def summary(self) -> dict[str, float | None]:
        """Accuracy and IoU run from 0 to 100, and `_error` is a mean share. None where nothing was judged."""
        shared, confusion = pd.Series(np.diag(self.confusion)), self.confusion
        iou = 100 * shared / (confusion.sum(axis=0) + confusion.sum(axis=1) - shared)
        sizes = pd.concat(self.sizes or [pd.DataFrame(columns=[*SIZES, *(f"true_{name}" for name in SIZES)])])
        off = {name: (sizes[name] - sizes[f"true_{name}"]).astype(float) for name in SIZES}
        volumes = sizes[["canopy_volume_m3", "true_canopy_volume_m3"]].dropna().sum()
        figures = {
            "accuracy": 100 * shared.sum() / (confusion.sum() or np.nan),
            "miou": iou.mean(),
            **{f"iou_{part.name.lower()}": value for part, value in zip(CLASSES, iou, strict=True)},
            "trees": self.trees.hits + self.trees.missed,
            "trees_missed": self.trees.missed,
            "trees_false": self.trees.false,
            "tree_f1": self.trees.f1,
            "height_mae_m": off["height_m"].abs().mean(),
            "width_mae_m": off["width_m"].abs().mean(),
            "volume_error": (off["canopy_volume_m3"] / sizes.true_canopy_volume_m3).abs().mean(),
            "total_volume_bias": volumes.iloc[0] / (volumes.iloc[1] or np.nan) - 1,
            "leaf_wall_error": (off["leaf_wall_area_m2"] / sizes.true_leaf_wall_area_m2).abs().mean(),
        }
        return {name: None if pd.isna(value) else round(float(value), 4) for name, value in figures.items()}
