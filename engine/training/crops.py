"""Cut small, augmented samples from labelled scans, and lay them out as a batch."""

from dataclasses import dataclass, fields

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from torch import Tensor

from engine.arrays import Bytes, Floats, Ints, group_means
from engine.haenet.losses import Targets
from engine.haenet.network import PARTS
from engine.names import Part
from engine.scan.labelled import XYZ, LabelledScan
from engine.sparse.keys import MIDDLE, PLACES, VOXEL_M, first_in_each_cell
from engine.sparse.voxels import voxelise

KEPT_SPACING_M = 0.005  # finer detail does not change the voxels, and costs memory
SAMPLE_GAP_CELLS = 3200  # between the middles of samples: far wider than a sample, and a whole number of coarse voxels
MOST_SAMPLES = 40
CUT_OUT_SHARE = 0.1  # of samples have their ground and trellis cut away, as people do to a single tree
COLOURLESS_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Scene:
    """A labelled scan made ready for cropping. Rows of the two tables are numbered from 0; -1 is none."""

    xyz_m: Floats  # (N, 3)
    rgb: Bytes | None  # (N, 3)
    part: Ints  # (N,)
    fruit: Ints  # (N,)
    tree: Ints  # (N,)
    fruit_centre_m: Floats  # (F + 1, 3); the last row serves -1
    tree_base_m: Floats  # (T + 1, 3)
    anchors: list[Ints]  # some points of each kind that crops are centred on
    points_per_voxel: float  # in the crown
    plant_is_whole: bool


