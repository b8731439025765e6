"""A block's own weights, which count its stored scans and its later ones in place of the shipped ones."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

from safetensors import SafetensorError, safe_open
from sqlalchemy import Connection

from db import blocks, captures, jobs
from db.connect import writing
from db.models.system import Status
from engine.errors import PomariumError
from scheduler.details import copied_in
from scheduler.disk import move_for_good
from scheduler.farm import Farm
from scheduler.scans.intake import enqueue_recounts, scans_of_block

TRY_WEIGHTS = "try_weights"
MOST_BYTES = 500 << 20  # The largest preset's take a tenth of this.


def weights_file(farm: Farm, sha256: str) -> Path:
    """Results name their model by this file's stem and the start of its checksum."""
    return farm.folder / "weights" / sha256 / "own.safetensors"


def offer_weights(farm: Farm, block_id: int, file: BinaryIO, name: str) -> int:
    """Keep a copy, and queue the job that tries it and then gives it to the block. Returns that job."""
    with copied_in(farm, file) as (copy, sha256):
        if copy.stat().st_size > MOST_BYTES or "architecture" not in header_of(copy):
            raise PomariumError(f"{name}: these are not weights. Use a file that `pomarium train` wrote.")
        with writing(farm.database) as conn:
            payload = {"block_id": int(block_id), "sha256": sha256, "name": name}
            job = jobs.find(conn, jobs.enqueue(conn, TRY_WEIGHTS, trial_key(block_id), name, payload, priority=-1))
            assert job
            if job.payload["sha256"] != sha256:
                raise PomariumError(f"{name}: {job.title} is still being tried for this block. Give it again shortly.")
            (kept := weights_file(farm, sha256)).parent.mkdir(parents=True, exist_ok=True)
            move_for_good(copy, kept)
    return job.id


def trial_key(block_id: int) -> str:
    return f"weights {block_id}"


def header_of(path: Path) -> dict[str, str]:
    try:
        with safe_open(path, "numpy") as file:
            return file.metadata() or {}
    except (OSError, SafetensorError):
        return {}


def use_shipped_weights(farm: Farm, block_id: int) -> None:
    with writing(farm.database) as conn:
        if trial := jobs.find_by_key(conn, trial_key(block_id)):
            jobs.discard(conn, trial.id, Status(trial.status))
        give_weights(conn, block_id, None)


def give_weights(conn: Connection, block_id: int, sha256: str | None) -> None:
    """Its scans are counted again, unless the block has these weights already."""
    if block_id in blocks.all_blocks(conn).index and blocks.weights_of(conn, block_id) != sha256:
        blocks.update_block(conn, block_id, weights=sha256)
        enqueue_recounts(conn, scans_of_block(conn, block_id))


def with_block_weights(farm: Farm, request: dict[str, Any]) -> dict[str, Any]:
    """A request to count a scan, with the `model` of its block, unless it names one itself."""
    if request.get("model"):
        return request
    with farm.database.connect() as conn:
        sha256 = blocks.weights_of(conn, request.get("block_id") or blocks.find_block(conn, request.get("block") or ""))
    if sha256 and not weights_file(farm, sha256).is_file():
        raise PomariumError(f"{request['name']}: its block's weights are gone. Choose them again on the Blocks page.")
    return request | {"model": sha256 and str(weights_file(farm, sha256)), "block_weights": sha256}


def following_weights(request: dict[str, Any], store: Callable[[Connection], None]) -> Callable[[Connection], None]:
    """`store`, and then a recount if the scan has landed in a block with other weights than it was counted with."""

    def store_and_follow(conn: Connection) -> None:
        store(conn)
        if "block_weights" in request:
            scans = captures.find_captures(conn, sha256=request["sha256"]).dropna(subset="block_id")
            stale = [blocks.weights_of(conn, int(block_id)) != request["block_weights"] for block_id in scans.block_id]
            enqueue_recounts(conn, scans.loc[stale], device=request["device"])

    return store_and_follow
