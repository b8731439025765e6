"""PLY vertices.

The reader is our own: plyfile is GPL, Open3D is hundreds of megabytes, and trimesh refuses meshes of mixed polygons
and rounds text to 32 bits.
"""

import re
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd

from engine.scan.formats.raw import MAX_HEADER_BYTES, RawCloud, check_room, check_size, check_whole, from_columns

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


def read_ply(path: Path, fields: tuple[str, ...]) -> RawCloud:
    with path.open("rb") as file:
        encoding, count, layout = _header(file)
        if encoding == "ascii":
            check_size(path, count)
            vertices = pd.read_csv(file, sep=r"\s+", names=list(layout), nrows=count, dtype=float, index_col=False)
            # A line that was cut off lacks its last value, and its line end.
            file.seek(-1, 2)
            cut_off = file.read(1) not in b"\r\n" and vertices.iloc[-1:, -1].isna().any()
            check_whole(path, len(vertices) - int(cut_off), count)
        else:
            order = {"binary_little_endian": "<", "binary_big_endian": ">"}[encoding]
            point = np.dtype([(name, order + kind) for name, kind in layout.items()])
            check_room(path, file.tell(), max(point.itemsize, 1), count)
            vertices = np.fromfile(file, point, count)
    return from_columns(path, {name: np.asarray(vertices[name]) for name in layout}, fields)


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
