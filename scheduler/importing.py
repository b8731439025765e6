"""The one way in for any file, from the command or a page."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from db.connect import writing
from engine.errors import PomariumError
from engine.names import OUTLINE_SUFFIXES, PHOTO_SUFFIXES
from engine.scan.formats import is_scan
from scheduler.crop.hand_counts import store_hand_counts
from scheduler.details import Details, copied_in
from scheduler.farm import Farm
from scheduler.leftovers import undo_arrival, when_possible
from scheduler.loggers.read import holds_uplinks
from scheduler.orchard import blocks, count_tables
from scheduler.orchard.outlines import SHAPEFILE, bundle_shapefile, read_outlines
from scheduler.photos.intake import submit_photo
from scheduler.scans.intake import Receipt, submit_scan
from scheduler.scores.prunings import store_prunings
from scheduler.sensors.files import read_given, store_file
from scheduler.sensors.placements import store_placements
from scheduler.tables import kinds
from scheduler.tables.read import Table, only_table
from scheduler.words import some_of

TABLES = {
    kinds.BLOCKS: blocks.store_blocks,
    kinds.SEASONS: blocks.store_seasons,
    kinds.SENSORS: store_placements,
    kinds.PRUNINGS: store_prunings,
    kinds.HAND_COUNTS: store_hand_counts,
}


def own_name(name: str | Path) -> str:
    """A memory card's names may not be UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def opened(path: Path) -> BinaryIO:
    """A shapefile comes with the files beside it."""
    if path.suffix.lower() != ".shp":
        return path.open("rb")
    return bundle_shapefile({each.name: each.read_bytes() for each in shapefile_parts(path)})


def shapefile_parts(path: Path) -> list[Path]:
    return [each for each in path.parent.iterdir() if each.stem == path.stem and each.suffix.lower() in SHAPEFILE]


def take_in(farm: Farm, file: BinaryIO, details: Details) -> Receipt:
    """A scan or a photo is queued. Anything else is stored at once, whole or not at all."""
    suffix = Path(details.name).suffix.lower()
    with _arriving(farm, file) as (path, sha256):
        if is_scan(path, details.name):
            return submit_scan(farm, path, sha256, details)
        if suffix in PHOTO_SUFFIXES:
            return submit_photo(farm, path, sha256, details)
        if suffix == ".hdr":
            raise PomariumError(f"{details.name}: cubes are not stored. Import the PNG that `pomarium prepare` makes.")
        if suffix in OUTLINE_SUFFIXES and not (suffix == ".json" and holds_uplinks(path)):
            outlines = read_outlines(path, details.name)
            with writing(farm.database) as conn:
                return Receipt(sha256, message=blocks.store_outlines(conn, outlines, details))
        tables, readings, details = read_given(farm, path, sha256, details)
        told = _store_tables(farm, tables, path, sha256, details)
        if readings is not None:
            told.append(store_file(farm, readings, path, sha256, details))
        return Receipt(sha256, message=" ".join(told))


@contextmanager
def _arriving(farm: Farm, file: BinaryIO) -> Iterator[tuple[Path, str]]:
    with copied_in(farm, file) as (path, sha256):
        try:
            yield path, sha256
        except BaseException:
            with when_possible():
                undo_arrival(farm, path.parent)
            raise


def _store_tables(farm: Farm, tables: list[Table], path: Path, sha256: str, details: Details) -> list[str]:
    """A workbook's sheets, blocks first."""
    tables = sorted([each for each in tables if len(each.rows)] or tables[:1], key=lambda t: kinds.KINDS.index(t.kind))
    counts = [table for table in tables if table.kind is kinds.TREE_COUNTS]
    if len(counts) > 1:
        only_table(counts, details.name)
    told = []
    with writing(farm.database) as conn:
        for table in tables[: len(tables) - len(counts)]:
            if table.kind not in TABLES:
                raise PomariumError(f"{details.name}: tables of {table.kind.name} cannot be stored.")
            try:
                told.append(TABLES[table.kind](conn, table.rows))
            except PomariumError as error:
                raise PomariumError(f"{details.name}: {error}") from error
    told += [count_tables.store_counts(farm, table.rows, path, sha256, details) for table in counts]
    unused = [heading for table in tables for heading in table.unused]
    return [*told, f"These columns were not used: {some_of(unused)}."] if unused else told
