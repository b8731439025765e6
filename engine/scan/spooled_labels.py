"""The labels of a spool's points, which wait beside each tile until the whole scan's ids are known."""

from collections.abc import Iterator

import numpy as np

from engine.arrays import Ints
from engine.names import Part
from engine.scan.boxes import Box
from engine.scan.cloud import Labels, Scan
from engine.scan.spool import POINT, Spool
from engine.scan.write import LABEL_TYPES

LABEL = np.dtype(list(LABEL_TYPES.items()))
WINDOW_POINTS = 4_000_000


def put_aside(spool: Spool, parcel: Box, labels: Labels) -> None:
    """The labels begin with those of the parcel's own tiles."""
    done = 0
    for tile in spool.meeting(parcel):
        rows = slice(done, done := done + spool.file(tile).stat().st_size // POINT.itemsize)
        np.rec.fromarrays([getattr(labels, name)[rows] for name in LABEL_TYPES], LABEL).tofile(
            spool.file(tile, "labels")
        )


def renumber(spool: Spool, parcel: Box, tree_ids: Ints, fruit_ids: Ints) -> None:
    for tile in spool.meeting(parcel):
        labels = np.fromfile(spool.file(tile, "labels"), LABEL)
        labels["tree_id"], labels["fruit_id"] = tree_ids[labels["tree_id"]], fruit_ids[labels["fruit_id"]]
        labels["part"][(labels["part"] == Part.FRUIT) & (labels["fruit_id"] == 0)] = Part.LEAF
        labels.tofile(spool.file(tile, "labels"))


def in_scans_order(spool: Spool) -> Iterator[tuple[Scan, Labels]]:
    edges = np.append(np.arange(0, spool.sample.points, WINDOW_POINTS), spool.sample.points)
    starts = [np.searchsorted(spool.points(tile)["row"], edges) for tile in range(len(spool.tiles))]
    for window, size in enumerate(np.diff(edges)):
        points, labels = np.empty(size, POINT), np.empty(size, LABEL)
        for tile, (start, stop) in enumerate(own[window : window + 2] for own in starts):
            own, own_labels = (
                np.fromfile(spool.file(tile, name), kind, stop - start, offset=start * kind.itemsize)
                for name, kind in (("points", POINT), ("labels", LABEL))
            )
            rows = own["row"] - edges[window]
            points.put(rows, own)
            labels.put(rows, own_labels)
        yield (
            Scan(points["xyz_m"], spool.colour(points), spool.sample.frame),
            Labels(*map(labels.__getitem__, LABEL_TYPES)),
        )
