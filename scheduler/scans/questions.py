"""A scan whose units or up axis only a person can settle. Its file and its failed job are kept for the answer."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from db import jobs
from db.connect import writing
from db.jobs import Job
from db.models.system import Status
from engine.arrays import Bytes, Floats
from engine.names import UNSCALED, Scale, Up
from engine.scan.bearings.judge import Bearings
from engine.scan.framing import UnsettledError
from scheduler.farm import Farm

SHOWN_POINTS = 25_000


@dataclass(frozen=True, eq=False)
class Question:
    job: Job
    xyz: Floats  # (n, 3), in the file's frame and units
    rgb: Bytes | None
    bearings: Bearings  # as far as they are known

    @property
    def is_unscaled(self) -> bool:
        return self.job.payload["units"] == UNSCALED or self.bearings.level is not None


def keep_question(farm: Farm, sha256: str, error: UnsettledError) -> None:
    known = error.bearings
    arrays: dict[str, Any] = {
        "xyz": error.xyz[:SHOWN_POINTS],
        "units": known.units,
        "up": known.up,
        "level": known.level,
    }
    arrays["rgb"] = None if error.rgb is None else error.rgb[:SHOWN_POINTS]
    with _file(farm, sha256).open("wb") as file:
        np.savez(file, **{name: value for name, value in arrays.items() if value is not None})


def drop_question(farm: Farm, sha256: str) -> None:
    _file(farm, sha256).unlink(missing_ok=True)


def has_question(farm: Farm, job: Job) -> bool:
    return job.status == Status.FAILED and _file(farm, job.payload.get("sha256", "")).is_file()


def asking_jobs(farm: Farm) -> list[Job]:
    with farm.database.connect() as conn:
        failed = [jobs.find(conn, job.id) for job in jobs.unfinished(conn).itertuples() if job.status == Status.FAILED]
    return [job for job in failed if job and has_question(farm, job)]


def read_question(farm: Farm, job: Job) -> Question:
    with np.load(_file(farm, job.payload["sha256"])) as file:
        units, up = (str(file[name]) if name in file else None for name in ("units", "up"))
        return Question(job, file["xyz"], file.get("rgb"), Bearings(units, Up(up) if up else None, file.get("level")))


def answer(farm: Farm, job_id: int, units: Scale | None, up: Up | None) -> None:
    """Count it after all. None leaves the matter as it was: to what was said before, or to the file.

    The question stays until the scan is counted, so that a wrong answer can be put right.
    """
    with writing(farm.database) as conn:
        if (job := jobs.find(conn, job_id)) and has_question(farm, job):
            said = {name: value for name, value in (("units", units), ("up", up)) if value}
            jobs.enqueue(conn, job.kind, job.payload["sha256"], job.title, job.payload | said | {"answered": True})


def _file(farm: Farm, sha256: str) -> Path:
    """Among its previews, so that it goes when the scan does."""
    return farm.folder / "previews" / f"{sha256}-question.npz"
