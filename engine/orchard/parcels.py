"""Count a scan a parcel at a time, so that memory does not grow with it. One that fits in memory is one parcel."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.arrays import Arrays, Bools
from engine.dfsnet.weights import SparseModel
from engine.haenet.model import Model
from engine.haenet.prediction import Prediction, join
from engine.names import Part
from engine.orchard.crowns import WIDEST_CROWN_M
from engine.orchard.inventory import Found, take_inventory
from engine.orchard.looking import LOOK, MOST_TILES_AT_ONCE
from engine.orchard.segment import interpret
from engine.scan.boxes import EVERYWHERE, Box
from engine.scan.cloud import Scan
from engine.scan.spool import POINT, Spool
from engine.tilework.runner import Runner

MARGIN_M = WIDEST_CROWN_M + 0.2  # Every trunk that could own a fruit in the parcel is then in view.
FULL_MARGIN_M = 1.2  # Beyond it, the wood and the sample are enough.
SPARSE_MARGIN_M = 8.0  # a few planting distances, by which trees are told from gaps
WOOD = (Part.TRUNK, Part.BRANCH, Part.POLE)

Report = Callable[[float], None]


@dataclass(frozen=True, eq=False)
class Parcel:
    """What was found in a box and round it. Ids are the parcel's own. Its points begin with its tiles', whole."""

    found: Found
    box: Box = EVERYWHERE
    spool: Spool | None = None

    @property
    def whole(self) -> Scan:
        """The scan that it is part of, or that scan's sample."""
        return self.spool.sample if self.spool else self.found.scan


def count_dense(spool: Spool, model: Model, runner: Runner, report: Report, take: Callable[[Parcel], None]) -> None:
    """Each tile goes through the network once, and waits on disk for the parcels that it lies in or beside."""

    def look(tile: int) -> Arrays:
        return runner.run(LOOK, model, f"{spool.folder.name}-{tile}", partial(spool.with_margin, tile))

    def look_ahead(tile: int) -> None:
        look(tile)

    needs = {box: _tiles_round(spool, box, MARGIN_M) for box in spool.parcels}
    with runner.threads(MOST_TILES_AT_ONCE) as pool:
        order = dict.fromkeys(tile for tiles in needs.values() for tile in tiles)
        waiting = {tile: pool.submit(look_ahead, tile) for tile in order}
        for box, tiles in needs.items():
            for tile in filter(waiting.__contains__, tiles):
                waiting.pop(tile).result()
                report(1 - len(waiting) / len(order))
            take(Parcel(_dense_parcel(spool, box, model, look), box, spool))


def count_sparse(
    spool: Spool, model: SparseModel, runner: Runner, report: Report, take: Callable[[Parcel], None]
) -> None:
    def report_within(done: int, share: float) -> None:
        report((done + share) / len(spool.parcels))

    for done, box in enumerate(spool.parcels):
        around = (spool.points(tile) for tile in _tiles_round(spool, box, SPARSE_MARGIN_M))
        scan = _scan(spool, [each.compress(box.grown(SPARSE_MARGIN_M).holds(each["xyz_m"])) for each in around])
        take(Parcel(take_inventory(scan, model, partial(report_within, done), runner=runner), box, spool))


def _tiles_round(spool: Spool, box: Box, margin_m: float) -> list[int]:
    """Its own come first."""
    return list(dict.fromkeys(spool.meeting(box) + spool.meeting(box.grown(margin_m))))


def _dense_parcel(spool: Spool, box: Box, model: Model, look: Callable[[int], Arrays]) -> Found:
    near, points, pieces, seeds_m, rows = box.grown(MARGIN_M), [], [], [], 0
    for tile in _tiles_round(spool, box, MARGIN_M):
        own, seen = spool.points(tile), look(tile)
        prediction = Prediction.from_arrays(seen)
        if not spool.tiles[tile].meets(box):
            kept = _wanted_in_margin(own, prediction, box)
            own, prediction = own.compress(kept), prediction.only(kept, near.holds(prediction.votes.xyz_m))
        points.append(own)
        pieces.append((np.arange(rows, rows := rows + len(own), dtype=np.int32), prediction))
        seeds_m.append(seen["seeds_m"][near.holds(seen["seeds_m"])])
    prediction = join(pieces)
    pieces.clear()
    return interpret(_scan(spool, points), model, prediction, np.vstack(seeds_m))


def _wanted_in_margin(points: np.ndarray, prediction: Prediction, box: Box) -> Bools:
    telling = np.isin(prediction.part, WOOD)
    telling[prediction.sample] = True
    return box.grown(FULL_MARGIN_M).holds(points["xyz_m"]) | telling & box.grown(MARGIN_M).holds(points["xyz_m"])


def _scan(spool: Spool, tiles: list[np.ndarray]) -> Scan:
    """The list is emptied, to spare memory."""
    points = np.concatenate(tiles, dtype=POINT)
    tiles.clear()
    return Scan(points["xyz_m"].copy(), spool.colour(points), spool.sample.frame)
