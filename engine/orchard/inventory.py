"""From a sparse map to its trees, their canopies, the gaps in the rows and the obstacles in the alleys."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints
from engine.dfsnet.predict import Ballot, SparsePrediction, predict
from engine.dfsnet.weights import SparseModel
from engine.names import Flag, Part, Spot
from engine.orchard.canopies import in_company, measure_canopies
from engine.orchard.ground import Ground
from engine.orchard.nearest import nearest
from engine.orchard.obstacles import find_obstacles
from engine.orchard.peaks import find_peaks, sums_within
from engine.orchard.planting import choose_trees
from engine.orchard.segment import NO_GROUND, NOTHING_FOUND, Segmentation, skipped_note
from engine.scan.cloud import Labels, Scan
from engine.scan.labelled import XYZ
from engine.scan.spacing import point_spacing_m
from engine.tilework.runner import HERE, Runner

TREE_PARTS = (Part.LEAF, Part.TRUNK)
WIDEST_SPACING_M = 0.3  # between nearest points, which is about half the cell that a map was thinned to
VOTE_REACH_M = 1.5
GROUND_CELL_M = 0.35
LEADER_CHANCE = 0.15  # A bare tip looks much like a stake.
CLEAR_VOTE = 0.5  # of the distance to the next tree
BLUR_M = 0.04  # Range noise, drift and the beam's width spread a moving LiDAR's points about this far.
FRUIT_COLUMNS = ["fruit_id", "tree_id", *XYZ, "diameter_mm", "confidence"]
NO_FRUIT = (
    "DFSNet found the trees and measured their canopies, but it counts no fruit. "
    "To show fruit, the points must be within about 15 mm of each other."
)
TOO_SPARSE = (
    "The points are too far apart to show trees: thin the map to 25 cm at most. "
    "If the file is not in metres, give its units, for example --units mm."
)


@dataclass(frozen=True, eq=False)
class Census:
    """The tables are in the scan's local metres. Ids count from 1."""

    scan: Scan
    model: SparseModel
    trees: pd.DataFrame  # as in `Segmentation`
    spots: pd.DataFrame  # gaps and obstacles: kind, x, y, z, height_m, width_m
    too_sparse: bool  # even for trees
    fruit_count: ClassVar[None] = None
    network: ClassVar[str] = "DFSNet"

    @property
    def fruit(self) -> pd.DataFrame:
        return pd.DataFrame(columns=FRUIT_COLUMNS, dtype=float)

    @property
    def notes(self) -> list[str]:
        found = not self.trees.empty
        notes = {
            TOO_SPARSE: self.too_sparse,
            NOTHING_FOUND: not found and not self.too_sparse,
            NO_FRUIT: found,
            NO_GROUND: found and self.trees["flags"].str.contains(Flag.NO_GROUND).all(),
            skipped_note(self.scan): self.scan.skipped_points,
        }
        return [note for note, applies in notes.items() if applies]


@dataclass(frozen=True, eq=False)
class Inventory(Census):
    """With all that led to the census."""

    prediction: SparsePrediction
    soil_m: Floats  # (G, 3), points on the ground

    @cached_property
    def ground(self) -> Ground:
        return Ground(self.soil_m, GROUND_CELL_M, least_samples=1)

    @cached_property
    def labels(self) -> Labels:
        part, tree_id = self.prediction.part, np.zeros(len(self.prediction.part), np.uint32)
        on_tree = np.isin(part, TREE_PARTS)
        votes_m = self.prediction.bearing.back(self.prediction.tree_m[on_tree])
        tree_id[on_tree] = 1 + nearest(votes_m, self.trees[["x", "y"]].to_numpy(), VOTE_REACH_M)
        return Labels(part, tree_id, np.zeros_like(tree_id))


Found = Segmentation | Inventory


def take_inventory(
    scan: Scan,
    model: SparseModel,
    report: Callable[[float], None] = lambda share: None,
    tile_points: int | None = None,
    runner: Runner = HERE,
) -> Inventory:
    return inventory_from(
        scan, model, predict(scan.xyz_m, model, lambda share: report(0.9 * share), tile_points, runner)
    )


