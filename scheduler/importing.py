"""The one way in for any file, from the command or a page."""

from pathlib import Path
from typing import BinaryIO

from db.connect import writing
from engine.errors import PomariumError, ScanError
from engine.names import OUTLINE_SUFFIXES, SCAN_SUFFIXES
from engine.scan.formats import is_scan
from scheduler.crop.hand_counts import store_hand_counts
from scheduler.details import Details, copied_in
from scheduler.farm import Farm
from scheduler.orchard import blocks, count_tables
from scheduler.orchard.outlines import read_outlines
from scheduler.scans.intake import Receipt, submit_scan
from scheduler.tables import kinds
from scheduler.tables.read import read_table
from scheduler.words import some_of

TABLES = {kinds.BLOCKS: blocks.store_blocks, kinds.SEASONS: blocks.store_seasons, kinds.HAND_COUNTS: store_hand_counts}


def take_in(farm: Farm, file: BinaryIO, details: Details) -> Receipt:
    """A scan is queued. Anything else is stored at once, whole or not at all."""
    suffix = Path(details.name).suffix.lower()
    with copied_in(farm, file) as (path, sha256):
        if is_scan(path):
            return submit_scan(farm, path, sha256, details)
        if suffix in SCAN_SUFFIXES:
            cause = "this is not a 3D scan" if path.stat().st_size else "the file is empty"
            raise ScanError(f"{details.name}: {cause}. Export the point cloud as LAS, LAZ or PLY.")
        if suffix in OUTLINE_SUFFIXES:
            outlines = read_outlines(path, details.name)
            with writing(farm.database) as conn:
                return Receipt(sha256, message=blocks.store_outlines(conn, outlines, details))
        table = read_table(path, details.name, None, details.columns, details.date_order)
        unused = f" These columns were not used: {some_of(list(table.unused))}." if table.unused else ""
        if table.kind is kinds.TREE_COUNTS:
            return Receipt(sha256, message=count_tables.store_counts(farm, table.rows, path, sha256, details) + unused)
        if table.kind not in TABLES:
            raise PomariumError(f"{details.name}: tables of {table.kind.name} cannot be stored.")
        with writing(farm.database) as conn:
            return Receipt(sha256, message=TABLES[table.kind](conn, table.rows) + unused)
