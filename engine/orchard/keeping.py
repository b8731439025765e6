"""Gather what is stored of a scan as its parcels pass."""

from zipfile import ZipFile

import numpy as np
import pandas as pd

from engine.orchard.footprint import Footprint
from engine.orchard.inventory import Census
from engine.orchard.parcels import Parcel
from engine.orchard.previews import fruit_marks, overview, tree_previews
from engine.orchard.segment import Counts, Segmentation
from engine.orchard.sightings import footprint, leans, on_plan, plan_origin_m
from engine.orchard.stitching import Stitcher

MOST_MARKED_FRUIT = 30_000  # In the view of a larger scan, no fruit can be made out.


class Keeper:
    """Writes arrays to the archive: `footprint`, and `points_N` and `fruit_N` for tree N. 0 is the whole scan."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive, self._stitcher = archive, Stitcher()
        self._leans, self._cells, self._overview = list[pd.DataFrame](), list[np.ndarray](), list[np.ndarray]()

    def take(self, parcel: Parcel) -> None:
        found, ids = parcel.found, self._stitcher.add(parcel)
        if isinstance(found, Segmentation):
            self._leans.append(leans(found).loc[ids.index].set_axis(ids.to_numpy()))
        cells = footprint(found).cells
        self._cells.append(cells[parcel.box.holds(cells["xy_m"] - plan_origin_m(found.scan.frame)[:2])])
        self._overview.append(overview(parcel))
        for tree_id, (points, fruit) in zip(ids, tree_previews(found, ids.index.to_numpy()), strict=True):
            self._write(tree_id, points, fruit)

    def finish(self) -> tuple[Counts | Census, pd.DataFrame, Footprint]:
        """With the trees `on_plan`, and their LEANS if the scan shows leaders."""
        counts, cells = self._stitcher.counts(), np.concatenate(self._cells)
        marked = counts.fruit if len(counts.fruit) <= MOST_MARKED_FRUIT else counts.fruit[:0]
        self._write(0, np.concatenate(self._overview), fruit_marks(marked))
        self._save("footprint", cells)
        seen = on_plan(counts.trees, counts.scan.frame)
        return counts, seen.join(pd.concat(self._leans), on="tree_id") if self._leans else seen, Footprint(cells)

    def _write(self, tree_id: int, points: np.ndarray, fruit: np.ndarray) -> None:
        self._save(f"points_{tree_id}", points)
        self._save(f"fruit_{tree_id}", fruit)

    def _save(self, name: str, array: np.ndarray) -> None:
        with self._archive.open(f"{name}.npy", "w") as member:
            np.save(member, array, allow_pickle=False)