def inventory_from(scan: Scan, model: SparseModel, prediction: SparsePrediction) -> Inventory:
    too_sparse = point_spacing_m(scan.xyz_m) > WIDEST_SPACING_M
    xyz_m, part = scan.xyz_m[prediction.sample], prediction.part[prediction.sample]
    soil_m, bearing = xyz_m[part == Part.GROUND], prediction.bearing
    ground = Ground(bearing.into(soil_m), GROUND_CELL_M, least_samples=1)
    standing = (part != Part.GROUND) & (not too_sparse)
    xyz_m, part, ballot = bearing.into(xyz_m[standing]), part[standing], prediction.ballot.only(standing)
    place_m, gaps_m = choose_trees(*find_peaks(xyz_m, part, ballot))
    gaps_m = _open(gaps_m, place_m, xyz_m[part == Part.LEAF])
    on_tree = np.isin(part, TREE_PARTS) | (ballot.trunk_chance > LEADER_CHANCE)
    trees = _measure(xyz_m[on_tree], part[on_tree], ballot.only(on_tree), place_m, ground)
    z_m = pd.Series(ground.height_m(gaps_m)).fillna(pd.Series(trees.z.to_numpy()[KDTree(place_m).query(gaps_m)[1]]))
    gaps = pd.DataFrame(gaps_m, columns=["x", "y"]).assign(kind=str(Spot.GAP), z=z_m)
    spots = pd.concat([find_obstacles(xyz_m, part, ground, place_m), gaps], ignore_index=True)
    for table in (trees, spots):
        table[["x", "y"]] = bearing.back(table[["x", "y"]].to_numpy(float)).astype(float)
        table["z"] += bearing.origin_m[2]
    return Inventory(scan, model, trees, spots, too_sparse, prediction, soil_m)


def _measure(xyz_m: Floats, part: Ints, ballot: Ballot, place_m: Floats, ground: Ground) -> pd.DataFrame:
    tree = nearest(ballot.tree_m, place_m, VOTE_REACH_M)
    tree[~in_company(xyz_m)] = -1
    # A taller neighbour's shoots may vote either way, so the top is sought among the votes that leave no doubt.
    two_m = KDTree(place_m).query(ballot.tree_m, 2)[0]
    sure = two_m[:, 0] <= CLEAR_VOTE * two_m[:, 1]
    z_m = pd.Series(xyz_m[sure, 2], dtype=float).groupby(tree[sure])
    low_m, top_m = (ends.reindex(range(len(place_m))) for ends in (z_m.min(), z_m.max()))
    soil_m = pd.Series(ground.height_m(place_m))
    base_m, leaves = soil_m.fillna(low_m), (part == Part.LEAF) & (tree >= 0)
    table = pd.DataFrame({"tree_id": np.arange(1, len(place_m) + 1), "x": place_m[:, 0], "y": place_m[:, 1]}).assign(
        z=base_m,
        height_m=(top_m - base_m).round(2),
        trunk_diameter_mm=np.nan,
        fruit_count=pd.array([None] * len(place_m), "Int64"),
        flags=pd.array(np.where(soil_m.isna(), f"{Flag.NO_GROUND} {Flag.SPARSE_MAP}", Flag.SPARSE_MAP), "str"),
    )
    return table.join(measure_canopies(xyz_m[leaves], place_m, BLUR_M))


def _open(gaps_m: Floats, place_m: Floats, leaves_m: Floats) -> Floats:
    """A place that is as leafy as the trees more likely holds one that was missed."""
    if not len(gaps_m):
        return gaps_m
    (leaves,) = sums_within(leaves_m, np.ones(len(leaves_m)), np.vstack([gaps_m, place_m]), 0.25)
    return gaps_m[leaves[: len(gaps_m)] <= 0.5 * np.median(leaves[len(gaps_m) :])]