def prepare_scene(truth: LabelledScan) -> Scene:
    scan, labels = truth.scan, truth.labels
    kept = first_in_each_cell(scan.xyz_m, KEPT_SPACING_M)
    part = labels.part[kept]
    fruit, tree = (
        table.set_index(name).index.get_indexer(ids[kept]).astype(np.min_scalar_type(-len(table) - 1))
        for table, name, ids in ((truth.fruit, "fruit_id", labels.fruit_id), (truth.trees, "tree_id", labels.tree_id))
    )
    centres = [np.vstack([table[XYZ].to_numpy(float), np.zeros(3)]) for table in (truth.fruit, truth.trees)]
    fruity = [part == Part.FRUIT] * 7
    kinds = (
        *fruity,
        part == Part.TRUNK,
        part == Part.BRANCH,
        part == Part.POLE,
        part == Part.OTHER,
        part == Part.LEAF,
        part >= 0,
    )
    anchors: list[Ints] = [rows[:: len(rows) // 500 + 1].copy() for rows in map(np.flatnonzero, kinds) if len(rows)]
    rgb = None if scan.rgb is None else scan.rgb[kept]
    crown_m = scan.xyz_m[kept[part != Part.GROUND]]
    density = max(len(crown_m), 1) / max(len(first_in_each_cell(crown_m, VOXEL_M)), 1)
    return Scene(
        scan.xyz_m[kept], rgb, part, fruit, tree, centres[0], centres[1], anchors, density, truth.plant_is_whole
    )


@dataclass(frozen=True, eq=False)
class Batch:
    features: Tensor
    keys: Tensor
    borders: Tensor  # as in `Level`
    targets: Targets

    def to(self, device: torch.device) -> "Batch":
        targets = Targets(*(getattr(self.targets, field.name).to(device) for field in fields(Targets)))
        return Batch(self.features.to(device), self.keys.to(device), self.borders.to(device), targets)


def draw_batch(rng: Generator, scenes: list[Scene], voxels: int) -> Batch:
    """One large sample, which teaches trees, and many small ones, which show fruit in many scenes at once."""
    samples: list[tuple[Tensor, Tensor, Targets]] = []
    left, size = voxels, voxels * rng.uniform(0.35, 0.8)
    while left > 0 and len(samples) < MOST_SAMPLES:
        scene = scenes[rng.integers(len(scenes))]
        samples.append(_sample(rng, scene, int(size * scene.points_per_voxel), len(samples)))
        left, size = left - len(samples[-1][0]), voxels * rng.uniform(0.015, 0.05)
    keys, features, parts = zip(*samples, strict=True)
    borders = (MIDDLE + SAMPLE_GAP_CELLS * np.arange(1, len(samples)) - SAMPLE_GAP_CELLS // 2) * PLACES[0]
    targets = Targets(*(torch.cat([getattr(part, field.name) for part in parts]) for field in fields(Targets)))
    return Batch(torch.cat(features), torch.cat(keys), torch.from_numpy(borders), targets)


def _sample(rng: Generator, scene: Scene, points: int, place: int) -> tuple[Tensor, Tensor, Targets]:
    """The keys, features and targets of one crop, moved to its place in the batch."""
    middle_m = scene.xyz_m[rng.choice(scene.anchors[rng.integers(len(scene.anchors))])] + rng.normal(0, 0.05, 3)
    rows = _box(rng, scene.xyz_m, middle_m, points, flat=place == 0 and rng.random() < 0.7)
    if rng.random() < CUT_OUT_SHARE and (of_tree := scene.tree[rows] >= 0).sum() > 20:
        rows = rows[of_tree]
    warp = _draw_warp(rng)

    def moved(xyz_m: Floats) -> Floats:
        return ((xyz_m - middle_m) @ warp).astype(np.float32)

    rgb = None if scene.rgb is None or rng.random() < COLOURLESS_SHARE else recoloured(rng, scene.rgb[rows])
    voxels = voxelise(torch.from_numpy(moved(scene.xyz_m[rows])), None if rgb is None else torch.from_numpy(rgb))
    rows, xyz_m = rows[voxels.a_point.numpy()], voxels.xyz_m.numpy()
    part, fruit, tree = (labels[rows].astype(np.int64) for labels in (scene.part, scene.fruit, scene.tree))
    part[part > max(PARTS)] = Part.OTHER
    on_fruit, on_trunk = (part == Part.FRUIT) & (fruit >= 0), (part == Part.TRUNK) & (tree >= 0)

    centre_m = moved(scene.fruit_centre_m)[fruit]
    slices = np.unique(tree[on_trunk] * 1000 + np.floor(xyz_m[on_trunk, 2] / 0.05), return_inverse=True)[1]
    axis_m = group_means(xyz_m[on_trunk], slices)[slices]
    level = group_means(np.square(axis_m - xyz_m[on_trunk]), slices).sum(axis=1) > 0.12**2  # slices along a cordon
    centre_m[on_trunk] = np.where(level[slices, None], xyz_m[on_trunk], axis_m)
    # The base at the voxel's own height, so that a tilted sample keeps its trees' axes.
    base_m = scene.tree_base_m[tree]
    base_m[:, 2] = scene.xyz_m[rows, 2]
    # A crop that shows none of a tree's trunk cannot teach where it stands.
    shown = np.bincount(tree[on_trunk], minlength=len(scene.tree_base_m)) >= 10
    first = place << 24
    instance = np.select([on_fruit, on_trunk], [first + 2 * fruit, first + 2 * tree + 1], -1)
    owner = np.where((on_fruit | on_trunk) & shown[tree], first + tree, -1)

    shift_m = np.array([place * SAMPLE_GAP_CELLS * VOXEL_M, 0, 0], np.float32)
    coarse = np.full(len(part), scene.plant_is_whole)
    columns = (xyz_m + shift_m, part, instance, owner, centre_m - xyz_m, moved(base_m) - xyz_m, coarse)
    return (
        voxels.keys + place * SAMPLE_GAP_CELLS * int(PLACES[0]),
        voxels.features,
        Targets(*map(torch.from_numpy, columns)),
    )


def _box(rng: Generator, xyz_m: Floats, middle_m: Floats, points: int, flat: bool) -> Ints:
    """Rows of about `points` points in a random box, sometimes thinned. A flat box reaches more trunks."""
    share = rng.uniform(0.15, 1) if rng.random() < 0.2 else 1.0
    stretch = rng.lognormal([0, 0, 1.2 * flat], [0.25, 0.25, 0.4]).astype(np.float32)
    x, y, z = (np.abs(xyz_m[:, axis] - np.float32(middle_m[axis])) * stretch[axis] for axis in range(3))
    reach = np.maximum(np.maximum(x, y), z)
    limit = np.quantile(reach[:: len(reach) // 10_000 + 1], min(points / share / len(reach), 1))
    rows = np.flatnonzero(reach <= min(float(limit), 6 * stretch.min()))
    return rng.choice(rows, max(int(share * len(rows)), 1), replace=False) if share < 1 else rows


def _draw_warp(rng: Generator) -> Floats:
    turn = Rotation.from_euler(
        "xyz", [*rng.normal(0, rng.choice([3, 8], p=[0.8, 0.2]), 2), rng.uniform(0, 360)], degrees=True
    ).as_matrix()
    return turn * rng.uniform(0.88, 1.12) * rng.normal([rng.choice([-1, 1]), 1, 1], 0.025)


def recoloured(rng: Generator, rgb: Bytes, boldness: float = 1.0) -> Bytes:
    """Another camera's idea of the same colours: hue, saturation, white balance, exposure and contrast."""
    grey = np.full((3, 3), 1 / 3)
    hue = Rotation.from_rotvec(np.full(3, rng.normal(0, 7 * boldness) / np.sqrt(3)), degrees=True).as_matrix()
    mix = (
        hue
        @ (grey + rng.lognormal(-0.05, 0.22 * boldness) * (np.eye(3) - grey))
        * rng.lognormal(0, 0.04 * boldness**2, 3)
    )
    exposure, gamma = rng.lognormal(0, 0.17 * boldness, 2)
    curve = np.clip(255 * exposure * np.linspace(0, 1, 256) ** gamma, 0, 255)
    return curve.astype(np.uint8)[np.clip(rgb @ mix.astype(np.float32), 0, 255).astype(np.uint8)]
