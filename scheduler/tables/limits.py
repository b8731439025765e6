"""How large a table may be."""

from engine.errors import PomariumError

MAX_BYTES = 256 << 20
MAX_UNPACKED_BYTES = 512 << 20
MAX_SHEETS, MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 250, 10_000_000, 2000, 50_000_000
MAX_CELL = 32_767  # characters, as in a spreadsheet
MAX_LINE = 1_000_000


def too_large(name: str, limit: str) -> PomariumError:
    return PomariumError(f"{name}: the table is past the limit of {limit}. Split it into smaller files.")


def check_cells(name: str, *, rows: int = 0, columns: int = 0, cells: int = 0) -> None:
    for count, most, what in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns"), (cells, MAX_CELLS, "cells")):
        if count > most:
            raise too_large(name, f"{most:,} {what}")
