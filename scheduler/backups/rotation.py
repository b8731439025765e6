"""The backups that pomarium takes by itself. They are numbered, so a wrong clock cannot make it delete the newest."""

import os
import re
import secrets
import shutil
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from filelock import FileLock
from sqlalchemy import Engine

from db.connect import utc_now
from engine.errors import PomariumError
from scheduler.backups.contents import FARM_ID, FORMAT, STORED, Manifest
from scheduler.backups.saving import WRITING_LOCK, Report, write_backup
from scheduler.disk import whole_file
from scheduler.farm import Farm

NEWEST_KEPT, WEEKS_KEPT = 3, 4
RESERVE = 500 << 20  # bytes that a daily backup leaves free, so that it never costs a reading
STAMP = "%Y%m%dT%H%M%SZ"


class Kind(StrEnum):
    DAILY = "daily"
    UPGRADE = "before-upgrade"
    RESTORE = "before-restore"


@dataclass(frozen=True)
class Backup:
    path: Path
    kind: Kind
    number: int
    made_at: datetime  # UTC


def backup_folder(farm: Farm) -> Path:
    """In a chosen folder each farm has its own, so that a new one cannot crowd out the backups of one that was lost."""
    if not (chosen := os.environ.get("POMARIUM_BACKUPS")) or farm.is_demo:
        return farm.folder / "backups"
    own = name.read_text("latin-1") if (name := farm.folder / FARM_ID).is_file() else ""
    return Path(chosen).expanduser().resolve() / f"farm-{re.sub('[^0-9a-f]', '', own)[:8]}"


def backups_of(farm: Farm, kind: Kind) -> list[Backup]:
    """Newest first."""
    found = []
    for path in backup_folder(farm).glob(f"{kind}-*.zip"):
        with suppress(ValueError):
            number, stamp = path.stem.removeprefix(f"{kind}-").split("-")
            found.append(Backup(path, kind, int(number), datetime.strptime(stamp, STAMP)))
    return sorted(found, key=lambda each: -each.number)


def take_backup(farm: Farm, database: Engine, kind: Kind, report: Report = lambda share: None) -> Path:
    if os.environ.get("POMARIUM_BACKUPS") and not (name := farm.folder / FARM_ID).is_file():
        with whole_file(farm.folder, name) as part:
            part.write_text(secrets.token_hex(4), "utf-8")
    folder = backup_folder(farm)

    def minding_space(share: float) -> None:
        if kind is Kind.DAILY and shutil.disk_usage(folder).free < RESERVE:
            raise OSError(0, f"under {RESERVE >> 20} MB is free there")
        report(share)

    with FileLock(farm.folder / WRITING_LOCK):
        try:
            for each in (folder, folder / STORED):  # Not their parent: a disk that is not mounted must be an error.
                each.mkdir(mode=0o700, exist_ok=True)
            _drop_parts(folder)
            number = max((each.number for each in backups_of(farm, kind)), default=0) + 1
            path = folder / f"{kind}-{number:04}-{utc_now():{STAMP}}.zip"
            write_backup(farm, database, path, minding_space, shared=True)
            return path
        except OSError as error:
            with suppress(OSError):
                _drop_unused(folder)
            raise PomariumError(
                f"{folder}: the {kind} backup could not be written ({error.strerror}). "
                "Free some space, or set POMARIUM_BACKUPS to a folder on another disk."
            ) from error


def rotate(farm: Farm, spare: Path | None = None) -> None:
    """Keep the newest few of each kind, and the last few of every seventh daily one."""
    with FileLock(farm.folder / WRITING_LOCK):
        for kind in Kind:
            every = backups_of(farm, kind)
            weekly = [each for each in every if kind is Kind.DAILY and each.number % 7 == 1][:WEEKS_KEPT]
            for each in every[NEWEST_KEPT:]:
                if each not in weekly and each.path != spare:
                    each.path.unlink()
        _drop_unused(backup_folder(farm))


def _drop_parts(folder: Path) -> None:
    for path in (*folder.glob("*.zip.part"), *folder.glob(f"{STORED}/*.part")):
        path.unlink()


def _drop_unused(folder: Path) -> None:
    _drop_parts(folder)
    used = set[str]()
    for path in folder.glob("*.zip"):
        with suppress(BadZipFile, KeyError), ZipFile(path) as archive:  # Such a one cannot be restored in any case.
            if (manifest := Manifest.read(archive)).format != FORMAT:
                return
            used |= {each.sha256 for each in manifest.files.values()}
    for path in (folder / STORED).glob("[0-9a-f]" * 64):
        if path.name not in used:
            path.unlink()
