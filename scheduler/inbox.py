"""The watched folder. A file in it is moved once it is dealt with, and never deleted."""

import logging
import os
import shutil
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from db import jobs
from db.outages import outage
from engine.errors import PomariumError
from engine.names import OUTLINE_SUFFIXES, SCAN_SUFFIXES
from scheduler.details import Details
from scheduler.farm import Farm
from scheduler.importing import opened, own_name, shapefile_parts, take_in
from scheduler.loggers.read import read_contents
from scheduler.loggers.zones import NeedsTimezone
from scheduler.orchard.outlines import SHAPEFILE
from scheduler.photos.intake import stored_photo
from scheduler.scans.intake import stored_scan
from scheduler.tables.kinds import KINDS
from scheduler.watching import Watch, files_in

DONE, FAILED, COUNTING = "_done", "_failed", "_counting"
REASON = ".why.txt"
LARGEST_TABLE = 4 << 20
ZONE_FIX = " Or set the block's time zone on the Blocks page, and put the file in a subfolder named after the block."

log = logging.getLogger(__name__)


def inbox_folder(farm: Farm) -> Path:
    chosen = None if farm.is_demo else os.environ.get("POMARIUM_INBOX")
    return Path(chosen).expanduser().resolve() if chosen else farm.folder / "inbox"


def sweep_inbox(farm: Farm) -> int:
    """Take in the files that have stopped growing. Returns how many were accepted."""
    farm.database.connect().close()  # This makes the farm's folder.
    (inbox := inbox_folder(farm)).mkdir(parents=True, exist_ok=True)
    with suppress(Timeout), FileLock(inbox / ".lock", timeout=0):
        watch = _watch(inbox)
        watch.bring_back_grown()
        _follow_scans(farm, inbox)
        ready = watch.settled(files_in(inbox, leave=(DONE, FAILED, COUNTING)))
        return sum(_take(farm, inbox, path) for path in sorted(ready, key=_turn) if path.exists())
    return 0


def set_aside(farm: Farm) -> dict[str, str]:
    """Each file that was refused, and why."""
    failed = inbox_folder(farm) / FAILED
    notes = {path: path.with_name(path.name + REASON) for path in files_in(failed)}
    return {
        own_name(path.relative_to(failed)): note.read_text("utf-8", "replace")[:2000].strip()
        for path, note in notes.items()
        if note.is_file()
    }


def try_again(farm: Farm) -> None:
    """Put the refused files back."""
    inbox = inbox_folder(farm)
    with FileLock(inbox / ".lock"):
        for path in files_in(inbox / FAILED):
            if path.name.endswith(REASON):
                path.unlink()
            else:
                _move(path, inbox / path.relative_to(inbox / FAILED))


@cache
def _watch(inbox: Path) -> Watch:
    return Watch()


def _turn(path: Path) -> tuple[int, Path]:
    """Outlines and blocks come before what lies in them, and sensors before their readings."""
    if (suffix := path.suffix.lower()) in OUTLINE_SUFFIXES:
        return -1, path
    with suppress(Exception):  # Whatever is wrong with it is told when its turn comes.
        if suffix not in SCAN_SUFFIXES and path.stat().st_size < LARGEST_TABLE:
            tables, _ = read_contents(path, Details(path.name, timezone="UTC"))
            return min((KINDS.index(table.kind) for table in tables), default=len(KINDS)), path
    return len(KINDS), path


def _take(farm: Farm, inbox: Path, path: Path) -> bool:
    place, watch = path.relative_to(inbox), _watch(inbox)
    if path.suffix.lower() in SHAPEFILE[1:] and any(each.suffix.lower() == ".shp" for each in shapefile_parts(path)):
        return False
    details, reason = Details(own_name(path.name), own_name(place.parts[0]) if place.parent.name else None), None
    try:
        with opened(path) as file:
            receipt = take_in(farm, file, details)
        folder = inbox / DONE if receipt.job_id is None else inbox / COUNTING / receipt.sha256
        log.info("%s: %s", details.name, receipt.message or "taken in")
    except Exception as error:  # One bad file must not stop the inbox.
        if outage(error):  # The file stays, for the next sweep.
            raise
        folder, reason = inbox / FAILED, str(error) + ZONE_FIX * isinstance(error, NeedsTimezone)
        if not isinstance(error, PomariumError | OSError):
            log.exception("%s failed", details.name)
            reason = f"{details.name}: it could not be read ({error!r}). The log has the details."
    if watch.has_changed(path):
        return reason is None
    for each in shapefile_parts(path) if path.suffix.lower() == ".shp" else [path]:
        try:
            watch.follow(each, _move(each, folder / place.with_name(each.name), reason if each == path else None))
        except OSError as error:
            log.warning("%s cannot be moved out of the inbox: %s", details.name, error)
            watch.pass_over(each)
    return reason is None


def _follow_scans(farm: Farm, inbox: Path) -> None:
    """A scan waits in a folder named by its checksum until the worker has counted it or given up."""
    for folder in (inbox / COUNTING).glob("[0-9a-f]" * 64):
        with farm.database.connect() as conn:
            job = jobs.find_by_key(conn, folder.name)
        if job and job.status in jobs.OPEN:
            continue
        failure = (job and job.message) or "Its counting failed or was cancelled. Put it back to try again."
        reason = None if stored_scan(farm, folder.name) or stored_photo(farm, folder.name) is not None else failure
        for path in files_in(folder):
            place = path.relative_to(folder)
            _watch(inbox).follow(inbox / place, _move(path, inbox / (FAILED if reason else DONE) / place, reason))
        for each, _, _ in os.walk(folder, topdown=False):
            with suppress(OSError):
                Path(each).rmdir()


def _move(path: Path, wanted: Path, reason: str | None = None) -> Path:
    """Never onto another file. A copy's number is no part of a sensor's name."""
    names = (wanted.with_stem(f"{wanted.stem} ({n})") if n > 1 else wanted for n in count(1))
    free = next(name for name in names if not name.exists())
    free.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(path, free)
    if reason:
        free.with_name(free.name + REASON).write_text(reason + "\n", "utf-8", "replace")
    return free
