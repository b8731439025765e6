"""Take in a scan, from the command or a page: keep the file, and queue its counting."""

import hashlib
import os
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from db import jobs, scans
from db.connect import writing
from db.models import Status
from engine.errors import PomariumError
from engine.names import DEFAULT_BLOCK, Units, Up
from scheduler.farm import Farm

COUNT_SCAN = "count_scan"
LONGEST_NAME = 80


@dataclass(frozen=True)
class ScanDetails:
    """What the user says about a scan."""

    name: str
    block: str = DEFAULT_BLOCK
    captured_on: date | None = None  # by default, today
    units: Units | None = None
    up: Up | None = None
    device: str | None = None


@dataclass(frozen=True)
class Receipt:
    sha256: str
    job_id: int | None  # None if this file is already stored


def submit_scan(farm: Farm, file: BinaryIO, details: ScanDetails) -> Receipt:
    """The same bytes twice change nothing, whatever the file is called."""
    block, captured_on = " ".join(details.block.split()), details.captured_on or date.today()
    if not 0 < len(block) <= LONGEST_NAME:
        raise PomariumError(f"{details.name}: give its block a name of 1 to {LONGEST_NAME} characters.")
    if (captured_on - date.today()).days > 1:  # A day's grace, for a user in another time zone.
        raise PomariumError(f"{details.name}: {captured_on} is in the future. Give the day it was scanned.")
    database = farm.database
    with TemporaryDirectory(dir=farm.folder, prefix="arriving-") as scratch:
        copy = Path(scratch) / "scan"
        sha256 = _copy(file, copy)
        payload = asdict(details) | {"block": block, "captured_on": captured_on.isoformat(), "sha256": sha256}
        with writing(database) as conn:
            if scans.find_scan(conn, sha256=sha256):
                return Receipt(sha256, None)
            job_id = jobs.enqueue(conn, COUNT_SCAN, sha256, details.name, payload)
            copy.replace(farm.scan_file(sha256))
            return Receipt(sha256, job_id)


def stored_scan(farm: Farm, sha256: str) -> dict[str, Any] | None:
    with farm.database.connect() as conn:
        return scans.find_scan(conn, sha256=sha256)


def remove_scan(farm: Farm, scan_id: int) -> None:
    with writing(farm.database) as conn:
        sha256 = scans.remove_scan(conn, scan_id)
    if sha256:
        farm.remove_files(sha256)


def dismiss_failure(farm: Farm, job_id: int) -> None:
    with writing(farm.database) as conn:
        jobs.discard(conn, job_id, Status.FAILED)


def withdraw(farm: Farm, receipt: Receipt) -> None:
    """Take back a scan that is still waiting."""
    with writing(farm.database) as conn:
        if receipt.job_id is not None and jobs.discard(conn, receipt.job_id, Status.WAITING):
            farm.remove_files(receipt.sha256)


def _copy(file: BinaryIO, path: Path) -> str:
    """Copy to disk, past the system's cache, and return the SHA-256."""
    digest = hashlib.sha256()
    with path.open("wb") as copy:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
            copy.write(chunk)
        copy.flush()
        os.fsync(copy.fileno())
    return digest.hexdigest()
