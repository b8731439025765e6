"""DFSNet's classes and sizes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.names import Part, Preset, Sampling

# The paper's labels 0 to 7: leaves, trunks, pots, scaffolds, ground, people, indicators, other.
CLASSES = (Part.LEAF, Part.TRUNK, Part.POT, Part.POLE, Part.GROUND, Part.PERSON, Part.SIGN, Part.OTHER)
CLASS_OF_PART = np.array([CLASSES.index(part) if part in CLASSES else 0 for part in Part])  # Limbs count as leaves.


@dataclass(frozen=True)
class Architecture:
    widths: Sequence[int]  # of the input points, then of each stage's centroids
    shrink: int  # points for each centroid
    neighbours: int  # 1 is sampling with no grouping
    learned: bool  # The paper's aggregation has no weights.
    width: int  # of the segmentation layers
    layers: int = 3
    sampling: Sampling = Sampling.FARTHEST


PRESETS = {
    Preset.PAPER: Architecture((144, 288, 576, 1152), shrink=2, neighbours=64, learned=False, width=128),
    Preset.FAST: Architecture((32, 48, 80, 112), shrink=4, neighbours=12, learned=True, width=24),
}
