"""Take in a scan: keep the file, and queue its counting."""

from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path
from typing import Any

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
            copy.replace(farm.given_file(sha256))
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
    farm: Farm, block: str | None, model: Path | None = None, device: str | None = None
) -> dict[int, str]:
    """Count stored scans again, as with new weights. Returns each job's id and its scan's name."""
    with writing(farm.database) as conn:
        scans = captures.find_captures(conn, source=Source.SCAN)
        if block is not None:
            block_id = named_block(conn, block)
            showing = captures.that_found(conn, trees.of_block(conn, block_id).index)
            scans = scans[scans.block_id.isin([block_id]) | scans.index.isin(showing)]
        payload = {"model": model_for_job(model), "device": device}
        return {
            jobs.enqueue(conn, RECOUNT_SCAN, f"recount {key}", name, payload | {"capture_id": key}, priority=1): name
            for key, name in scans.name.items()
        }


def stored_scan(farm: Farm, sha256: str) -> tuple[dict[str, Any], dict[str, int]] | None:
    """Its record, and the number of its trees in each block."""
    with farm.database.connect() as conn:
        stored = captures.listed(conn, sha256)
        return (records(stored)[0], captures.blocks_seen(conn, stored.index[0])) if len(stored) else None


def dismiss_failure(farm: Farm, job_id: int) -> None:
    with writing(farm.database) as conn:
        jobs.discard(conn, job_id, Status.FAILED)


def cancel(farm: Farm, receipt: Receipt) -> None:
    """Take back a scan that is still waiting."""
    with writing(farm.database) as conn:
        if receipt.job_id is not None and jobs.discard(conn, receipt.job_id, Status.WAITING):
            farm.remove_files(receipt.sha256)
