"""Put the parcels' tables together. A tree, a fruit or a spot belongs to the parcel that holds its place."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.arrays import Bools, Floats, Ints
from engine.dfsnet.weights import SparseModel
from engine.orchard.inventory import Census, Inventory
from engine.orchard.nearest import nearest
from engine.orchard.parcels import Parcel
from engine.orchard.segment import Counts, countable_fruit, fruit_table
from engine.orchard.trees import CLOSEST_TREES_M
from engine.scan.boxes import Box
from engine.scan.labelled import XYZ

XY = XYZ[:2]
SAME_FRUIT_M, SAME_SPOT_M = 0.01, 0.5  # Two parcels may place one thing this far apart.


@dataclass(frozen=True, eq=False)
class Places:
    """Of all that one parcel found, in the order of its ids."""

    trees_m: Floats  # (T, 2)
    fruit_m: Floats  # (F, 3)


class Stitcher:
    def __init__(self) -> None:
        self._trees, self._fruit, self._spots = (list[pd.DataFrame]() for _ in range(3))
        self._too_sparse = True
        self.places: list[Places] = []

    def add(self, parcel: Parcel) -> pd.Series:
        """Returns the lasting id of each tree that belongs to the parcel, by its id there."""
        found, first_id = parcel.found, sum(map(len, self._trees)) + 1
        self._whole, self._model, self._too_sparse = parcel.whole, found.model, self._too_sparse and found.too_sparse
        trees = _claim(found.trees, XY, parcel.box, self._trees, CLOSEST_TREES_M)
        trees_m = found.trees[XY].to_numpy(float)
        fruit_m: Floats = np.zeros((0, 3))
        if isinstance(found, Inventory):
            _claim(found.spots, XY, parcel.box, self._spots, SAME_SPOT_M)
        else:
            tree_x, tree_y = np.vstack([trees_m, [np.nan, np.nan]])[found.stand.of_fruit].T
            fruit = fruit_table(found.crop, found.stand).assign(tree_x=tree_x, tree_y=tree_y)
            _claim(fruit, XYZ, parcel.box, self._fruit, SAME_FRUIT_M)
            fruit_m = found.crop.centre_m
        self.places.append(Places(trees_m, fruit_m))
        return pd.Series(np.arange(first_id, first_id + len(trees)), trees.tree_id.to_numpy())

    def counts(self) -> Counts | Census:
        trees = _numbered(self._trees, "tree_id")
        if isinstance(self._model, SparseModel):
            return Census(self._whole, self._model, trees, pd.concat(self._spots, ignore_index=True), self._too_sparse)
        fruit = _numbered(self._fruit, "fruit_id")
        owner = ids_at(fruit[["tree_x", "tree_y"]].to_numpy(float), trees, XY, CLOSEST_TREES_M)
        fruit = fruit.drop(columns=["tree_x", "tree_y"]).assign(
            tree_id=pd.Series(owner, dtype="Int64").mask(owner == 0)
        )
        owned = pd.Series(np.bincount(owner, minlength=len(trees) + 1)[1:], dtype="Int64")
        trees = trees.assign(fruit_count=owned.mask(trees.fruit_count.isna()))
        return Counts(
            self._whole, self._model, trees, countable_fruit(trees, fruit, self._too_sparse), self._too_sparse
        )


def lasting_ids(places: Places, counts: Counts | Census) -> tuple[Ints, Ints]:
    """For each id of a parcel's trees and fruit, from 0, its id in the whole scan; 0 for none."""
    tree_ids = ids_at(places.trees_m, counts.trees, XY, CLOSEST_TREES_M)
    fruit_ids = ids_at(places.fruit_m, counts.fruit, XYZ, SAME_FRUIT_M)
    return np.append(0, tree_ids).astype(np.uint32), np.append(0, fruit_ids).astype(np.uint32)


def ids_at(places_m: Floats, table: pd.DataFrame, axes: list[str], reach_m: float) -> Ints:
    """From the table's first column; 0 where a place is unknown, or nothing is near it."""
    ids, known = np.zeros(len(places_m), int), np.isfinite(places_m).all(axis=1)
    ids[known] = np.append(table.iloc[:, 0], 0)[nearest(places_m[known], table[axes].to_numpy(float), reach_m)]
    return ids


def _claim(table: pd.DataFrame, axes: list[str], box: Box, claimed: list[pd.DataFrame], same_m: float) -> pd.DataFrame:
    """What lies on a seam goes to the first parcel that finds it."""
    places_m = table[axes].to_numpy(float)
    earlier_m = np.vstack([places_m[:0], *(each[axes].to_numpy(float) for each in claimed)])
    earlier_m = earlier_m[box.grown(2 * same_m).holds(earlier_m)]
    is_own: Bools = box.grown(same_m / 2).holds(places_m) & (nearest(places_m, earlier_m, same_m) < 0)
    claimed.append(table[is_own])
    return claimed[-1]


def _numbered(tables: list[pd.DataFrame], column: str) -> pd.DataFrame:
    table = pd.concat(tables, ignore_index=True)
    return table.assign(**{column: np.arange(1, len(table) + 1)})
