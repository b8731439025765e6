"""A scan that is too large for memory, as tiles on disk."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from pyproj import CRS

from engine.arrays import Arrays, Bytes
from engine.scan.boxes import Box
from engine.scan.cloud import Frame, Scan
from engine.scan.tiles import MARGIN_M

POINT = np.dtype([("xyz_m", "f4", 3), ("row", "u4"), ("rgb", "u1", 3)], align=True)
INDEX = "index.npz"


@dataclass(frozen=True, eq=False)
class Spool:
    """Each tile's file holds the points in its box, in the scan's order."""

    folder: Path
    sample: Scan  # with the whole scan's frame, and its number of points
    tiles: list[Box]
    parcels: list[Box]  # Each is a few tiles, and fits in memory with its surroundings.
    sums: list[int]  # each file's CRC-32

    def file(self, tile: int, kind: str = "points") -> Path:
        return self.folder / f"{tile}.{kind}"

    def points(self, tile: int) -> np.ndarray:
        return np.fromfile(self.file(tile), POINT)

    def meeting(self, box: Box) -> list[int]:
        return [tile for tile, own in enumerate(self.tiles) if own.meets(box)]

    def colour(self, points: np.ndarray) -> Bytes | None:
        return None if self.sample.rgb is None else points["rgb"].copy()

    def some(self) -> Scan:
        """A few whole tiles from all over the scan, which show how close its points lie."""
        tiles = range(0, len(self.tiles), -(-len(self.tiles) // 5))
        return Scan(np.vstack([self.points(tile)["xyz_m"] for tile in tiles]), None)

    def with_margin(self, tile: int) -> Arrays:
        """As `Tile.points` gives them."""
        box, own = self.tiles[tile].grown(MARGIN_M), self.points(tile)
        around = (self.points(other) for other in self.meeting(box) if other != tile)
        points = np.concatenate([own, *(each.compress(box.holds(each["xyz_m"])) for each in around)], dtype=POINT)
        colour = {} if (rgb := self.colour(points)) is None else {"rgb": rgb}
        return {"xyz_m": points["xyz_m"].copy(), "core": np.arange(len(points)) < len(own), **colour}

    def save(self) -> None:
        """Last of all, so that a spool with an index is a whole one."""
        scan, frame = self.sample, self.sample.frame
        facts = [scan.skipped_points, scan.omitted_points, frame.crs and frame.crs.to_wkt(), self.tiles, self.parcels]
        arrays: dict[str, Any] = {"xyz_m": scan.xyz_m, "rgb": scan.rgb, "las_grid": frame.las_grid, "sums": self.sums}
        arrays |= {"origin": frame.origin, "to_metres": frame.to_metres, "facts": json.dumps(facts)}
        given: Arrays = {name: np.asarray(value) for name, value in arrays.items() if value is not None}
        np.savez(self.folder / INDEX, allow_pickle=False, **given)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """ValueError if a power cut has spoilt it."""
        with np.load(folder / INDEX) as file:
            skipped, omitted, wkt, *plans = json.loads(str(file["facts"]))
            grid = (file["las_grid"][0], file["las_grid"][1]) if "las_grid" in file else None
            frame = Frame(file["origin"], file["to_metres"], wkt and CRS(wkt), grid)
            sample = Scan(file["xyz_m"], file.get("rgb"), frame, skipped, omitted)
            tiles, parcels = ([Box(*map(tuple, box)) for box in plan] for plan in plans)
            spool = cls(folder, sample, tiles, parcels, file["sums"].tolist())
        if any(zlib.crc32(spool.file(tile).read_bytes()) != crc for tile, crc in enumerate(spool.sums)):
            raise ValueError(f"{folder} is damaged")
        return spool
