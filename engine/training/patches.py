"""Cut augmented patches from labelled sparse scans, and lay them out as a batch for DFSNet."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from engine.arrays import Floats, Ints
from engine.dfsnet.architecture import CLASS_OF_PART, CLASSES
from engine.dfsnet.bearing import bearing_of
from engine.dfsnet.floor import choose_points
from engine.names import Part, Sensor, System
from engine.scan.labelled import LabelledScan
from engine.simulate.maps import full_map, mixed_drive, thinned, usual_drive
from engine.simulate.row import RowPlan
from engine.simulate.systems import BUILDS
from engine.simulate.truth import Visit, simulate

PATCH_POINTS = 2560
PATCH_GAP_M = 40.0
ALONG = 1.6  # A patch is this much longer along the row, where the neighbours are.
MOBILE_EVERY = 6  # scenes
HARD_SHARES = (0.1, 0.1, 0.3, 0.15, 0.35)  # of the systems, with most of those whose trunks slant
ASKEW_SHARE = 0.12  # of the patches, for a tile that holds rows of two headings
SPACINGS_M = ((0.03, 0.07), (0.06, 0.1), (0.1, 0.15), (0.15, 0.2), (0.19, 0.26))


@dataclass(frozen=True, eq=False)
class Patch:
    """N points as the network sees them, with their truth."""

    xyz_m: Floats  # (N, 3)
    height_m: Floats  # (N,)
    label: Ints  # (N,), a row of CLASSES
    to_tree_m: Floats  # (N, 2); NaN for none


def prepare_map(truth: LabelledScan) -> list[Patch]:
    bearing = bearing_of(truth.scan.xyz_m)
    rows, height_m = choose_points(xyz_m := bearing.into(truth.scan.xyz_m))
    foot_m = truth.trees.set_index("tree_id")[["x", "y"]].reindex(truth.labels.tree_id[rows]).to_numpy(np.float32)
    to_tree_m = ((foot_m - truth.scan.xyz_m[rows, :2]) @ bearing.axes).astype(np.float32)
    return [Patch(xyz_m[rows], height_m, CLASS_OF_PART[truth.labels.part[rows]], to_tree_m)]


def mobile_visit(seed: int, length_m: float = 6.0) -> Visit:
    """A short row by the other LiDAR, which smears edges into stray echoes and sees each side a little shifted."""
    rng = np.random.default_rng([seed, 7])
    system = list(System)[rng.choice(len(System), p=HARD_SHARES)]
    trees = max(round(length_m / np.mean(BUILDS[system].tree_gap_m)), 3)
    plan = RowPlan(
        system, trees, dormant=rng.random() < 0.15, size=rng.uniform(0.8, 1.05), foliage=rng.uniform(0.6, 1.4)
    )
    return Visit(plan, Sensor.MOBILE_LIDAR, seed, spacing_m=rng.uniform(0.017, 0.04))


def simulated_map(seed: int) -> list[Patch]:
    """One drive, thinned in several ways."""
    rng = np.random.default_rng([seed, 6])
    if rng.integers(MOBILE_EVERY) == 0:
        truth = simulate(mobile_visit(seed)).truth
        return [*prepare_map(truth) * 3, *prepare_map(thinned(rng, truth, rng.uniform(0.05, 0.2)))]
    hard = RowPlan(list(System)[rng.choice(len(System), p=HARD_SHARES)], 5)
    truth = full_map(usual_drive(hard, seed) if rng.integers(MOBILE_EVERY) == 0 else mixed_drive(seed))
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
    reach_m2 = np.square((whole.xyz_m[:, 0] - middle_m[0]) / ALONG) + np.square(whole.xyz_m[:, 1] - middle_m[1])
    if rng.random() < 0.2:  # a faster drive, or ground that was filtered out
        kept = np.where(whole.label == CLASSES.index(Part.GROUND), rng.random() ** 0.5, 1) * rng.uniform(0.5, 1)
        reach_m2[rng.random(len(kept)) > kept] += 1000
    if rng.random() < 0.15:  # Real stems often hide behind weeds and skirts.
        reach_m2[(whole.label == CLASSES.index(Part.TRUNK)) & (rng.random(len(reach_m2)) > rng.random() / 2)] += 1000
    rows = np.sort(np.argpartition(reach_m2, min(points, len(reach_m2)) - 1)[:points])
    heading_deg = rng.uniform(0, 360) if rng.random() < ASKEW_SHARE else rng.normal(0, 3)
    turn = Rotation.from_euler("xyz", [*rng.normal(0, 1, 2), heading_deg], degrees=True).as_matrix()
    warp = (turn * rng.uniform(0.9, 1.1) * rng.normal([*rng.choice([-1, 1], 2), 1], 0.04)).astype(np.float32)
    xyz_m = (whole.xyz_m[rows] - middle_m) @ warp + np.array([place * PATCH_GAP_M, 0, 0], np.float32)
    height_m = whole.height_m[rows] * warp[2, 2] + np.float32(rng.normal(0, 0.02))
    return xyz_m, height_m, whole.label[rows], whole.to_tree_m[rows] @ warp[:2, :2]
