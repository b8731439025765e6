"""How a text scan is laid out, from its first lines, and whether it is a scan at all."""

import csv
import re
from dataclasses import dataclass

import charset_normalizer
import numpy as np

from engine.names import METRES, Units
from engine.scan.formats.raw import plain_name

HEAD_BYTES = 1 << 15
MOST_COLUMNS = 100
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SEPARATORS = (";", "|", ",", "\t", " ")
NUMBER = re.compile(r"(?i)[-+]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|nan|inf)")
WHOLE = re.compile(r"[0-9]{1,18}")
COMMENT = re.compile(r"\s*(#|//|%)+\s*")
AXES = {
    "x": "x|east|easting|lon|long|longitude",
    "y": "y|north|northing|lat|latitude",
    "z": "z|elev|elevation|height|alt|altitude",
}
UNITS = {"meters": "m", "metres": "m", "feet": "ft"} | {unit.value: unit.value for unit in Units}
AXIS_NAMES = {
    axis: re.compile(rf"(?:point|pos|position|coord)?({names})(?:coord|coordinate)?({'|'.join(UNITS)})?")
    for axis, names in AXES.items()
}
# Lists of trees, fruit and sensors have places too, and a limb's tilt sensor has three axes.
TABLE_WORDS = re.compile(r"block|tree|sensor|date.*|.*count|.*diameter.*|limbid|timezone|.*temp.*|.*humid.*")
TIME_WORDS = re.compile(r"time.*|ts|utc|epoch")


@dataclass(frozen=True)
class Layout:
    encoding: str
    separator: str  # A space stands for any run of spaces and tabs.
    decimal: str
    skipped_lines: int
    names: list[str]  # with x, y and z; the others as `plain_name` gives them, or "" where there are no headings
    comment: str
    promised: int | None  # by a line with a count, as in PTS
    unit_m: tuple[float, float] | None
    in_degrees: bool
    is_scan: bool  # It could not as well be a table or a logger's file.


def text_layout(head: bytes) -> Layout | None:
    """None unless it holds columns of coordinates."""
    head = head[: head.rfind(b"\n") // 2 * 2] if len(head) == HEAD_BYTES else head  # Half a character fits nothing.
    fitting = charset_normalizer.from_bytes(head, cp_isolation=ENCODINGS, threshold=10, preemptive_behaviour=False)
    if (found := min(fitting, key=lambda match: ENCODINGS.index(match.encoding), default=None)) is None:
        return None
    lines = re.split(r"\r\n|\r|\n", str(found))
    for number, line in enumerate(lines):
        for separator in SEPARATORS:
            if not COMMENT.match(line) and sum(map(_is_number, _cells(line, separator))) >= 3:
                return _layout(found.encoding, separator, lines[:number], lines[number:])
    return None


def _layout(encoding: str, separator: str, above: list[str], below: list[str]) -> Layout | None:
    cells = [_cells(line, separator) for line in below[:200] if not COMMENT.match(line)]
    filled = [row for row in cells if len(row) > 1 or not all(map(_is_number, row))]
    rows = [row for row in filled if sum(map(_is_number, row)) >= 3]
    if len(rows) < 0.6 * len(filled):
        return None
    titles = [
        [plain_name(cell) for cell in _cells(COMMENT.sub("", line, 1) if COMMENT.match(line) else line, mark)]
        for mark in (*SEPARATORS, separator)  # The last that fits is taken, so the points' own mark is tried first.
        for line in above
    ]
    width, headings = (
        len(rows[len(rows) // 2]),
        next((names for names in reversed(titles) if len(_axes(names)) == 3), None),
    )
    if headings:
        axes = _axes(headings)
        named = {headings.index(found[0]): axis for axis, found in axes.items()}
        names = [named.get(at, name) for at, name in enumerate(headings)]
        timed = any(TIME_WORDS.fullmatch(name) for name in names[: min(named)])
        is_scan = not timed and not any(TABLE_WORDS.fullmatch(name) for name in names)
    else:
        axes, names = {}, ["x", "y", "z"] + [""] * (width - 3)
        headed = any(not COMMENT.match(line) and len(_cells(line, separator)) >= width for line in above)
        if (headed and separator != " ") or _is_counter(rows):
            return None
        remarks = [name for title in titles if len(title) == width for name in title]
        is_table = any(TABLE_WORDS.fullmatch(name) or TIME_WORDS.fullmatch(name) for name in remarks)
        is_scan = not headed and not is_table and all(map(_is_number, rows[len(rows) // 2]))
    if len(names) > MOST_COLUMNS:
        return None
    counts = [int(row[0]) for line in above if len(row := _cells(line, separator)) == 1 and WHOLE.fullmatch(row[0])]
    units_m = [METRES[Units(UNITS[found[2]])] for found in axes.values() if found[2]]
    return Layout(
        encoding,
        separator,
        "," if any("," in cell and _is_number(cell) for row in rows for cell in row) else ".",
        len(above),
        names,
        next((found[1][0] for line in below + above if (found := COMMENT.match(line))), "#"),
        counts[-1] if counts else None,
        (units_m[0], units_m[-1]) if units_m else None,
        bool(axes) and axes["x"][1].startswith("lon"),
        is_scan,
    )


def _cells(line: str, separator: str) -> list[str]:
    """Without the empty ones at the end. A unit in brackets stays with its heading."""
    if separator == " ":
        line = re.sub(r" (?=[(\[])", "", " ".join(line.split()))
    cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def _axes(names: list[str]) -> dict[str, re.Match[str]]:
    """The heading of each axis. The shortest wins, so `z` beats `height`."""
    found = {axis: [each for name in names if (each := rule.fullmatch(name))] for axis, rule in AXIS_NAMES.items()}
    return {axis: min(each, key=lambda match: len(match[1])) for axis, each in found.items() if each}


def _is_counter(rows: list[list[str]]) -> bool:
    """Whether the first column is a clock or a line's number, and so no coordinate."""
    if len(rows) < 10 or not all(WHOLE.fullmatch(row[0]) for row in rows[:-1]):
        return False
    steps = np.diff([int(row[0]) for row in rows[:-1]])
    return bool(steps.min() > 0 and (steps == steps[0]).mean() > 0.9)
