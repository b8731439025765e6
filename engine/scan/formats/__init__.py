"""Take the columns out of a scan file, as they were saved. Content tells formats apart: stored copies have no names."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
from laspy import LaspyException

from engine.errors import ScanError
from engine.names import OUTLINE_SUFFIXES, SCAN_FORMATS, SCAN_SUFFIXES
from engine.scan.formats.layout import HEAD_BYTES, text_layout
from engine.scan.formats.raw import COPY_AGAIN, MAX_HELD_POINTS, RawCloud, check_size

SIGNATURES = {
    "LAS or LAZ": (rb"LASF", "las:read_las"),
    "PLY": (rb"(?i)ply\s", "ply:read_ply"),
    "E57": (rb"ASTM-E57", "e57:read_e57"),
    "PCD": (rb"# \.PCD|(#.*\n|\r?\n)*(VERSION .*\n)?FIELDS ", "pcd:read_pcd"),
}
# Each library fails in its own way on damaged bytes; lazrs raises RuntimeError.
DAMAGE = (LaspyException, RuntimeError, ValueError, LookupError, TypeError, OverflowError)


def is_scan(path: Path, name: str) -> bool:
    """Whether a file that came with this name is a scan, sound or not, and so no table or logger's file."""
    head, suffix = _head(path), Path(name).suffix.lower()
    if suffix in SCAN_SUFFIXES or _signed(head):
        return True
    return suffix not in OUTLINE_SUFFIXES and (layout := text_layout(head)) is not None and layout.is_scan


def read_raw(path: Path, fields: tuple[str, ...] = ()) -> RawCloud:
    """With those of the named per-point fields that the file has."""
    chunks, points = deque[RawCloud](), 0
    for chunk in read_chunks(path, fields):
        chunks.append(chunk)
        check_size(path, points := points + chunk.xyz.shape[1], MAX_HELD_POINTS)
    return joined(chunks)


def joined(chunks: deque[RawCloud]) -> RawCloud:
    """Each chunk is let go once it is copied."""
    if len(chunks) == 1:
        return chunks.pop()
    first, points, done = chunks[0], sum(chunk.xyz.shape[1] for chunk in chunks), 0
    colour = None if first.colour is None else np.empty((points, 3), first.colour.dtype)
    fields = {name: np.concatenate([chunk.fields[name] for chunk in chunks]) for name in first.fields}
    whole = replace(first, xyz=np.empty((3, points)), colour=colour, fields=fields)
    while chunks:
        chunk = chunks.popleft()
        rows = slice(done, done := done + chunk.xyz.shape[1])
        whole.xyz[:, rows] = chunk.xyz
        if colour is not None:
            colour[rows] = chunk.colour
    return whole


def read_chunks(path: Path, fields: tuple[str, ...] = ()) -> Iterator[RawCloud]:
    """At least one, and none empty. A file that is cut short may be refused only after the last."""
    if not (head := _head(path)):
        raise ScanError(f"{path}: the file is empty. {COPY_AGAIN}")
    if (signed := _signed(head)) is None and text_layout(head) is None:
        raise ScanError(
            f"{path}: this is not a 3D scan. Export the point cloud as {SCAN_FORMATS}, with columns named x, y and z."
        )
    kind, reader = signed or ("text", "text:read_text")
    try:
        yield from resolve_name(f"{__name__}.{reader}")(path, fields)  # Only the one library is loaded.
    except DAMAGE as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise ScanError(f"{path}: this {kind} file is cut short or damaged ({cause}). {COPY_AGAIN}") from error


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(HEAD_BYTES)
    except OSError as error:
        raise ScanError(f"{path}: the file cannot be opened ({error.strerror}). Check its name.") from error


def _signed(head: bytes) -> tuple[str, str] | None:
    return next(((kind, reader) for kind, (start, reader) in SIGNATURES.items() if re.match(start, head)), None)
