"""Open a farm's records: make them, or back them up and migrate them, or refuse them."""

import sqlite3

from filelock import FileLock
from sqlalchemy import URL, Engine
from sqlalchemy.exc import SQLAlchemyError

from db.connect import connect
from db.migrating import known_revisions, rebuilding, revision_of, upgrade
from db.outages import first_line, outage
from engine.errors import PomariumError
from scheduler.backups.restoring import RECORDS_LOCK, finish_restore
from scheduler.backups.rotation import Kind, rotate, take_backup
from scheduler.disk import sync
from scheduler.farm import Farm


def open_records(farm: Farm) -> Engine:
    try:
        farm.folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # A farm's records are private to its user.
        database = connect(farm.database_url or URL.create("sqlite", database=str(farm.folder / "pomarium.db")))
        with FileLock(farm.folder / RECORDS_LOCK):  # Another process may be migrating or restoring them.
            _bring_up_to_date(farm, database)
            finish_restore(farm, database)
            for name in ("files", "previews"):
                if not (farm.folder / name).is_dir():
                    (farm.folder / name).mkdir()
                    sync(farm.folder)
        return database
    except (OSError, ValueError, SQLAlchemyError, sqlite3.Error) as error:
        raise PomariumError(f"{farm.folder}: the records cannot be opened {_cause_and_fix(error)}") from error


def _cause_and_fix(error: Exception) -> str:
    if isinstance(error, ValueError):  # Its words may quote the password.
        return "(POMARIUM_DATABASE_URL is not an address). Write it as postgresql://user:password@host/database."
    if "full" in (outage(error) or ""):
        return f"({outage(error)}). Free some space."
    if getattr(getattr(error, "orig", error), "sqlite_errorcode", 0) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return f"({first_line(error)}). Set POMARIUM_DATA to a new folder, and restore a backup there."
    return f"({first_line(error)}). Check POMARIUM_DATA and POMARIUM_DATABASE_URL."


def _bring_up_to_date(farm: Farm, database: Engine) -> None:
    with database.connect() as conn:
        stored, known = revision_of(conn), known_revisions()
    if stored == known[0]:
        return
    if stored is not None and stored not in known:
        raise PomariumError(
            f"{farm.folder}: these records are from a newer version of pomarium, and were left untouched. "
            "Install that version, or restore an earlier backup into a new folder and database."
        )
    if stored is not None and not farm.is_demo:
        take_backup(farm, database, Kind.UPGRADE)
        rotate(farm)
    with rebuilding(database) as conn:
        upgrade(conn)
