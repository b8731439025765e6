"""Restore a backup, whole or not at all.

Its files are unpacked beside the farm's own. One transaction then replaces the tables and notes that the files are
still to be swapped, so that if this is killed, whatever opens the farm next does that.
"""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

from filelock import FileLock
from sqlalchemy import Engine

from db import dumping, settings
from db.connect import writing
from db.migrating import known_revisions, rebuilding
from db.outages import first_line, is_refusal
from engine.errors import PomariumError
from scheduler.backups import reading
from scheduler.backups.contents import FORMAT, GIVEN, IDENTITY, Manifest, kept_entries, kept_files
from scheduler.backups.rotation import Kind, rotate, take_backup
from scheduler.backups.saving import WRITING_LOCK, sha256_of
from scheduler.disk import at_work, remove, scratch, sync
from scheduler.farm import Farm

RECORDS_LOCK = "records.lock"
RESTORING = "restoring"  # the folder of unpacked files, and the setting that lists what is in it


@dataclass(frozen=True)
class Restored:
    manifest: Manifest
    replaced: Path | None  # a backup of what was there before


def restore(
    farm: Farm, path: Path, *, replace: bool = False, report: Callable[[float], None] = lambda _: None
) -> Restored:
    database = farm.database
    with FileLock(farm.folder / RECORDS_LOCK):
        if at_work(farm.folder):
            raise PomariumError(f"{farm.folder} is in use. Stop `pomarium serve`, and let any import finish.")
        with FileLock(farm.folder / WRITING_LOCK):
            pass  # A backup that is under way ends first, and no other can open the farm meanwhile.
        try:
            with scratch(farm.folder, "restore"), ZipFile(path) as archive:
                return _restore(farm, database, path.resolve(), archive, replace, report)
        except Exception as error:
            if not _is_damage(error):
                raise
            raise PomariumError(
                f"{path}: this is not a sound backup ({first_line(error)[:200]}), so nothing was changed. Use another."
            ) from error
        finally:
            finish_restore(farm, database)
            farm.close()  # Opening it anew frees the work that was under way during the backup.


def _restore(
    farm: Farm, database: Engine, path: Path, archive: ZipFile, replace: bool, report: Callable[[float], None]
) -> Restored:
    manifest = reading.read_manifest(archive)
    if manifest.format != FORMAT or manifest.revision not in known_revisions():
        raise PomariumError(f"{path}: this backup is from a newer version of pomarium. Install that version.")
    if (occupied := _would_lose(farm, database, manifest)) and not replace:
        raise PomariumError(
            f"{farm.folder}: there are records here already, so nothing was changed. Add --replace to put {path.name} "
            "in their place, or set POMARIUM_DATA to a new folder."
        )
    if (needed := reading.room_needed(archive, manifest)) > shutil.disk_usage(farm.folder).free:
        raise PomariumError(
            f"{path}: it unpacks to {needed / 1e6:,.0f} MB, more than is free in {farm.folder}. Free some space."
        )
    (unpacked := farm.folder / RESTORING).mkdir(mode=0o700)
    reading.unpack_files(archive, manifest, path, unpacked, lambda share: report(0.4 * share))
    sync(farm.folder)
    replaced = take_backup(farm, database, Kind.RESTORE) if occupied else None
    try:
        with rebuilding(database) as conn:
            reading.load_tables(conn, archive, manifest, lambda share: report(0.5 + 0.5 * share))
            settings.put(conn, RESTORING, [each.name for each in unpacked.iterdir()])
    except Exception as error:
        if replaced and _is_damage(error):  # Nothing was replaced, and it would crowd out those that are needed.
            replaced.unlink()
        raise
    if replaced:
        rotate(farm, spare=path)
    return Restored(manifest, replaced)


def _is_damage(error: Exception) -> bool:
    return isinstance(error, reading.DAMAGE) or is_refusal(error)


def _would_lose(farm: Farm, database: Engine, manifest: Manifest) -> bool:
    """An empty database beside the backup's own files loses nothing: that is a move to another database."""
    with database.connect() as conn:
        if dumping.holds_records(conn, dumping.our_tables(conn)):
            return True
    return any(
        name not in manifest.files
        or not (name.startswith(f"{GIVEN}/") or sha256_of(farm.folder / name) == manifest.files[name].sha256)
        for name in kept_files(farm.folder)
        if name not in IDENTITY
    )


def finish_restore(farm: Farm, database: Engine) -> None:
    """Swap the files in if the tables were replaced, or else drop them. It can be cut off and begun again."""
    if not (unpacked := farm.folder / RESTORING).exists():
        return
    with writing(database) as conn:  # A killed process's commit may still be under way.
        names = settings.all_settings(conn).get(RESTORING)
    if names is not None:
        for old in kept_entries(farm.folder):
            if old.name not in names or (unpacked / old.name).exists():
                remove(old)
        for new in kept_entries(unpacked):
            new.rename(farm.folder / new.name)
        sync(farm.folder)
        with writing(database) as conn:
            settings.remove(conn, RESTORING)
    remove(unpacked)
