"""Cut augmented patches from labelled sparse scans, and lay them out as a batch for DFSNet."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from engine.arrays import Floats, Ints
from engine.dfsnet.architecture import CLASS_OF_PART, CLASSES
from engine.dfsnet.floor import choose_points
from engine.names import Part
from engine.scan.labelled import LabelledScan
from engine.simulate.maps import full_map, mixed_drive, thinned

PATCH_POINTS = 2560
PATCH_GAP_M = 100.0
SPACINGS_M = ((0.02, 0.07), (0.07, 0.12), (0.12, 0.17), (0.17, 0.22), (0.2, 0.27))


@dataclass(frozen=True, eq=False)
class Patch:
    """N points as the network sees them, with their truth."""

    xyz_m: Floats  # (N, 3)
    height_m: Floats  # (N,)
    label: Ints  # (N,), a row of CLASSES
    to_tree_m: Floats  # (N, 2); NaN for none


def prepare_map(truth: LabelledScan) -> list[Patch]:
    rows, height_m = choose_points(truth.scan.xyz_m)
    xyz_m = truth.scan.xyz_m[rows]
    foot_m = truth.trees.set_index("tree_id")[["x", "y"]].reindex(truth.labels.tree_id[rows]).to_numpy(np.float32)
    return [Patch(xyz_m, height_m, CLASS_OF_PART[truth.labels.part[rows]], foot_m - xyz_m[:, :2])]


def simulated_map(seed: int) -> list[Patch]:
    """One drive, thinned in several ways."""
    rng, truth = np.random.default_rng([seed, 6]), full_map(mixed_drive(seed))
    return [whole for limits in SPACINGS_M for whole in prepare_map(thinned(rng, truth, rng.uniform(*limits)))]


def draw_patches(rng: Generator, scenes: list[list[Patch]], points: int) -> Patch:
    """Patches side by side, too far apart to be each other's neighbours.

    There are exactly `points`, since torch compiles its bfloat16 kernels anew for each size.
    """
    patches: list[tuple[Floats, Floats, Ints, Floats]] = []
    while (left := points - sum(len(patch[0]) for patch in patches)) > 0:
        scene, share = scenes[rng.integers(len(scenes))], left // max(round(left / PATCH_POINTS), 1)
        patches.append(_cut(rng, scene[rng.integers(len(scene))], share, len(patches)))
    return Patch(*(np.concatenate(column) for column in zip(*patches, strict=True)))


def _cut(rng: Generator, whole: Patch, points: int, place: int) -> tuple[Floats, Floats, Ints, Floats]:
    """The points nearest in plan to a point of any class, so that rare classes are often in view."""
    anchors = np.flatnonzero(whole.label == rng.choice(np.flatnonzero(np.bincount(whole.label))))
    middle_m = whole.xyz_m[rng.choice(anchors)] + rng.normal(0, 0.4, 3).astype(np.float32)
    reach_m2 = np.square(whole.xyz_m[:, 0] - middle_m[0]) + np.square(whole.xyz_m[:, 1] - middle_m[1])
    if rng.random() < 0.2:  # a faster drive, or ground that was filtered out
        kept = np.where(whole.label == CLASSES.index(Part.GROUND), rng.random() ** 0.5, 1) * rng.uniform(0.5, 1)
        reach_m2[rng.random(len(kept)) > kept] += 1000
    rows = np.sort(np.argpartition(reach_m2, min(points, len(reach_m2)) - 1)[:points])
    turn = Rotation.from_euler("xyz", [*rng.normal(0, 1.2, 2), rng.uniform(0, 360)], degrees=True).as_matrix()
    warp = (turn * rng.uniform(0.88, 1.12) * rng.normal([rng.choice([-1, 1]), 1, 1], 0.04)).astype(np.float32)
    xyz_m = (whole.xyz_m[rows] - middle_m) @ warp + np.array([place * PATCH_GAP_M, 0, 0], np.float32)
    height_m = whole.height_m[rows] * warp[2, 2] + np.float32(rng.normal(0, 0.02))
    return xyz_m, height_m, whole.label[rows], whole.to_tree_m[rows] @ warp[:2, :2]
