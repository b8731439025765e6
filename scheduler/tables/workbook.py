"""The cells of an xlsx workbook, as text."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from engine.errors import PomariumError

MAX_COLUMNS = 2000
MAX_CELLS = 50_000_000
MAX_UNPACKED_BYTES = 512 << 20


def too_large(name: str, limit: str) -> PomariumError:
    return PomariumError(f"{name}: the table is past the limit of {limit}. Split it into smaller files.")


def check_cells(columns: int, cells: int, name: str) -> None:
    if columns > MAX_COLUMNS or cells > MAX_CELLS:
        raise too_large(name, f"{MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells")


def is_workbook(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def workbook_rows(path: Path, name: str) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """Each visible sheet's name and rows."""
    try:
        _check_size(path, name)
        with path.open("rb") as file:  # Opened by path, it would be judged by its extension.
            workbook = CalamineWorkbook.from_filelike(file)
        for sheet in workbook.sheets_metadata:
            if str(sheet.visible).endswith(".Visible") and str(sheet.typ).endswith(".WorkSheet"):
                rows = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(skip_empty_area=False)
                timed = {at for row in rows for at, cell in enumerate(row) if isinstance(cell, datetime)}
                yield sheet.name, iter([[as_text(cell, at in timed) for at, cell in enumerate(row)] for row in rows])
    except (CalamineError, zipfile.BadZipFile, zlib.error, KeyError, RuntimeError) as error:
        raise PomariumError(f"{name}: this is not a sound xlsx workbook. Save it again, as xlsx or CSV.") from error


def as_text(cell: object, among_times: bool = False) -> str:
    """A cell as it would be typed. A workbook gives midnight as a bare date, so `among_times` puts it back."""
    if isinstance(cell, str):
        return cell
    if pd.isna(cell):
        return ""
    if isinstance(cell, float):
        return f"{cell:.15g}"
    if isinstance(cell, datetime):  # Times are stored as fractions of a day, and 10:00 may come back as 09:59:59.999.
        return (cell + timedelta(seconds=0.5)).isoformat(" ", "seconds")
    if isinstance(cell, time):
        return as_text(datetime.combine(date.min, cell))[11:]
    return f"{cell} 00:00:00" if among_times and isinstance(cell, date) else str(cell)


def _check_size(path: Path, name: str) -> None:
    """A small archive can unpack to gigabytes, and one far cell makes the reader fill all the space before it."""
    with zipfile.ZipFile(path) as archive:
        archive.getinfo("xl/workbook.xml")
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise too_large(name, f"{MAX_UNPACKED_BYTES >> 20} MB unpacked")
        cells = 0
        for part in archive.infolist():
            rows = columns = 0
            with archive.open(part) as file:
                while block := file.read(1 << 22) + file.readline(1 << 16):
                    places = re.findall(rb"""\br=["']([A-Z]{1,7})(\d{1,12})["'](?![^<>]{0,99}/>)""", block)
                    rows = max([rows, *(int(row) for _, row in places)])
                    columns = max([columns, *map(_column_number, {letters for letters, _ in places})])
            check_cells(columns, cells := cells + rows * columns, name)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
