"""Give cells their types and check them, whether they came from a file or were typed into a page."""

import re
from functools import cache
from zoneinfo import available_timezones

import pandas as pd

from engine.errors import PomariumError
from scheduler.tables.days import possible_days, split_stamps, the_only
from scheduler.tables.errors import refuse_first
from scheduler.tables.headings import require, squeezed, stated_unit
from scheduler.tables.kinds import Column, Kind
from scheduler.tables.numbers import NO_VALUE, decimal_mark, read_numbers
from scheduler.tables.workbook import as_text
from scheduler.words import UNPRINTABLE

MAX_TEXT = 2000


def check_rows(frame: pd.DataFrame, kind: Kind, name: str, day_order: str | None = None) -> pd.DataFrame:
    """Rows typed under our own column names, as `read_tables` would give them. They are numbered from 1."""
    known = [column.name for column in kind.columns if column.name in frame]
    require(known, kind, name)
    text = {key: [as_text(cell).strip() for cell in frame[key]] for key in known}
    cells = pd.DataFrame(text, index=range(1, len(frame) + 1), dtype="str")
    return typed_rows({key: cells[key] for key in known}, kind, name, day_order, decimal_point=True)


def typed_rows(
    cells: dict[str, pd.Series], kind: Kind, name: str, day_order: str | None, decimal_point: bool
) -> pd.DataFrame:
    """`cells` holds, for each of our columns, its text under the file's own heading."""
    filled = (pd.DataFrame(cells) != "").any(axis=1)
    texts = {column: _tidy(cells[column.name][filled], column) for column in kind.columns if column.name in cells}
    mark = decimal_mark(text for column, text in texts.items() if column.type in ("number", "whole"))
    rows = _days({column.name: text for column, text in texts.items() if column.type == "day"}, name, day_order)
    for column, text in texts.items():
        if column.required:
            refuse_first(text == "", text, name, "is empty. Fill it in, or remove the row.")
        if column.type in ("number", "whole"):
            rows[column.name] = _numbers(text, column, name, mark, decimal_point)
        elif column.type != "day":
            rows[column.name] = _words(text, column, name)
    table = pd.DataFrame({column.name: rows[column.name] for column in texts}).rename_axis("line")
    _check_across(table, kind, name)
    return table


def tidy_names(cells: pd.Series, one_line: bool = True) -> pd.Series:
    """One spelling of accents and spaces, less the apostrophe that keeps a spreadsheet from running an export."""
    cells = _normal(cells, "NFC").str.replace(UNPRINTABLE, " ", regex=True)
    cells = cells.str.replace(r"^'(\s*[=+\-@])", r"\1", regex=True)
    return cells.str.replace("[\\s\u00a0]+", " ", regex=True).str.strip() if one_line else cells


def _normal(cells: pd.Series, form: str) -> pd.Series:
    """pandas does this cell by cell, and most columns have no need of it."""
    return cells if cells.str.isascii().all() else cells.str.normalize(form)


def _tidy(cells: pd.Series, column: Column) -> pd.Series:
    if column.type == "text":
        return tidy_names(cells, one_line=column.name != "notes")
    cells = _normal(cells, "NFKC").str.removeprefix("'")
    return cells.mask(cells.str.fullmatch(NO_VALUE), "")


def _days(columns: dict[str, pd.Series], name: str, order: str | None) -> dict[str, pd.Series]:
    """One file has one order of day and month, so its columns are settled together."""
    if not columns:
        return {}
    together = pd.concat(columns.values())
    days = the_only(possible_days(split_stamps(together).day, order), together, name)
    found = {}
    for at, (key, cells) in enumerate(columns.items()):
        own = days.iloc[at * len(cells) : (at + 1) * len(cells)]
        refuse_first(own.isna() & (cells != ""), cells, name, "is not a date like the others. Write it as 2025-03-31.")
        found[key] = pd.Series(own.to_numpy("datetime64[D]").tolist(), cells.index, object)
    return found


def _numbers(cells: pd.Series, column: Column, name: str, mark: str | None, decimal_point: bool) -> pd.Series:
    unit = stated_unit(str(cells.name), column) if column.units else ""
    if unit and unit not in column.units:
        raise PomariumError(f'{name}: the unit of "{cells.name}" is unknown. Use one of {", ".join(column.units)}.')
    size, bare = pd.Series(float(column.units.get(unit, 1)), cells.index), cells
    for each, factor in column.units.items():
        ending = rf"(?i)(\d) ?{re.escape(each)}$"
        size = size.mask(cells.str.contains(ending.replace(r"(\d)", r"\d")), factor)
        bare = bare.str.replace(ending, r"\1", regex=True)
    numbers = (read_numbers(bare, name, mark, decimal_point, column.type == "whole") * size).round(12)
    refuse_first(numbers.isna() & (cells != ""), cells, name, "is not a number. Correct it, or leave it empty.")
    low, high = column.limits
    fix = "Write a share as 0.25 or 25%." if "%" in column.units else "Correct it."
    refuse_first((numbers < low) | (numbers > high), cells, name, f"is outside {low:.10g} to {high:.10g}. {fix}")
    if column.type == "whole":
        refuse_first(numbers % 1 > 0, cells, name, "is not a whole number. Round it.")
    return numbers.astype("Int64" if column.type == "whole" else "Float64")


def _words(cells: pd.Series, column: Column, name: str) -> pd.Series:
    refuse_first(cells.str.len() > MAX_TEXT, cells, name, f"is longer than {MAX_TEXT:,} characters. Shorten it.")
    if column.type == "text":
        return cells.where(cells != "")
    if column.type == "zone":
        found, problem = cells.map(zone_name), "is not a time zone. Use a name such as Europe/Rome or America/Chicago."
    else:
        choices = {squeezed(choice): choice for choice in column.choices}
        found = cells.map({text: choices.get(squeezed(text)) for text in cells.unique()})
        problem = f"is unknown. Use one of {', '.join(column.choices)}."
    refuse_first(found.isna() & (cells != ""), cells, name, problem)
    return found.astype("str")


def zone_name(text: str) -> str | None:
    """The IANA name, in its own spelling."""
    return _zones().get(text.casefold().replace(" ", "_"))


@cache
def _zones() -> dict[str, str]:
    return {zone.casefold(): zone for zone in available_timezones() - {"localtime"}}


def _check_across(table: pd.DataFrame, kind: Kind, name: str) -> None:
    def refuse(wrong: pd.Series, problem: str) -> None:
        refuse_first(wrong, pd.Series("", table.index, name="the row"), name, problem)

    if groups := [list(group) for group in kind.named_by if set(group) <= set(table)]:
        named = pd.concat([table[group].notna().all(axis=1) for group in groups], axis=1).any(axis=1)
        refuse(~named, f"names no tree. Fill in {', or '.join(' and '.join(group) for group in groups)}.")
    if kind.unique:
        keys = table[list(kind.unique)].astype("str").map(str.casefold)
        refuse(keys.duplicated(), f"repeats an earlier {' and '.join(kind.unique)}. Keep one.")
    place = table.reindex(columns=["lat", "lon"]).notna()
    refuse(place.lat != place.lon, "has only one of lat and lon. Give both, or neither.")
    if {"from", "to"} <= set(table):
        refuse(pd.to_datetime(table["to"]) < pd.to_datetime(table["from"]), "ends before it starts. Correct the dates.")
