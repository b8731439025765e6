"""Number trees by row and position. A gap keeps its number, and no tree that has one is ever given another here."""

import re
from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from unicodedata import normalize

import numpy as np
import pandas as pd

from engine.arrays import Floats, Ints
from engine.orchard.rows import Rows

WIDEST_ALLEY_M = 8.0


def tree_name(row: str, position: int) -> str:
    """The letters stop a spreadsheet from turning it into a date."""
    return f"{'R' * row[:1].isdigit()}{row}-T{position}"


@lru_cache(10_000)
def row_label(text: str) -> str:
    """One spelling for "3", "03", "3.0", "R3" and "Row 3"; for "R3a" and "3A"; and for "Row b" and "B"."""
    text = " ".join(normalize("NFKC", text).split()).upper()
    return re.sub(r"^(?:ROW ?|R ?)?0*(?=[0-9])|^ROW |(?<=[0-9])[.,]0+$", "", text)


@lru_cache(50_000)  # A table's names are looked up several times on their way in.
def parse_name(name: str) -> tuple[str, int] | None:
    """The row and position in "R3-T12", "3-12", "r03t012", "3/12" or "B-T12"."""
    found = re.fullmatch(r"(?i)((?:row ?|r)?[0-9]+)(?:[-_/., ]*(?:tree|t) ?|[-_/ ]+)(-?[0-9]{1,6})", name.strip())
    found = found or re.fullmatch(r"(?i)(.+)-T(-?[0-9]{1,6})", name.strip())
    return (row_label(found[1]), int(found[2])) if found else None


def count_places(along_m: Floats, spacing_m: float) -> Ints:
    """Planting places from the first of some trees in order. One between two shares the earlier's number."""
    places, anchor = np.zeros(len(along_m), int), 0
    for index in range(1, len(along_m)):
        steps = abs(along_m[index] - along_m[anchor]) / spacing_m
        places[index] = places[anchor] + (round(steps) if steps >= 0.7 else 0)
        if steps >= 0.7:
            if index - anchor > 1 and round(steps) > 1:  # The one between was only planted close.
                places[index - 1] += 1
            anchor = index
    return places


def number_trees(rows: Rows, labels: "pd.Series[str]", positions: Floats, taken: Collection[str]) -> pd.DataFrame:
    """Fill in the unknown rows and positions, going on from the known ones in their own direction.

    Args:
        taken: Rows of the block that are elsewhere.

    Returns:
        Columns row, position, and `in_order`: false where the number that the place calls for was not to be had.
    """
    given, positions = labels.to_numpy(object), positions.copy()
    numbered = [line[~np.isnan(positions[line])] for line in rows.lines]
    names = {index: Counter(given[known]).most_common(1)[0][0] for index, known in enumerate(numbered) if len(known)}
    disordered = _name_rows(names, np.array([rows.plan_m[line, 1].mean() for line in rows.lines]), taken)
    along_m, guides = rows.plan_m[:, 0], [index for index, known in enumerate(numbered) if len(known)]
    for index, (line, known) in enumerate(zip(rows.lines, numbered, strict=True)):
        if len(known) == len(line):
            continue
        guide = numbered[min(guides, key=lambda other: abs(other - index))] if guides else known
        line = line[:: -1 if len(guide) and positions[guide[-1]] < positions[guide[0]] else 1]
        places = count_places(along_m[line], rows.spacing_m)
        offsets = pd.Series(positions[line] - places).ffill().bfill().to_numpy()
        if not len(known):
            offsets = np.full(len(line), _first_position(rows, line, guide, positions))
        positions[line] = places + offsets
    row = labels.where(labels.notna(), pd.Series(rows.row, labels.index).map(names))
    return pd.DataFrame({"row": row, "position": positions.astype(int)}).assign(
        in_order=labels.notna() | ((positions > 0) & ~np.isin(rows.row, disordered))
    )


def _first_position(rows: Rows, line: Ints, guide: Ints, positions: Floats) -> float:
    """1, unless the row beside it shows that this stretch begins well into the row."""
    if len(guide) < 2:
        return 1
    first, last = guide[positions[guide].argmin()], guide[positions[guide].argmax()]
    start_m, guide_m, end_m = rows.plan_m[[line[0], first, last], 0]
    level = positions[first] + round((start_m - guide_m) * np.sign(end_m - guide_m) / rows.spacing_m)
    return level if level > 4 else 1


def _name_rows(names: dict[int, str], across_m: Floats, taken: Collection[str]) -> list[int]:
    """Add each row that `names` lacks, counting alleys from the nearest named one. Returns those left out of order."""
    alley_m = float(np.median(np.diff(across_m))) if len(across_m) > 1 else WIDEST_ALLEY_M
    numbers = {index: int(name) for index, name in sorted(names.items()) if name.isdecimal()}
    falling = len(numbers) > 1 and numbers[max(numbers)] < numbers[min(numbers)]
    used, disordered = {*names.values(), *taken}, []
    for index in sorted(
        set(range(len(across_m))) - set(names), key=lambda i: min((abs(i - k) for k in names), default=0)
    ):
        number = 0
        if numbers:
            near = min(numbers, key=lambda other: abs(other - index))
            alleys = max(round(abs(across_m[index] - across_m[near]) / alley_m), 1) if alley_m < WIDEST_ALLEY_M else 1
            number = numbers[near] + alleys * (1 if (index > near) != falling else -1)
        if number < 1 or str(number) in used:
            disordered += [index] * bool(numbers)
            number = max((int(name) for name in used if name.isdecimal()), default=0) + 1
        if index not in disordered:
            numbers[index] = number
        used.add(names.setdefault(index, str(number)))
    return disordered
