"""What a user says about a file, and the keeping of that file."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import BinaryIO

from engine.errors import PomariumError
from engine.names import Scale, Stage, Up
from scheduler.disk import scratch
from scheduler.farm import Farm

EARLIEST = date(1990, 1, 1)


@dataclass(frozen=True)
class Start:
    """The lowest-numbered tree in a scan's first row."""

    row: str
    first_tree: int = 1
    reverse: bool = False  # It is at the far end from the scan's own first tree.


@dataclass(frozen=True)
class Details:
    name: str
    block: str | None = None
    day: date | None = None  # by default, today
    stage: Stage | None = None  # by default, what the file shows
    units: Scale | None = None
    up: Up | None = None
    device: str | None = None
    start: Start | None = None
    columns: dict[str, str] = field(default_factory=dict)  # ours, and the file's heading for it
    date_order: str | None = None
    timezone: str | None = None
    quantities: dict[str, str] = field(default_factory=dict)  # a logger's heading, and what it measures
    model: str | None = None  # a network's name, or a file of weights; by default, the one that suits the scan
    tree: str | None = None  # the one that a photo shows
    cluster: str | None = None  # a Dask scheduler's address


def check_day(day: date, name: str) -> date:
    if (day - date.today()).days > 1:  # A day's grace, for a user in another time zone.
        raise PomariumError(f"{name}: {day} is in the future. Give the day of the survey.")
    if day < EARLIEST:
        raise PomariumError(f"{name}: {day} is before {EARLIEST.year}. Give the day of the survey.")
    return day


@contextmanager
def copied_in(farm: Farm, file: BinaryIO) -> Iterator[tuple[Path, str]]:
    """A copy on the farm's own disk, past the system's cache, and its SHA-256. It goes unless it is moved."""
    farm.database.connect().close()  # This makes the folder.
    with scratch(farm.folder, "arriving") as own:
        path, digest = own / "file", hashlib.sha256()
        with path.open("wb") as copy:
            while chunk := file.read(1 << 20):
                digest.update(chunk)
                copy.write(chunk)
            copy.flush()
            os.fsync(copy.fileno())
        yield path, digest.hexdigest()
