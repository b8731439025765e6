"""A file as sheets of text cells, before anything is known of their meaning."""

import csv
import io
import re
from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import Ints
from engine.errors import PomariumError
from scheduler.tables.limits import MAX_BYTES, MAX_CELL, MAX_LINE, check_cells, too_large
from scheduler.tables.workbook import is_workbook, workbook_rows

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
HEAD_ROWS, HEAD_CELLS = 200, 20_000  # headings are looked for among these
CHUNK_CELLS = 100_000
SEPARATORS = {"\t": 1, ";": 1, "|": 1, ",": 0.7}  # A comma counts for less, since it may be a decimal mark.
END = "\x00"
WORD = re.compile(r"\S+(?: [AaPp][Mm]?(?!\S))?")  # AM and PM stay with their time.


@dataclass(frozen=True, eq=False)
class Grid:
    cells: pd.DataFrame  # trimmed text, "" where empty; indexed by line number, without the empty rows
    widths: pd.Series  # how many cells each line had
    sheet: str = ""
    decimal_point: bool = True  # whether 1.234 can only be a little over one

    @property
    def head(self) -> pd.DataFrame:
        return self.cells.head(min(HEAD_ROWS, HEAD_CELLS // self.cells.shape[1]))

    def below(self, line: int, name: str) -> pd.DataFrame:
        """The rows under the headings on that line. One that is longer has slipped out of its columns."""
        body = self.cells.loc[line + 1 :]
        for _, extra in body.iloc[:, self.widths[line] :].items():
            if (spilt := extra.str.contains(r"^-?\d+$|^[\d.,]+\d$")).any():
                raise PomariumError(
                    f"{name}, line {spilt.idxmax()}: there are more cells than headings. "
                    "Put quotes round any value that holds the separator, or give the column a heading."
                )
        return body


def read_text(path: Path, name: str) -> str:
    _check_size(path, name)
    # Tables of numbers look like no language, so its scores of language say nothing, and the order here decides.
    fitting = charset_normalizer.from_path(path, cp_isolation=ENCODINGS, threshold=10, preemptive_behaviour=False)
    found = min(fitting, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if found is None or str(found)[:4096].count("\x00") > 100:
        raise PomariumError(f"{name}: this is not a text file or a workbook. Save it as CSV (UTF-8) or xlsx.")
    return str(found).replace("\x00", "")


def read_grids(path: Path, name: str) -> list[Grid]:
    """One grid for a text file, and one for each sheet of a workbook that holds anything."""
    _check_size(path, name)
    if is_workbook(path):
        grids = [_grid(rows, name, sheet, True) for sheet, rows in workbook_rows(path, name)]
    else:
        grids = [_text_grid(read_text(path, name), name)]
    if not (grids := [grid for grid in grids if len(grid.cells)]):
        raise PomariumError(f"{name}: the file is empty. Export it again.")
    return grids


def _check_size(path: Path, name: str) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise too_large(name, f"{MAX_BYTES >> 20} MB")


def _text_grid(text: str, name: str) -> Grid:
    check_cells(name, rows=max(map(text.count, "\r\n")))
    head = [line for line in islice(io.StringIO(text[:1_000_000], newline=None), HEAD_ROWS) if line.strip()]
    scores = {mark: weight * _regularity(head, mark) for mark, weight in SEPARATORS.items()}
    separator = max(scores, key=lambda mark: scores[mark])
    if stated := re.match(r'"?sep=([^\r\n"])"?[\r\n]', text, re.IGNORECASE):
        separator, text = stated[1], "\n" + text[stated.end() :].removeprefix("\n")
    elif head and (not scores[separator] or (separator == "," and any(re.match(r"-{20,}$", line) for line in head))):
        return _grid(_aligned_rows(text, head, name), name, "", True)
    check_cells(name, cells=text.count(separator))
    if '"' not in text:
        return _unquoted_grid(text, separator, name)
    return _grid(_separated_rows(text, separator, name), name, "", separator == ",")


def _regularity(lines: list[str], separator: str) -> int:
    """How many separators lie on lines that agree on their number of cells."""
    counts = Counter(re.sub(r'"[^"]*"', "", line).count(separator) for line in lines)
    return max((count * rows for count, rows in counts.items() if rows > 1 or len(lines) < 8), default=0)


def _lines(text: str, name: str) -> Iterator[str]:
    for number, line in enumerate(io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8"), 1):
        if len(line) > MAX_LINE:
            raise _too_long(name, number)
        yield line


def _too_long(name: str, line: int) -> PomariumError:
    return too_large(f"{name}, line {line}", f"{MAX_LINE:,} characters a line")


def _separated_rows(text: str, separator: str, name: str) -> Iterator[tuple[int, list[str]]]:
    # A quote that is never closed swallows the rest of the file, and so the end mark too.
    reader = csv.reader(_lines(f"{text}\n{END}", name), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if row and row[-1].endswith(END):
                if row == [END]:
                    return
                break
            yield line, row
            line = reader.line_num + 1
    except csv.Error:
        pass  # The cell is past the module's limit of size, which has the same cause.
    raise PomariumError(f'{name}, line {line}: a cell never ends. Close or remove its quote mark (").')


def _unquoted_grid(text: str, separator: str, name: str) -> Grid:
    """With no quotes to heed, pyarrow splits it several times as fast as `csv` does."""
    lines = pc.split_pattern(pa.array([text.replace("\r\n", "\n").replace("\r", "\n")], pa.large_string()), "\n").values
    if (long := pc.utf8_length(lines).to_numpy() >= MAX_LINE).any():
        raise _too_long(name, long.argmax() + 1)
    filled = np.flatnonzero(pc.binary_length(pc.utf8_ltrim(lines, f"{separator} ")).to_numpy())
    rows = pc.split_pattern(lines.take(filled), separator)
    del lines  # It is as large as the file.
    return _in_columns([rows.values], filled + 1, rows.value_lengths().to_numpy(), name, "", separator == ",")


def _aligned_rows(text: str, head: list[str], name: str) -> Iterator[tuple[int, list[str]]]:
    """Columns lined up with spaces. A row with gaps, or with headings of several words, is cut by position."""
    words = [[word.end() for word in WORD.finditer(line)] for line in head]
    width = Counter(map(len, reversed(words))).most_common(1)[0][0]
    ends = next(found for found in reversed(words) if len(found) == width)
    for number, line in enumerate(_lines(text, name), 1):
        row = WORD.findall(line)
        if row and len(row) != width:
            check_cells(name, columns=len(row))
            row = [""] * width
            for word in WORD.finditer(line):
                row[min(bisect_right(ends, word.start()), width - 1)] += " " + word[0]
        yield number, row


def _grid(rows: Iterable[tuple[int, Sequence[str]]], name: str, sheet: str, decimal_point: bool) -> Grid:
    """Cells are gathered in one flat run: a list kept for each row would have the garbage collector take most time."""
    lines, widths, parts, widest = array("q"), array("q"), [], 0
    run: list[str] = []
    for line, row in rows:
        if any(row):
            lines.append(line)
            widths.append(len(row))
            run += row
            if len(row) > widest or len(run) > CHUNK_CELLS:
                widest = max(widest, len(row))
                check_cells(name, columns=widest, cells=widest * len(lines))
                parts.append(pa.array(run, pa.large_string()))
                run = []
    parts.append(pa.array(run, pa.large_string()))
    return _in_columns(parts, np.asarray(lines), np.asarray(widths), name, sheet, decimal_point)


def _in_columns(parts: list[pa.Array], lines: Ints, widths: Ints, name: str, sheet: str, decimal_point: bool) -> Grid:
    """`parts` hold the cells of those lines, one row after another."""
    widest = int(widths.max(initial=0))
    check_cells(name, columns=widest, cells=widest * len(lines))
    # In one piece, since each `take` would otherwise join the pieces anew. Short rows are padded with its first cell.
    flat = pc.utf8_trim_whitespace(pa.concat_arrays([pa.array([""], pa.large_string()), *parts]))
    start = widths.cumsum() - widths + 1
    if (long := pc.utf8_length(flat).to_numpy() > MAX_CELL).any():
        line = lines[bisect_right(start, long.argmax()) - 1]
        raise PomariumError(f"{name}, line {line}: a cell is past the limit of {MAX_CELL:,} characters. Shorten it.")
    columns = {at: pd.array(flat.take(np.where(widths > at, start + at, 0)), "str") for at in range(widest)}
    cells = pd.DataFrame(columns, index := pd.Index(lines))
    return Grid(cells[(cells != "").any(axis=1)], pd.Series(widths, index), sheet, decimal_point)
