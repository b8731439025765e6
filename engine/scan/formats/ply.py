"""PLY vertices.

The reader is our own: plyfile is GPL, Open3D is hundreds of megabytes, and trimesh refuses meshes of mixed polygons
and rounds text to 32 bits.
"""

import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd

from engine.scan.formats.raw import (
    CHUNK_POINTS,
    MAX_HEADER_BYTES,
    RawCloud,
    binary_chunks,
    check_size,
    check_whole,
    from_columns,
)

NAMES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "float": "f4",
    "double": "f8",
}
TYPES = NAMES | {np.dtype(kind).name: kind for kind in (*NAMES.values(), "i8", "u8")}


def read_ply(path: Path, fields: tuple[str, ...]) -> Iterator[RawCloud]:
    with path.open("rb") as file:
        encoding, count, layout = _header(file)
        chunks = (
            _text(path, file, count, layout) if encoding == "ascii" else _binary(path, file, count, layout, encoding)
        )
        for vertices in chunks:
            yield from_columns(path, {name: np.asarray(vertices[name]) for name in layout}, fields)


def _binary(path: Path, file: BinaryIO, count: int, layout: dict[str, str], encoding: str) -> Iterator[np.ndarray]:
    order = {"binary_little_endian": "<", "binary_big_endian": ">"}[encoding]
    return binary_chunks(path, file, np.dtype([(name, order + kind) for name, kind in layout.items()]), count)


def _text(path: Path, file: BinaryIO, count: int, layout: dict[str, str]) -> Iterator[pd.DataFrame]:
    check_size(path, count)
    done, lacks_last = 0, False
    for vertices in pd.read_csv(
        file, sep=r"\s+", names=list(layout), nrows=count, dtype=float, index_col=False, chunksize=CHUNK_POINTS
    ):
        if len(vertices):
            done, lacks_last = done + len(vertices), bool(np.isnan(vertices.to_numpy()[-1, -1]))
            yield vertices
    file.seek(-1, 2)  # A line that was cut off lacks its last value, and its line end.
    check_whole(path, done - (lacks_last and file.read(1) not in b"\r\n"), count)


def _header(file: BinaryIO) -> tuple[str, int, dict[str, str]]:
    """The encoding, the number of vertices, and each vertex property's NumPy type."""
    header = file.read(MAX_HEADER_BYTES)
    end = re.search(rb"end_header *\r?\n", header)
    if end is None:
        raise ValueError("its header has no end")
    file.seek(end.end())
    lines = [line.split() for line in header[: end.start()].decode("latin-1").lower().splitlines()]
    (_, encoding, _), (_, element, count), *rest = (
        words for words in lines if words and words[0] in ("format", "element", "property")
    )
    if element != "vertex":
        raise ValueError("it does not begin with its vertices")
    properties = takewhile(lambda words: words[0] == "property", rest)
    layout, path = {name: TYPES[kind] for _, kind, name in properties}, Path(file.name)
    room = path.stat().st_size // max(2 * len(layout), 1)  # A value takes a digit and a space.
    if encoding == "ascii" and room < int(count):  # pandas would pad each short line to the header's width.
        check_whole(path, min(sum(1 for _ in file), room), int(count))
    return encoding, int(count), layout
