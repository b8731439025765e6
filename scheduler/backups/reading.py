"""Read a backup, trusting nothing in it. Whatever is wrong with one is a ValueError, or one of DAMAGE."""

import json
import zlib
from collections.abc import Callable, Iterator
from io import BufferedReader
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from pydantic_core import from_json
from sqlalchemy import Connection

from db import dumping
from db.migrating import upgrade
from scheduler.backups import contents
from scheduler.backups.contents import GIVEN, PLAIN, STORED, Manifest, SavedFile
from scheduler.backups.saving import CHUNK, copy_hashing, sha256_of
from scheduler.disk import link_or_copy, sync

# RuntimeError is for encryption, and for JSON that is nested without end.
BAD_VALUES = LookupError, TypeError, ValueError, AttributeError, OverflowError
DAMAGE = BadZipFile, zlib.error, EOFError, RuntimeError, FileExistsError, NotADirectoryError, *BAD_VALUES
PATHS = {"sha256", "weights", "skeleton", "before_skeleton"}  # columns whose text becomes part of a file's path


def read_manifest(archive: ZipFile) -> Manifest:
    if {each.compress_type for each in archive.infolist()} - {ZIP_STORED, ZIP_DEFLATED}:  # Others unpack unbounded.
        raise ValueError("it is compressed in another way")
    return Manifest.read(archive)


def room_needed(archive: ZipFile, manifest: Manifest) -> int:
    """In bytes. Nothing is unpacked past the size that it claims."""
    tables = (contents.table_member(name) for name in manifest.tables)
    members = [*tables, *(each.member for each in manifest.files.values() if each.member)]
    return sum(archive.getinfo(member).file_size for member in members)


def unpack_files(archive: ZipFile, manifest: Manifest, path: Path, into: Path, report: Callable[[float], None]) -> None:
    for at, (name, saved) in enumerate(manifest.files.items()):
        (target := into / name).parent.mkdir(parents=True, exist_ok=True)
        if _unpack(archive, saved, path.with_name(STORED) / saved.sha256, target) != saved.sha256:
            raise ValueError(f"{name} is not as it was saved")
        target.chmod(0o600)
        sync(target)
        report(at / len(manifest.files))
    for folder in {parent for name in manifest.files for parent in Path(name).parents}:
        sync(into / folder)


def _unpack(archive: ZipFile, saved: SavedFile, beside: Path, target: Path) -> str:
    if saved.member is None:
        if beside.is_symlink() or not beside.is_file():
            raise ValueError(f"the folder {STORED} that belongs beside it is missing, or lacks {saved.sha256}")
        if target.parent.name == GIVEN:
            link_or_copy(beside, target)
            return sha256_of(target)
    with archive.open(saved.member) if saved.member else beside.open("rb") as source, target.open("xb") as out:
        return copy_hashing(source, out.write)[0]


def load_tables(conn: Connection, archive: ZipFile, manifest: Manifest, report: Callable[[float], None]) -> None:
    """In place of those that there are: as they were at the backup's version, and then migrated."""
    dumping.drop_all(conn)
    upgrade(conn, manifest.revision)
    tables, done = dumping.our_tables(conn), 0
    if {table.name for table in tables} != set(manifest.tables):
        raise ValueError("its tables are not those of its version")
    total = sum(each.rows for each in manifest.tables.values())

    def parts(name: str) -> Iterator[dumping.Rows]:
        nonlocal done
        packed: Any = archive.open(contents.table_member(name))
        with BufferedReader(packed, CHUNK) as member:  # Its own `readline` takes three times as long.
            while line := member.readline(contents.LONGEST_LINE):
                yield (rows := _checked(name, manifest.tables[name].columns, from_json(line)))
                report((done := done + len(rows)) / max(total, done, 1))

    with dumping.loading(conn, tables):
        for table in tables:
            saved = manifest.tables[table.name]
            if dumping.load(conn, table, saved.columns, parts(table.name)) != saved.rows:
                raise ValueError(f"{table.name} has not the number of rows that was saved")
            dumping.go_on_from(conn, table, saved.last_id)
    upgrade(conn)


def _checked(table: str, columns: list[str], rows: list[list[Any]]) -> list[list[Any]]:
    names = [row[at] for at, name in enumerate(columns) if name in PATHS for row in rows if table != "scheme_versions"]
    if table == "jobs":
        names += [json.loads(row[columns.index("payload")]).get("sha256") for row in rows]
    if any(name is not None and not PLAIN.fullmatch(name) for name in names):
        raise ValueError(f"{table} names a file outside the farm's folder")
    return rows
