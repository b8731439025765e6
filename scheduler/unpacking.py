"""A small archive or document can unpack to gigabytes. These refuse it before it does."""

import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from typing import Any

from engine.errors import PomariumError

MAX_MEMBERS = 2000
MAX_DEPTH = 32
MAX_JSON_VALUES = 20_000_000  # An empty list takes 2 bytes of a file, and 64 of memory.
BLOCK_BYTES = 1 << 22
ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def members_of(archive: zipfile.ZipFile, name: str, most_bytes: int) -> list[zipfile.ZipInfo]:
    members = archive.infolist()
    if len(members) > MAX_MEMBERS or sum(member.file_size for member in members) > most_bytes:
        raise PomariumError(
            f"{name}: it is past the limit of {most_bytes >> 20} MB unpacked, in {MAX_MEMBERS:,} parts. "
            "Split it into smaller files."
        )
    return members


def unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """In blocks, and never more than the archive's index owns up to."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # Python unpacks the others unbounded.
        raise zipfile.BadZipFile("it is not packed as an ordinary zip")
    longer, left = copy(member), member.file_size
    longer.file_size += 1  # Python would stop at the stated size, where another reader of the same file goes on.
    with archive.open(longer) as file:
        while block := file.read(BLOCK_BYTES):
            if (left := left - len(block)) < 0:
                raise zipfile.BadZipFile("a part is longer than it says")
            yield block


def json_documents(text: str, name: str, fix: str) -> Iterator[Any]:
    """One, or several in a row."""
    if sum(map(text.count, ",[{")) > MAX_JSON_VALUES:
        raise PomariumError(f"{name}: it is past the limit of {MAX_JSON_VALUES:,} values. Split it into smaller files.")
    decoder, space, at = json.JSONDecoder(strict=False), re.compile(r"[\s,]*"), 0
    while (at := space.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        try:
            document, at = decoder.raw_decode(text, at)
        except RecursionError as error:
            raise _too_deep(name, fix) from error
        except ValueError as error:
            place = f"line {error.lineno}" if isinstance(error, json.JSONDecodeError) else "a number"
            raise PomariumError(f"{name}: {place} is not sound JSON. {fix}") from error
        check_depth(document, _inside, name, fix)
        yield document


def check_depth(root: Any, children: Callable[[Any], Iterable[Any]], name: str, fix: str) -> None:
    level = [root]
    for _ in range(MAX_DEPTH):
        if not (level := [child for each in level for child in children(each)]):
            return
    raise _too_deep(name, fix)


def _inside(value: Any) -> Iterable[Any]:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def _too_deep(name: str, fix: str) -> PomariumError:
    return PomariumError(f"{name}: it is nested too deep, past the limit of {MAX_DEPTH} levels. {fix}")
