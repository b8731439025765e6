"""Take in a scan: keep the file, and queue its counting."""

from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd
from sqlalchemy import Connection

from db import captures, jobs, trees
from db.connect import writing
from db.frames import records
from db.models.captures import Source
from db.models.system import Status
from engine.errors import PomariumError
from engine.names import ScanNetwork
from scheduler.details import Details, check_day
from scheduler.farm import Farm
from scheduler.orchard.blocks import named_block
from scheduler.orchard.naming import tidy_name
from scheduler.scans.moving import place_by_name
from scheduler.scans.questions import drop_question

COUNT_SCAN, RECOUNT_SCAN = "count_scan", "recount_scan"


@dataclass(frozen=True)
class Receipt:
    sha256: str
    job_id: int | None = None  # of the work that is still to do
    message: str | None = None  # what was stored, for a file that is not a scan
    moved: bool = False  # A scan that was stored already has been placed anew.


def submit_scan(farm: Farm, copy: Path, sha256: str, details: Details) -> Receipt:
    """The same bytes twice change nothing, whatever the file is called, unless they now come with their row."""
    block = None if details.block is None else tidy_name(details.block, "block")
    if details.start:  # Before the minutes that counting takes.
        tidy_name(details.start.row, "row")
    day = check_day(details.day or date.today(), details.name)
    payload = asdict(details) | {"block": block, "day": day.isoformat(), "sha256": sha256}
    with writing(farm.database) as conn:
        stored = captures.find_captures(conn, sha256=sha256)
        if stored.empty:
            job_id = jobs.enqueue(conn, COUNT_SCAN, sha256, details.name, payload)
            farm.keep_file(copy, sha256)
            drop_question(farm, sha256)
            return Receipt(sha256, job_id)
    if details.start and stored.question.notna().all():
        place_by_name(farm, stored.index[0], details.start)
        return Receipt(sha256, moved=True)
    return Receipt(sha256)


def model_for_job(model: Path | None) -> str | None:
    """A network's name, or a path that holds for any worker."""
    if model is None or str(model) in list(ScanNetwork):
        return str(model) if model else None
    if not model.is_file():
        raise PomariumError(f"{model}: there is no such file. Give the weights that `pomarium train` wrote.")
    return str(model.resolve())


def queue_recount(
    farm: Farm, block: str | None, model: Path | None = None, device: str | None = None, cluster: str | None = None
) -> dict[int, str]:
    """Count stored scans again, as with new weights. Returns each job's id and its scan's name."""
    with writing(farm.database) as conn:
        scans = scans_of_block(conn, None if block is None else named_block(conn, block))
        return enqueue_recounts(conn, scans, model, device, cluster)


def scans_of_block(conn: Connection, block_id: int | None) -> pd.DataFrame:
    """With those that only reach into it. For None, every scan."""
    scans = captures.find_captures(conn, source=Source.SCAN)
    if block_id is None:
        return scans
    showing = captures.that_found(conn, trees.of_block(conn, block_id).index)
    return scans[scans.block_id.isin([block_id]) | scans.index.isin(showing)]


def enqueue_recounts(
    conn: Connection,
    scans: pd.DataFrame,
    model: Path | None = None,
    device: str | None = None,
    cluster: str | None = None,
) -> dict[int, str]:
    payload = {"model": model_for_job(model), "device": device, "cluster": cluster}
    return {
        jobs.enqueue(conn, RECOUNT_SCAN, f"recount {key}", name, payload | {"capture_id": key}, priority=1): name
        for key, name in scans.name.items()
    }


def open_recounts(farm: Farm, sha256: str | None = None) -> dict[int, str]:
    """The ids and names of those that wait or run: all, or that of one file."""
    with farm.database.connect() as conn:
        if sha256 is None:
            return jobs.open_of_kind(conn, RECOUNT_SCAN)
        found = (jobs.find_by_key(conn, f"recount {key}") for key in captures.find_captures(conn, sha256=sha256).index)
        return {job.id: job.title for job in found if job and job.status in jobs.OPEN}


def stored_scan(farm: Farm, sha256: str) -> tuple[dict[str, Any], dict[str, int]] | None:
    """Its record, and the number of its trees in each block."""
    with farm.database.connect() as conn:
        stored = captures.listed(conn, sha256)
        return (records(stored)[0], captures.blocks_seen(conn, stored.index[0])) if len(stored) else None


def cancel(farm: Farm, receipt: Receipt) -> None:
    """Take back a scan that is still waiting."""
    with writing(farm.database) as conn:
        if receipt.job_id is not None and jobs.discard(conn, receipt.job_id, Status.WAITING):
            farm.remove_files(receipt.sha256)
