"""HOPS, the University of Bonn's labelled apple rows, as it is downloaded: train|val|test/SENSOR/TILE.ply."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from engine.arrays import Bools, Ints
from engine.names import Part

FIELDS = ("semantic", "instance", "instance_h")
SPLITS = {"train", "val", "test"}
# By stored label, each one higher than the paper's. Its "plant" is leaf and branch; 0, 1 and 7 are void.
PARTS = np.array([Part.OTHER, Part.OTHER, Part.GROUND, Part.LEAF, Part.FRUIT, Part.TRUNK, Part.POLE, Part.OTHER])


def in_split(paths: list[Path], folder: Path, split: str) -> list[Path]:
    """Where a folder is divided into splits, the scans of that one."""
    splits = [SPLITS.intersection(path.relative_to(folder).parts[:-1]) for path in paths]
    return [path for path, own in zip(paths, splits, strict=True) if split in own or not own]


def our_labels(columns: Mapping[str, Ints]) -> tuple[Ints, Ints, Ints]:
    """Each point's part, tree and fruit. Trunks have instances too, and only trunks and fruit have a tree."""
    part = PARTS[columns["semantic"].clip(0, len(PARTS) - 1)]
    stuff = np.isin(part, (Part.GROUND, Part.LEAF))
    tree_id, fruit_id = (_from_one(columns[name], stuff) for name in ("instance_h", "instance"))
    return part, tree_id * np.isin(part, (Part.FRUIT, Part.TRUNK)), fruit_id * (part == Part.FRUIT)


def _from_one(ids: Ints, stuff: Bools) -> Ints:
    """Whatever id the ground and the leaves carry means none."""
    none = np.median(ids[stuff]) if stuff.any() else 0
    return np.where((ids == none) | (ids < 0), 0, ids + (none < 0 or bool((ids == 0).any() and none > 0)))
