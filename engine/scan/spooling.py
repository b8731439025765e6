"""Read a scan into memory or, if it is too large, deal its points into tiles on disk. Their order does not matter."""

import errno
import hashlib
import os
import shutil
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from engine.arrays import Floats, Ints
from engine.names import Scale, Up
from engine.scan import sizes
from engine.scan.boxes import Box
from engine.scan.cloud import Frame, Scan
from engine.scan.formats import joined, read_chunks
from engine.scan.formats.raw import RawCloud
from engine.scan.read import colour_bytes, to_local, to_scan
from engine.scan.sampling import Sampler
from engine.scan.spool import POINT, Spool
from engine.scan.tiles import MARGIN_M, Tile, split

THREADS = 2
POINT_BYTES = 35  # on disk at the most, with the network's results
RESERVE_BYTES = 500 << 20  # left free, for the database and whatever else shares the disk


def read_or_spool(path: Path, units: Scale | None, up: Up | None, folder: Path) -> Scan | Spool:
    """A spool that an earlier run left in the folder, of the same bytes, is taken up again."""
    if next(folder.glob("spool-*/"), None):
        with suppress(OSError, ValueError, EOFError, BadZipFile):
            return Spool.load(folder / _name(path, units, up))
    chunks, held, points = read_chunks(path), deque[RawCloud](), 0
    for chunk in chunks:
        held.append(chunk)
        if (points := points + chunk.xyz.shape[1]) > sizes.HELD_POINTS:
            for stale in folder.glob("spool-*/"):
                shutil.rmtree(stale)
            return _spool(path, units, up, folder / _name(path, units, up), held, chunks)
    return to_scan(path, joined(held), units, up)[0]


def _name(path: Path, units: Scale | None, up: Up | None) -> str:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(f"{units} {up}".encode())
    return f"spool-{digest.hexdigest()[:16]}"


def _spool(
    path: Path, units: Scale | None, up: Up | None, folder: Path, held: deque[RawCloud], rest: Iterator[RawCloud]
) -> Spool:
    """The frame and the seams depend on all the points, so these are first put aside as they come."""
    folder.mkdir(parents=True)
    sampler, chunks, free_bytes = Sampler(), list[Path](), shutil.disk_usage(folder).free
    while chunk := held.popleft() if held else next(rest, None):
        chunk = sampler.add(chunk)
        if POINT_BYTES * sampler.points > free_bytes - RESERVE_BYTES:  # Now, and not after hours of counting.
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), os.fspath(folder.parent))
        chunks.append(folder / f"{len(chunks)}.chunk")
        with chunks[-1].open("wb") as file:
            for column in (chunk.xyz, chunk.colour if chunk.colour is not None else np.zeros(0)):
                np.save(file, column)
    raw = sampler.sample(path)
    sample = to_scan(path, raw, units, up)[0]
    sample = replace(sample, skipped_points=sampler.skipped, omitted_points=sampler.points - len(sample.xyz_m))
    tiles, parcels = lay_out(sample.xyz_m, sampler.points)
    spool, first_row = Spool(folder, sample, tiles, parcels, [0] * len(tiles)), 0
    for tile in range(len(tiles)):
        spool.file(tile).touch()
    with ThreadPoolExecutor(THREADS) as pool:
        deal = partial(_deal, path, sample.frame, raw, tile_finder(tiles))
        for start in range(0, len(chunks), THREADS):
            for points, counts in pool.map(deal, chunks[start : start + THREADS]):
                points["row"] += first_row
                first_row += len(points)
                _append(spool, points, counts)
    spool.save()
    return spool


def lay_out(sample_m: Floats, points: int) -> tuple[list[Box], list[Box]]:
    """The boxes of the tiles, and of the parcels that they make up."""
    count = -(-points // (sizes.PARCEL_TILES * sizes.TILE_POINTS))
    whole = Tile(np.arange(len(sample_m)), np.ones(len(sample_m), bool))
    parcels, each = list(split(sample_m, whole, count, MARGIN_M, 0)), -(-points // (count * sizes.TILE_POINTS))
    tiles = [tile.box for parcel in parcels for tile in split(sample_m, parcel, each, MARGIN_M, 0)]
    return tiles, [parcel.box for parcel in parcels]


def tile_finder(tiles: list[Box]) -> Callable[[Floats], Ints]:
    """Every seam, drawn right across the plan, makes a grid with each cell in one tile."""
    edges_m = np.array(tiles, np.float32)  # (tiles, low and high, x and y)
    seams_m = [np.unique(edges_m[..., axis]) for axis in (0, 1)]
    grid = np.zeros([len(each) for each in seams_m], np.uint16)
    for tile, box_m in enumerate(edges_m):
        grid[tuple(slice(*np.searchsorted(seams_m[axis], box_m[:, axis])) for axis in (0, 1))] = tile
    return lambda xyz_m: grid[tuple(np.searchsorted(seams_m[axis][1:], xyz_m[:, axis], "right") for axis in (0, 1))]


def _deal(
    path: Path, frame: Frame, sample: RawCloud, tile_of: Callable[[Floats], Ints], chunk: Path
) -> tuple[np.ndarray, Ints]:
    """A chunk's points, tile after tile, and the number in each."""
    with chunk.open("rb") as file:
        xyz, colour = np.load(file), np.load(file)
    chunk.unlink()
    xyz_m, points = to_local(path, frame, xyz), np.zeros(xyz.shape[1], POINT)
    points["xyz_m"], points["row"] = xyz_m, np.arange(len(points), dtype=np.uint32)
    if len(colour) and (rgb := colour_bytes(colour, sample.colour)) is not None:
        points["rgb"] = rgb
    tile = tile_of(xyz_m)
    return points.take(np.argsort(tile, kind="stable")), np.bincount(tile)


def _append(spool: Spool, points: np.ndarray, counts: Ints) -> None:
    for tile, own in enumerate(np.split(points, np.cumsum(counts)[:-1])):
        if len(own):
            spool.sums[tile] = zlib.crc32(content := own.view(np.uint8).data, spool.sums[tile])
            with spool.file(tile).open("ab") as file:
                file.write(content)
