"""Which of a file's headings is which of our columns."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache

from scheduler.tables.errors import UnknownColumns
from scheduler.tables.kinds import Column, Kind


@lru_cache(10_000)  # Each cell near the top is tried for every kind of table.
def words(text: str) -> str:
    """Lower-case words without accents or punctuation: "Área_(ha)" is "area ha"."""
    plain = "".join(sign for sign in unicodedata.normalize("NFKD", text) if not unicodedata.combining(sign))
    return " ".join(re.findall(r"[^\W_]+|%", plain.casefold()))


def squeezed(text: str) -> str:
    return words(text).replace(" ", "")


def numbered(headings: Iterable[str]) -> list[str]:
    """Headings made distinct: an empty one is "Column 3", and a repeat is "Temp #2"."""
    seen: dict[str, int] = {}
    distinct = []
    for place, heading in enumerate(headings, 1):
        seen[heading] = seen.get(heading, 0) + 1
        distinct.append(f"{heading} #{seen[heading]}".removesuffix(" #1") if heading else f"Column {place}")
    return distinct


def stated_unit(heading: str, column: Column) -> str:
    """The unit that ends a heading, whether it is in brackets or one that the column knows; or else ""."""
    if inside := re.search(r"[(\[]([^(\[]*)[)\]]$", unicodedata.normalize("NFKC", heading)):
        return words(inside[1]).removeprefix("in ")
    return next((unit for unit in column.units if f" {words(heading)}".endswith(f" {unit}")), "")


def suggest(headings: Iterable[str], kind: Kind) -> dict[str, str]:
    """Our column names, each with the heading that stands for it."""
    spelt = [(heading, squeezed(heading)) for heading in headings]
    matches = [
        (rank, place, column.name, heading)
        for column, names in zip(kind.columns, map(_names, kind.columns), strict=True)
        for place, (heading, whole) in enumerate(spelt)
        if whole.startswith(names) and (rank := _rank(heading, column)) is not None
    ]
    found: dict[str, str] = {}
    for _, _, name, heading in sorted(matches):
        if name not in found and heading not in found.values():
            found[name] = heading
    return {column.name: found[column.name] for column in kind.columns if column.name in found}


def lacking(columns: Iterable[str], kind: Kind) -> list[str]:
    """What a table with these columns still needs, in words."""
    have = set(columns)
    needs = [column.name for column in kind.columns if column.required and column.name not in have]
    for groups in ([(name,) for name in kind.any_of], kind.named_by):
        if groups and not any(have.issuperset(group) for group in groups):
            needs.append(" or ".join(" with ".join(group) for group in groups))
    return needs


def require(columns: Iterable[str], kind: Kind, name: str) -> None:
    if needs := lacking(columns, kind):
        raise UnknownColumns(f"{name}: a table of {kind.name} needs a column called {'; and '.join(needs)}. Add it.")


@cache
def _names(column: Column) -> tuple[str, ...]:
    return tuple(squeezed(name) for name in (column.name, *column.aliases))


def _rank(heading: str, column: Column) -> float | None:
    """Lower is better. "Harvest" is a date and "Harvest (t)" a weight, so a known unit counts for more."""
    names = _names(column)
    if (whole := squeezed(heading)) in names:
        return names.index(whole)
    unit = stated_unit(heading, column)
    if (bare := whole.removesuffix(squeezed(unit))) in names or (bare := bare.removesuffix("in")) in names:
        return names.index(bare) + (0.5 if unit in column.units else 10)
    return None
