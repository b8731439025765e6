"""Split a scan into tiles. Each point is in the core of exactly one, and in the margin of its neighbours."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.arrays import Arrays, Bools, Floats, Ints
from engine.scan.arriving import Arriving, SurpriseError, Sweep
from engine.scan.boxes import EVERYWHERE, Box
from engine.scan.cloud import Scan
from engine.scan.sizes import TILE_POINTS

MARGIN_M = 0.16  # context beyond a seam: one of the network's coarsest voxels. Twice as much labels no better.
LEAST_WIDTH_M = 2.0  # a narrower tile would be mostly margin


@dataclass(frozen=True, eq=False)
class Tile:
    rows: Ints  # (n,), of the scan, margin included
    core: Bools  # (n,)
    box: Box = EVERYWHERE  # of the core

    def points(self, scan: Scan) -> Arrays:
        colour = {} if scan.rgb is None else {"rgb": scan.rgb.take(self.rows, axis=0)}
        return {"xyz_m": scan.xyz_m.take(self.rows, axis=0), "core": self.core, **colour}


def tile_name(points: Arrays) -> str:
    digest = hashlib.sha256()
    for column in points.values():
        digest.update(column.data)
    return digest.hexdigest()[:32]


def split_into_tiles(xyz_m: Floats, tile_points: int = TILE_POINTS, margin_m: float = MARGIN_M) -> list[Tile]:
    """Tiles with about equal numbers of points, in any layout of rows. The machine has no say in them."""
    whole = Tile(np.arange(len(xyz_m), dtype=np.int32), np.ones(len(xyz_m), bool))
    return _divide(xyz_m, whole, tile_points, margin_m)


def tiles_on_arrival(arriving: Arriving, sweep: Sweep, tile_points: int = TILE_POINTS) -> Iterator[Tile]:
    """Tiles behind the reading, a pair at a time. How far back blocks reach is learnt from those read so far.

    A file in no order reaches back all the way, so its tiles wait for its end.
    """
    xyz_m, seam_m, reach_m = sweep.scan.xyz_m, -np.inf, 0.0
    along_m, open_rows = xyz_m[:, sweep.axis], [np.zeros(0, np.int32)]
    for number in arriving.blocks():
        block = sweep.blocks[number]
        if (low_m := along_m[block].min()) < seam_m + MARGIN_M:
            raise SurpriseError
        open_rows.append(np.arange(block.start, block.stop, dtype=np.int32))
        reach_m = max(reach_m, sweep.start_m[number] - low_m)
        read_to_m = sweep.start_m[min(number + 1, len(sweep.blocks) - 1)] - 1.5 * reach_m - 2 * MARGIN_M
        if read_to_m <= max(seam_m, sweep.start_m[0]):
            continue
        rows = np.concatenate(open_rows)
        open_m = along_m[rows]
        ready_m = open_m[(open_m >= seam_m) & (open_m < read_to_m)]
        if enough := len(ready_m) // (2 * tile_points) * 2 * tile_points:
            end_m = float(np.floor(100 * np.partition(ready_m, enough - 1)[enough - 1]) / 100)
            near, core = open_m < end_m + MARGIN_M, (open_m >= seam_m) & (open_m < end_m)
            yield from _divide(xyz_m, Tile(rows[near], core[near]), tile_points)
            seam_m, open_rows = end_m, [rows[open_m >= end_m - MARGIN_M]]
    rows = np.concatenate(open_rows)
    yield from _divide(xyz_m, Tile(rows, along_m[rows] >= seam_m), tile_points)


def _divide(xyz_m: Floats, whole: Tile, tile_points: int, margin_m: float = MARGIN_M) -> list[Tile]:
    tiles = -(-int(whole.core.sum()) // tile_points)
    parts = tiles + tiles % 2 if tiles > 1 else 1  # An even number suits paired cores.
    return list(split(xyz_m[:, :2], whole, parts, LEAST_WIDTH_M, margin_m)) if tiles else []


def halve(xyz_m: Floats, tile: Tile) -> list[Tile]:
    """For a tile that does not fit in memory: its halves, even if they are mostly margin; or itself if tiny."""
    return list(split(xyz_m, tile, 2, MARGIN_M / 2, MARGIN_M))


def split(xyz_m: Floats, tile: Tile, parts: int, least_width_m: float, margin_m: float) -> Iterator[Tile]:
    """Cut again and again across the longer side. The parts' boxes fill the tile's."""
    step = len(tile.rows) // 20_000 + 1
    sample_m = xyz_m[tile.rows[::step][tile.core[::step]], :2]
    width_m = np.diff(np.quantile(sample_m, [0.02, 0.98], axis=0), axis=0)[0] if len(sample_m) else np.zeros(2)
    if parts == 1 or width_m.max() < 1.5 * least_width_m:
        yield tile
        return
    axis, first = int(width_m.argmax()), parts // 2
    along_m = sample_m[:, axis]
    seam_m = round(float(np.clip(np.quantile(along_m, first / parts), along_m.min() + 0.02, along_m.max() - 0.02)), 2)
    beyond_m, (before, after) = xyz_m[:, axis][tile.rows] - seam_m, tile.box.cut(axis, seam_m)
    for near, own, share, box in (
        (beyond_m < margin_m, beyond_m < 0, first, before),
        (beyond_m >= -margin_m, beyond_m >= 0, parts - first, after),
    ):
        yield from split(xyz_m, Tile(tile.rows[near], (tile.core & own)[near], box), share, least_width_m, margin_m)
