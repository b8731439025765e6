"""The cells of an xlsx workbook, as text."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from engine.errors import PomariumError
from scheduler.tables.limits import MAX_SHEETS, MAX_UNPACKED_BYTES, check_cells, too_large
from scheduler.unpacking import ZIP_DAMAGE, members_of, unpacked

PLACE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{1,9})(\d{1,20})["'](?![^<>]{0,99}/>)""")  # of a cell that is not empty
ROW_NUMBER = re.compile(rb"""\sr\s*=\s*["'](\d{1,20})["']""")
ROW_END, TEXT_END = re.compile(rb"</(?:\w{1,20}:)?row\s*>"), re.compile(rb"</(?:\w{1,20}:)?si\s*>|<si/>")
CELL = re.compile(rb"<(?:\w{1,20}:)?c[\s/>]")
CELL_WITH_NO_PLACE = re.compile(rb"<(?:\w{1,20}:)?c(?=[\s>])(?![^<>]{0,999}\sr\s*=)")
SHARED_TEXT = re.compile(rb"""t\s*=\s*["']s["'][^<]{0,999}<[^>]{1,99}>\s*(\d{1,9})""")

Rows = list[tuple[int, list[str]]]


def is_workbook(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def workbook_rows(path: Path, name: str) -> Iterator[tuple[str, Rows]]:
    """Each visible sheet's name, and those of its rows that hold anything, with their numbers."""
    try:
        _check_size(path, name)
        with path.open("rb") as file:  # Opened by path, it would be judged by its extension.
            workbook = CalamineWorkbook.from_filelike(file)
        if len(workbook.sheets_metadata) > MAX_SHEETS:
            raise too_large(name, f"{MAX_SHEETS} sheets")
        cells = 0
        for sheet in workbook.sheets_metadata:
            if str(sheet.visible).endswith(".Visible") and str(sheet.typ).endswith(".WorkSheet"):
                every = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(skip_empty_area=False)
                check_cells(name, cells=(cells := cells + sum(map(len, every))))
                rows = {line: row for line, row in enumerate(every, 1) if row.count("") < len(row)}
                timed = {at for row in rows.values() for at, cell in enumerate(row) if isinstance(cell, datetime)}
                texts = ([as_text(cell, at in timed) for at, cell in enumerate(row)] for row in rows.values())
                yield sheet.name, list(zip(rows, texts, strict=True))
    except BaseException as error:
        # A panic in Rust is no Exception, and its class cannot be imported.
        if isinstance(error, (CalamineError, KeyError, OverflowError, *ZIP_DAMAGE)) or "Panic" in type(error).__name__:
            raise PomariumError(f"{name}: this is not a sound xlsx workbook. Save it again, as xlsx or CSV.") from error
        raise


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
    """The reader fills all the space before one far cell, and copies a shared text into each cell that uses it."""
    cells, text_bytes, uses = 0, list[int](), Counter[bytes]()
    with zipfile.ZipFile(path) as archive:
        archive.getinfo("xl/workbook.xml")
        for part in members_of(archive, name, MAX_UNPACKED_BYTES):
            content = b"".join(unpacked(archive, part))
            if part.filename.lower().endswith("sharedstrings.xml"):
                ends = [0, *(found.end() for found in TEXT_END.finditer(content))]
                text_bytes = [end - start for start, end in pairwise(ends)]
            elif b"sheetData" in content:
                rows, columns = _extent(content)
                check_cells(name, columns=columns, cells=(cells := cells + rows * columns))
                uses.update(SHARED_TEXT.findall(content))
    if sum(text_bytes[int(at)] * count for at, count in uses.items() if int(at) < len(text_bytes)) > MAX_UNPACKED_BYTES:
        raise too_large(name, f"{MAX_UNPACKED_BYTES >> 20} MB unpacked")


def _extent(sheet: bytes) -> tuple[int, int]:
    """At least as many rows and columns as the reader will make."""
    rows, letters = 0, {b""}
    for place in PLACE.finditer(sheet):
        rows = max(rows, int(place[2]))
        letters.add(place[1])
    columns = max(_column_number(each.upper()) for each in letters)
    if CELL_WITH_NO_PLACE.search(sheet):  # Each such cell follows the one before it.
        lines = ROW_END.split(sheet)
        rows = max([rows, *map(int, ROW_NUMBER.findall(sheet))]) + len(lines)
        columns += max(len(CELL.findall(line)) for line in lines)
    return rows, columns


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
