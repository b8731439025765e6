"""Write a backup, while the farm is in use."""

import hashlib
import json
import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo, is_zipfile

from filelock import FileLock
from pydantic_core import to_json
from sqlalchemy import Connection, Engine, Table

from db import dumping
from db.connect import utc_now, writing
from db.migrating import revision_of
from engine.errors import PomariumError
from scheduler.backups import contents
from scheduler.backups.contents import GIVEN, STORED, Manifest, SavedFile, SavedTable, kept_files
from scheduler.disk import link_or_copy, move_for_good
from scheduler.farm import Farm

Report = Callable[[float], None]
SAMPLE, CHUNK, USUAL_LINE = 1 << 16, 1 << 20, 2 << 20  # bytes
LARGEST_COMPRESSED = 20 << 20  # A larger file is a scan, which would take long and gain little.
MOST_TRIES = 10
WRITING_LOCK = "backup.lock"


def save_backup(farm: Farm, path: Path, report: Report = lambda share: None) -> Manifest:
    """One file that holds everything. An earlier one of that name stays until this is whole."""
    if path.exists() and not (path.is_file() and (is_zipfile(path) or not path.stat().st_size)):
        raise PomariumError(f"{path}: this is there already, and is not a backup. Give another name.")
    with (database := farm.database).connect() as conn:
        if not dumping.holds_records(conn, dumping.our_tables(conn)):  # It could take the place of a good one.
            raise PomariumError(f"{farm.folder}: there are no records. Check POMARIUM_DATA and POMARIUM_DATABASE_URL.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(farm.folder / WRITING_LOCK):
        return write_backup(farm, database, path, report)


def write_backup(farm: Farm, database: Engine, path: Path, report: Report, *, shared: bool = False) -> Manifest:
    part = path.with_name(f"{path.name}.part")  # If this is killed, the next one takes its place.
    part.unlink(missing_ok=True)
    try:
        with open(part, "xb", opener=_private) as file, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            copier = _Copier(farm.folder, archive, path.with_name(STORED) if shared else None, report)
            manifest = _write(database, archive, copier, report)
            archive.writestr(contents.MANIFEST, json.dumps(asdict(manifest)))
        move_for_good(part, path)
        return manifest
    finally:
        part.unlink(missing_ok=True)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _write(database: Engine, archive: ZipFile, copier: "_Copier", report: Report) -> Manifest:
    copier.copy(kept_files(copier.folder))  # The bulk of it, before the database is held at one moment.
    for _ in range(MOST_TRIES):
        with database.connect() as conn:
            with writing(database):  # Nothing changes between the moment and the list of its files.
                revision, made, names = revision_of(conn), utc_now(), kept_files(copier.folder)
            if len(files := copier.copy(names)) < len(names):  # One has been removed since, and its records too.
                continue
            tables, saved = dumping.our_tables(conn), {}
            for at, table in enumerate(tables):
                saved[table.name] = _write_table(conn, archive, table, report, 0.6 + 0.4 * at / len(tables))
            return Manifest(contents.FORMAT, revision or "", made.isoformat(timespec="seconds"), saved, files)
    raise PomariumError("Stored files kept being removed during the backup. Try again when that is over.")


def _write_table(conn: Connection, archive: ZipFile, table: Table, report: Report, share: float) -> SavedTable:
    count = 0
    with archive.open(contents.table_member(table.name), "w", force_zip64=True) as member:
        for rows in dumping.dump(conn, table):
            member.writelines(_lines(table.name, rows))
            count += len(rows)
            report(share)
    return SavedTable(table.c.keys(), count, dumping.last_id(conn, table))


def _lines(name: str, rows: dumping.Rows) -> Iterator[bytes]:
    line = to_json(rows, inf_nan_mode="constants") + b"\n"
    if len(line) > USUAL_LINE and len(rows) > 1:
        yield from _lines(name, rows[: len(rows) // 2])
        yield from _lines(name, rows[len(rows) // 2 :])
    elif len(line) > contents.LONGEST_LINE:
        raise PomariumError(f"A row of {name} is past {contents.LONGEST_LINE >> 20} MB, and could not be restored.")
    else:
        yield line


def copy_hashing(source: IO[bytes], write: Callable[[bytes], object]) -> tuple[str, int]:
    """Returns the SHA-256 and the size."""
    digest, size = hashlib.sha256(), 0
    while chunk := source.read(CHUNK):
        digest.update(chunk)
        write(chunk)
        size += len(chunk)
    return digest.hexdigest(), size


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_worth_compressing(path: Path) -> bool:
    """LAZ files, photos and previews are compressed already."""
    with path.open("rb") as file:
        sample = file.read(SAMPLE)
    return path.stat().st_size < LARGEST_COMPRESSED and len(zlib.compress(sample, 1)) < 0.8 * len(sample)


class _Copier:
    """Copies each version of a file once: into the zip, or into the folder that backups share."""

    def __init__(self, folder: Path, archive: ZipFile, shared: Path | None, report: Report) -> None:
        self.folder, self.archive, self.shared, self.report = folder, archive, shared, report
        self.copied: dict[tuple[str, int, int], SavedFile] = {}

    def copy(self, names: list[str]) -> dict[str, SavedFile]:
        """Those that are gone are left out."""
        found = {}
        for at, name in enumerate(names):
            with suppress(FileNotFoundError):
                now = (self.folder / name).stat()
                if (key := (name, now.st_size, now.st_mtime_ns)) not in self.copied:
                    self.report(0.6 * at / len(names))
                    self.copied[key] = self._share(name, self.shared) if self.shared else self._pack(name)
                found[name] = self.copied[key]
        return found

    def _pack(self, name: str) -> SavedFile:
        path, member = self.folder / name, f"{STORED}/{len(self.archive.filelist)}/{name}"
        entry = member if _is_worth_compressing(path) else ZipInfo(member)
        with path.open("rb") as file, self.archive.open(entry, "w", force_zip64=True) as out:
            return SavedFile(*copy_hashing(file, out.write), member)

    def _share(self, name: str, shared: Path) -> SavedFile:
        path, part, given = self.folder / name, shared / "arriving.part", name.startswith(f"{GIVEN}/")
        sha256, size = path.name if given else sha256_of(path), path.stat().st_size
        if not ((there := shared / sha256).is_file() and there.stat().st_size == size):
            part.unlink(missing_ok=True)
            link_or_copy(path, part) if given else shutil.copyfile(path, part)
            sha256, size = sha256_of(part), part.stat().st_size  # It may have changed since.
            move_for_good(part, shared / sha256)
            part.unlink(missing_ok=True)  # Renaming does nothing if both are links to one file.
        return SavedFile(sha256, size, None)
