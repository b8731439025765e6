"""XYZ, PTS, TXT and CSV, through pandas."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from pyproj import CRS

from engine.arrays import Floats
from engine.errors import ScanError
from engine.scan.formats.layout import HEAD_BYTES, Layout, text_layout
from engine.scan.formats.raw import (
    CHUNK_POINTS,
    COPY_AGAIN,
    RawCloud,
    check_size,
    check_whole,
    colour_names,
    from_columns,
    matching,
)

MOST_UNNAMED = 9  # columns after x, y and z among which colour is looked for
LARGEST_LABEL = 15  # Classes and return numbers stay below it, and no channel of a picture does.


def read_text(path: Path, fields: tuple[str, ...]) -> Iterator[RawCloud]:
    with path.open("rb") as file:
        layout = text_layout(file.read(HEAD_BYTES))
        file.seek(max(file.seek(0, 2) - 2, 0))
        ended = bool(set(file.read()) & set(b"\r\n"))
    assert layout is not None
    if "label" in fields and layout.names[3:] == [""]:
        layout = replace(layout, names=[*layout.names[:3], "label"])
    named = [*"xyz", *colour_names(layout.names), *matching(layout.names, fields).values()]
    unnamed = [] if any(layout.names[3:]) else list(range(3, len(layout.names)))[:MOST_UNNAMED]
    own, axes = [layout.names.index(name) for name in named], [layout.names.index(axis) for axis in "xyz"]
    points, promised, gaps, colour_columns = 0, layout.promised or 0, list[int](), None
    for table in _tables(path, layout, own + unnamed):
        x, y, z = (table[axis] for axis in axes)
        alone = x.notna() & y.isna() & z.isna() & (layout.promised is not None)  # Each scan in a PTS has its count.
        promised, gaps = promised + int(x[alone].sum()), [*gaps, *table.iloc[-2:].isna().sum(axis=1)][-2:]
        if (table := table[~alone] if alone.any() else table).empty:
            continue
        if not points and len(unnamed) >= 3:
            at = _find_colour(table[unnamed].to_numpy(), is_pts=layout.promised is not None)
            colour_columns = None if at is None else unnamed[at : at + 3]
        check_size(path, points := points + len(table))
        raw = from_columns(path, {name: table[at].to_numpy() for name, at in zip(named, own, strict=True)}, fields)
        colour = table[colour_columns].to_numpy() if colour_columns else raw.colour
        yield replace(raw, colour=colour, unit_m=layout.unit_m, crs=CRS(4326) if layout.in_degrees else None)
    cut_off = not ended and len(gaps) > 1 and gaps[-1] > gaps[-2]
    check_whole(path, points - cut_off, promised)
    check_size(path, points)
    if cut_off:
        raise ScanError(f"{path}: the file is cut short, in the middle of its last line. {COPY_AGAIN}")


def _tables(path: Path, layout: Layout, columns: list[int]) -> Iterator[pd.DataFrame]:
    with path.open(encoding=layout.encoding, errors="replace") as file:
        for _ in range(layout.skipped_lines):  # pandas would take a title's quote marks for a cell's.
            file.readline()
        if file.tell() == 0 and file.read(1) != "\ufeff":
            file.seek(0)
        yield from pd.read_csv(
            file,
            sep=r"\s+" if layout.separator == " " else layout.separator,
            decimal=layout.decimal,
            comment=layout.comment,
            names=range(len(layout.names)),
            index_col=False,
            usecols=columns,
            dtype=float,
            skipinitialspace=True,
            chunksize=CHUNK_POINTS,
        )


def _find_colour(columns: Floats, is_pts: bool) -> int | None:
    """The first of three neighbouring columns that vary most alike, unless they are normals, intensity or labels."""
    some = columns[:: len(columns) // 20_000 + 1]
    some = some[np.isfinite(some).all(axis=1)]
    starts = [at for at in range(columns.shape[1] - 2) if len(some) and _could_be_colour(some[:, at : at + 3])]
    if not starts:
        return None

    def likeness(at: int) -> float:
        with np.errstate(invalid="ignore", divide="ignore"):
            return float(np.nan_to_num(np.corrcoef(some[:, at : at + 3].T).min(), nan=-1)) if len(some) > 1 else 0

    return 1 if is_pts and starts[:2] == [0, 1] else max(starts, key=likeness)  # PTS puts intensity first.


def _could_be_colour(three: Floats) -> bool:
    low, high = three.min(), three.max(axis=0)
    if low >= 0 and (three == three.round()).all():
        return bool(high.min() > LARGEST_LABEL and (high.max() <= 255 or 255 < high.min() <= high.max() <= 65535))
    return bool(low >= 0 and high.max() <= 1 and not np.allclose(np.linalg.norm(three, axis=1), 1, atol=0.02))
