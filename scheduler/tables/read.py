"""Find the table in a file, tell its kind, and type its rows."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from engine.errors import PomariumError
from scheduler.tables.check import typed_rows
from scheduler.tables.errors import UnknownColumns
from scheduler.tables.grid import Grid, read_grids
from scheduler.tables.headings import lacking, numbered, require, squeezed, suggest, words
from scheduler.tables.kinds import KINDS, Kind
from scheduler.tables.numbers import PLAIN

__all__ = ["Table", "peek", "read_tables", "suggest"]

PEEK_ROWS = 20
COMMON = {"block", "tree", "date", "notes"}  # Almost any orchard table has these.
UNITS = {unit for kind in KINDS for column in kind.columns for unit in column.units}


@dataclass(frozen=True, eq=False)
class Table:
    kind: Kind
    rows: pd.DataFrame  # indexed by line; those of the kind's columns that the file has
    sheet: str = ""
    unused: tuple[str, ...] = ()  # headings that have values under them, and stand for none of the kind's columns


@dataclass(frozen=True, eq=False)
class Header:
    grid: Grid
    line: int
    kind: Kind
    columns: dict[str, str]  # ours, and the file's

    @property
    def complete(self) -> bool:
        return not lacking(self.columns, self.kind)


def only_table(tables: list[Table], name: str) -> Table:
    if len(tables := [table for table in tables if len(table.rows)] or tables[:1]) > 1:
        sheets = ", ".join(table.sheet for table in tables)
        raise PomariumError(f"{name}: several sheets hold tables ({sheets}). Save each as a file of its own.")
    return tables[0]


def read_tables(grids: list[Grid], name: str, mapping: dict[str, str], day_order: str | None) -> list[Table]:
    """The table on each sheet that has one. `mapping` gives the heading for a column of ours, or "" to leave it out."""
    kinds = [each for each in KINDS if set(mapping) <= {column.name for column in each.columns}]
    if not kinds:
        raise UnknownColumns(f"{name}: no such table has the columns {', '.join(mapping)}. Check their spelling.")
    headers = [_header(grid, kinds, mapping) for grid in grids]
    headers = [each for each in headers if each.complete] or [max(headers, key=lambda each: len(each.columns))]
    return [_table(header, name, mapping, day_order) for header in headers]


def peek(path: Path, name: str) -> pd.DataFrame:
    """The headings and first rows of the longest sheet, as text, for a user to map."""
    grid = max(read_grids(path, name), key=lambda each: len(each.cells))
    header = _header(grid, list(KINDS), {})
    filled = (grid.head != "").sum(axis=1)
    line = header.line if header.complete else (filled > filled.max() * 0.6).idxmax()
    body = _body(grid, line, name)
    return body.loc[:, (grid.cells.loc[line] != "").to_numpy() | (body != "").any().to_numpy()].head(PEEK_ROWS)


def _header(grid: Grid, kinds: list[Kind], mapping: dict[str, str]) -> Header:
    """The row and the kind that have the most columns in common."""
    found: list[Header] = []
    for line, *row in grid.head.itertuples():
        if found and (len(found) > 30 * len(kinds) or any(re.fullmatch(PLAIN, cell) for cell in row)):
            continue
        headings = numbered(row)
        spelt = {squeezed(heading): heading for heading in headings}
        chosen = {ours: spelt[squeezed(its)] for ours, its in mapping.items() if squeezed(its) in spelt and its}
        free = [heading for heading in headings if heading not in chosen.values()]
        for kind in kinds:
            guessed = {ours: its for ours, its in suggest(free, kind).items() if ours not in mapping}
            found.append(Header(grid, line, kind, guessed | chosen))
    if any(header.complete and "hand_count" in header.columns for header in found):
        found = [header for header in found if header.complete]  # A lat and lon do not make them a survey.
    return max(found, key=lambda header: (len(header.columns), header.complete))


def _body(grid: Grid, line: int, name: str) -> pd.DataFrame:
    """The rows under their headings, less repeats of the headings and a last row of totals."""
    body = grid.below(line, name)
    body = body[(body != grid.cells.loc[line]).any(axis=1) & (body[0] != "```")].set_axis(
        numbered(grid.cells.loc[line]), axis=1
    )
    if len(body) and re.fullmatch(r"(grand )?totals?|sum|average", words(next(filter(None, body.iloc[-1])))):
        return body.iloc[:-1]
    return body


def _table(header: Header, name: str, mapping: dict[str, str], day_order: str | None) -> Table:
    grid, columns = header.grid, header.columns
    if absent := [its for ours, its in mapping.items() if its and ours not in columns]:
        raise UnknownColumns(f'{name}: no column is headed "{absent[0]}". Check the spelling.')
    if not mapping and len(columns) < 2:
        raise UnknownColumns(_unknown(name, "its headings are not those of any table"))
    require(columns, header.kind, name)
    body = _body(grid, header.line, name)
    if not mapping and set(columns) <= COMMON:
        for heading, cells in body.drop(columns=list(columns.values())).items():
            if len(cells) and cells.str.fullmatch(r"[-\d.,]+").mean() > 0.5 and squeezed(heading) not in ("", "id"):
                raise UnknownColumns(_unknown(name, f'it is not clear what the numbers under "{heading}" are'))
    for ours, its in columns.items():
        twin = next(
            (other for other in body if other != its and squeezed(other.removesuffix(" #2")) == squeezed(its)), ""
        )
        if twin and ours not in mapping and not body[twin].equals(body[its]):
            raise UnknownColumns(f'{name}: two columns are headed "{its}". Rename or remove one.')
    cells = {ours: body[its] for ours, its in columns.items()}
    if len(body) and _is_units(first := body.iloc[0]):
        cells = {
            ours: each.iloc[1:].rename(f"{each.name} ({first[each.name].strip('()[]')})".removesuffix(" ()"))
            for ours, each in cells.items()
        }
    place = f"{name}, sheet {grid.sheet}" if grid.sheet else name
    unused = tuple(heading for heading in body if heading not in columns.values() and (body[heading] != "").any())
    return Table(header.kind, typed_rows(cells, header.kind, place, day_order, grid.decimal_point), grid.sheet, unused)


def _is_units(row: pd.Series) -> bool:
    return all(words(cell) in UNITS or re.fullmatch(r"|-|°|[(\[].*[)\]]", cell) for cell in row)


def _unknown(name: str, cause: str) -> str:
    kinds = ", ".join(kind.name for kind in KINDS)
    return f"{name}: {cause}. Use the headings of {kinds} or readings, such as block, tree, date, hand_count."
