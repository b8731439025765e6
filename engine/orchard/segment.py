"""From a scan to its trees and fruit."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from engine.arrays import Floats
from engine.haenet.model import Model
from engine.haenet.prediction import Prediction
from engine.names import OUT_OF_SEASON, WHY_UNCOUNTED, Flag, Part
from engine.orchard.canopies import foliage, measure_canopies
from engine.orchard.countable import is_too_sparse
from engine.orchard.crowns import CROWN_PARTS
from engine.orchard.fruit import Crop, choose_fruit, find_candidates
from engine.orchard.ground import Ground
from engine.orchard.looking import look_at_tiles
from engine.orchard.measures import measure_trees
from engine.orchard.trees import Stand, find_trees, find_trunks
from engine.scan.arriving import Arriving, SurpriseError
from engine.scan.cloud import Labels, Scan
from engine.scan.sizes import TILE_POINTS
from engine.scan.tiles import split_into_tiles, tiles_on_arrival
from engine.snapshot.candidates import second_look
from engine.tilework.runner import HERE, Runner

TOO_SPARSE = (
    "The points are too far apart to show fruit: they must be within about 15 mm of each other. "
    "Scan closer or more slowly. If the file is not in metres, give its units, for example --units mm."
)
NOTHING_FOUND = "No trees or fruit were found. Check that it shows an orchard, and which way is up, for example --up y."
NO_GROUND = "No ground was found under the trees. If the scan does show it, say which way is up, for example --up y."


@dataclass(frozen=True, eq=False)
class Counts:
    """Both tables are in the scan's local metres. Ids count from 1."""

    scan: Scan
    model: Model
    trees: pd.DataFrame  # tree_id, x, y, z, height_m, trunk_diameter_mm, fruit_count, flags, seen_m2, cover
    fruit: pd.DataFrame  # fruit_id, tree_id, x, y, z, diameter_mm, confidence
    too_sparse: bool
    network: ClassVar[str] = "HAE-Net"

    @property
    def fruit_count(self) -> int | None:
        """None where the scan cannot show whether there is fruit."""
        return None if self.trees.fruit_count.isna().all() and self.fruit.empty else len(self.fruit)

    @property
    def notes(self) -> list[str]:
        """What the user should know about this result, in plain words."""
        empty = self.trees.empty and self.fruit.empty
        notes = {
            TOO_SPARSE: self.too_sparse,
            NOTHING_FOUND: empty and not self.too_sparse,
            NO_GROUND: not empty and self.trees["flags"].str.contains(Flag.NO_GROUND).all(),
            skipped_note(self.scan): self.scan.skipped_points,
            "The scan has no colour, so fruit was found by its shape alone.": self.scan.rgb is None and len(self.fruit),
        }
        for flag, why in WHY_UNCOUNTED.items():
            trees = self.trees["flags"].str.contains(flag).sum() * (not self.too_sparse)
            notes[f"{trees:,} of {len(self.trees):,} trees not counted: {why}."] = trees
        return [note for note, applies in notes.items() if applies]


@dataclass(frozen=True, eq=False)
class Segmentation(Counts):
    """With all that led to the counts."""

    prediction: Prediction
    stand: Stand
    crop: Crop
    ground: Ground

    @cached_property
    def labels(self) -> Labels:
        """A label for every point. Made on demand, since counting does not need it."""
        part, vote = self.prediction.part, self.prediction.vote
        fruit = np.append(self.crop.of_vote, -1)[vote]
        fruit[~np.isin(fruit + 1, self.fruit.fruit_id, kind="table")] = -1
        tree, in_crown = np.full(len(part), -1, np.int32), np.isin(part, CROWN_PARTS)
        tree[in_crown] = self.stand.crowns.owners(self.scan.xyz_m[in_crown])
        tree[fruit >= 0] = self.stand.of_fruit[fruit[fruit >= 0]]
        part = np.where((part == Part.FRUIT) & (fruit < 0), np.uint8(Part.LEAF), part)  # Its cluster was rejected.
        return Labels(part, (tree + 1).astype(np.uint32), (fruit + 1).astype(np.uint32))


def skipped_note(scan: Scan) -> str:
    return f"{scan.skipped_points:,} points had no valid coordinates and are left out."


def segment_file(
    arriving: Arriving, model: Model, report: Callable[[float], None] = lambda share: None, runner: Runner = HERE
) -> Segmentation:
    """A GPU starts on the first tiles while the rest is read. A CPU has no cores to spare for that."""
    if model.device.type == "cuda" and (sweep := arriving.sweep):
        with suppress(SurpriseError):
            seen = look_at_tiles(sweep.scan, tiles_on_arrival(arriving, sweep), model, report, runner)
            return interpret(sweep.scan, model, *seen)
    return segment_scan(arriving.whole(), model, report, runner=runner)


def segment_scan(
    scan: Scan,
    model: Model,
    report: Callable[[float], None] = lambda share: None,
    tile_points: int = TILE_POINTS,
    runner: Runner = HERE,
) -> Segmentation:
    tiles = split_into_tiles(scan.xyz_m, tile_points)
    return interpret(scan, model, *look_at_tiles(scan, tiles, model, report, runner))


def interpret(scan: Scan, model: Model, prediction: Prediction, seeds_m: Floats) -> Segmentation:
    """From the network's parts and votes, and rough centres of fruit."""
    prediction, pictured = second_look(scan, prediction) or (prediction, None)
    votes = prediction.votes
    with ThreadPoolExecutor(1) as beside:  # NumPy and SciPy release the GIL.
        candidates = beside.submit(lambda: pictured or find_candidates(votes, seeds_m))
        sample_m, sample_part = scan.xyz_m.take(prediction.sample, axis=0), prediction.part[prediction.sample]
        on_ground = sample_part == Part.GROUND
        ground = Ground(sample_m[on_ground])
        trunks_m = find_trunks(votes, ground, sample_m[sample_part == Part.POLE])
        crop = choose_fruit(candidates.result(), votes, ground)
        stand = find_trees(votes, trunks_m, crop, ground, sample_m, sample_part)
        canopies = beside.submit(lambda: measure_canopies(foliage(sample_m, sample_part, ground), stand.place_m))
        trees = measure_trees(scan, prediction, stand, crop, ground).join(canopies.result())
    too_sparse = is_too_sparse(prediction.density[~on_ground] if len(trees) else prediction.density)
    fruit = countable_fruit(trees, fruit_table(crop, stand), too_sparse)
    return Segmentation(scan, model, trees, fruit, too_sparse, prediction, stand, crop, ground)


def countable_fruit(trees: pd.DataFrame, fruit: pd.DataFrame, too_sparse: bool) -> pd.DataFrame:
    """The fruit of a tree that was only glimpsed is real, though it makes no count."""
    unresolved = trees["flags"].str.contains("|".join([Flag.TOO_SPARSE, *OUT_OF_SEASON]))
    doubtful = np.append(too_sparse or (len(trees) and unresolved.all()), unresolved).astype(bool)
    return fruit[~doubtful[fruit.tree_id.fillna(0).to_numpy(int)]].reset_index(drop=True)


def fruit_table(crop: Crop, stand: Stand) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "fruit_id": np.arange(1, len(crop.confidence) + 1),
            "tree_id": pd.Series(stand.of_fruit + 1, dtype="Int64").mask(stand.of_fruit < 0),
            **dict(zip("xyz", crop.centre_m.T, strict=True)),
            "diameter_mm": (1000 * crop.diameter_m).round(1),
            "confidence": crop.confidence.round(3),
        }
    )
