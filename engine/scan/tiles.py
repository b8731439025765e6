"""Split a scan into tiles. Each point is in the core of exactly one, and in the margin of its neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Floats, Ints

TILE_POINTS = 1_000_000
MARGIN_M = 0.48  # context beyond a seam: three of the network's coarsest voxels
LEAST_WIDTH_M = 2.0  # a narrower tile would be mostly margin


@dataclass(frozen=True, eq=False)
class Tile:
    rows: Ints  # (n,), of the scan, margin included
    core: Bools  # (n,)


def split_into_tiles(xyz_m: Floats, tile_points: int = TILE_POINTS) -> list[Tile]:
    """Tiles with about equal numbers of points, in any layout of rows. The machine has no say in them."""
    whole = Tile(np.arange(len(xyz_m), dtype=np.int32), np.ones(len(xyz_m), bool))
    tiles = -(-len(xyz_m) // tile_points)
    parts = tiles + tiles % 2 if tiles > 1 else 1  # An even number suits paired cores.
    return list(_split(xyz_m[:, :2], whole, parts, LEAST_WIDTH_M))


def halve(xyz_m: Floats, tile: Tile) -> list[Tile]:
    """For a tile that does not fit in memory: its halves, even if they are mostly margin; or itself if tiny."""
    return list(_split(xyz_m, tile, 2, MARGIN_M / 2))


def _split(xyz_m: Floats, tile: Tile, parts: int, least_width_m: float) -> Iterator[Tile]:
    step = len(tile.rows) // 20_000 + 1
    sample_m = xyz_m[tile.rows[::step][tile.core[::step]]]
    width_m = np.diff(np.quantile(sample_m, [0.02, 0.98], axis=0), axis=0)[0] if len(sample_m) else np.zeros(2)
    if parts == 1 or width_m.max() < 1.5 * least_width_m:
        yield tile
        return
    axis, first = int(width_m.argmax()), parts // 2
    seam_m = round(float(np.quantile(sample_m[:, axis], first / parts)), 2)
    beyond_m = xyz_m[:, axis][tile.rows] - seam_m
    for near, own, share in (
        (beyond_m < MARGIN_M, beyond_m < 0, first),
        (beyond_m >= -MARGIN_M, beyond_m >= 0, parts - first),
    ):
        if (core := tile.core & own).any():
            yield from _split(xyz_m, Tile(tile.rows[near], core[near]), share, least_width_m)
