"""The files that `pomarium segment` writes."""

import json
from pathlib import Path
from typing import Any

from engine.names import Spot
from engine.orchard.inventory import Census
from engine.orchard.parcels import Parcel
from engine.orchard.segment import Counts
from engine.orchard.stitching import Stitcher, lasting_ids
from engine.scan import spooled_labels
from engine.scan.cloud import Labels
from engine.scan.labelled import XYZ, in_file_frame
from engine.scan.spool import Spool
from engine.scan.write import write_labelled, write_pieces


def summarise(found: Counts | Census) -> dict[str, Any]:
    scan = found.scan
    return {
        "network": found.network,
        "model": found.model.version,
        "device": str(found.model.device),
        "backend": found.model.backend,
        "points": scan.points,
        "skipped_points": scan.skipped_points,
        "has_colour": scan.rgb is not None,
        "epsg": None if scan.frame.crs is None else scan.frame.crs.to_epsg(),
        "trees": len(found.trees),
        "fruit": found.fruit_count,
        "fruit_without_tree": int(found.fruit.tree_id.isna().sum()),
        "notes": found.notes,
    }


class Results:
    """Give it each parcel, and then write."""

    def __init__(self, *, cloud: bool) -> None:
        self._cloud, self._stitcher = cloud, Stitcher()
        self._labels: Labels | None = None
        self._spool: Spool | None = None

    def take(self, parcel: Parcel) -> None:
        self._stitcher.add(parcel)
        if self._cloud and parcel.spool:
            self._spool = parcel.spool
            spooled_labels.put_aside(parcel.spool, parcel.box, parcel.found.labels)
        elif self._cloud:
            self._labels = parcel.found.labels

    def write(self, folder: Path, facts: dict[str, Any]) -> Counts | Census:
        found = self._stitcher.counts()
        folder.mkdir(parents=True, exist_ok=True)
        if self._labels:
            write_labelled(folder / "labelled.laz", found.scan, self._labels)
        if spool := self._spool:
            for box, places in zip(spool.parcels, self._stitcher.places, strict=True):
                spooled_labels.renumber(spool, box, *lasting_ids(places, found))
            write_pieces(folder / "labelled.laz", found.scan, spooled_labels.in_scans_order(spool))
        tables = {"trees": found.trees, "fruit": found.fruit}
        if isinstance(found, Census):
            gap = found.spots.kind == Spot.GAP
            tables |= {"gaps": found.spots.loc[gap, XYZ], "obstacles": found.spots[~gap]}
        for name, table in tables.items():
            in_file_frame(table, found.scan.frame).to_csv(folder / f"{name}.csv", index=False)
        (folder / "summary.json").write_text(json.dumps(summarise(found) | facts, indent=2) + "\n", encoding="utf-8")
        return found
