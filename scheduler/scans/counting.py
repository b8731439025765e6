"""The jobs that count a stored scan. Each does the slow work, and returns what stores its results at once."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import pandas as pd
from sqlalchemy import Connection

from db import blocks, captures
from db.frames import records
from db.models.captures import Source
from engine.errors import ScanError
from engine.names import DEFAULT_BLOCK, Flag, Stage
from engine.orchard.inventory import Census
from engine.orchard.keeping import Keeper
from engine.orchard.networks import find_in_file
from engine.orchard.parcels import Parcel, Report
from engine.orchard.segment import Segmentation
from engine.orchard.sightings import earth_pose, on_plan
from engine.orchard.tally import EAST_NORTH
from engine.scan.arriving import start_reading
from engine.tilework.runner import Runner
from scheduler.details import Start
from scheduler.farm import Farm
from scheduler.plans.labels import keep_labels
from scheduler.scans.moving import replace_findings
from scheduler.scans.placing import place, place_waiting
from scheduler.scans.questions import drop_question
from scheduler.scans.running import runner_for
from scheduler.scans.weights import following_weights, with_block_weights

STAGES = {Flag.DORMANT: Stage.DORMANT, Flag.IN_BLOOM: Stage.BLOOM}


@dataclass(frozen=True, eq=False)
class Findings:
    facts: dict[str, Any]  # columns of its capture
    sightings: pd.DataFrame
    fruit: pd.DataFrame


def count_scan(farm: Farm, request: dict[str, Any], report: Report) -> Callable[[Connection], None]:
    request = with_block_weights(farm, request)
    found = find_in_scan(farm, request, report)
    drop_question(farm, request["sha256"])
    return following_weights(request, lambda conn: store_scan(conn, farm, request, found))


def store_scan(conn: Connection, farm: Farm, request: dict[str, Any], found: Findings) -> None:
    shown = [stage for flag, stage in STAGES.items() if found.sightings["flags"].str.contains(flag).mean() > 0.5]
    facts = found.facts | {name: request[name] for name in ("name", "sha256", "units", "up")}
    facts |= {"day": date.fromisoformat(request["day"]), "source": Source.SCAN, "named": request["block"] is not None}
    facts |= {"stage": request["stage"] or [*shown, Stage.FRUIT][0]}
    # Given no block, trees on the Earth find their own.
    block = request["block"] or (None if facts["earth_pose"] and len(found.sightings) else DEFAULT_BLOCK)
    capture_id = captures.add_capture(conn, block_id=block and blocks.ensure_block(conn, block), **facts)
    captures.replace_findings(conn, capture_id, found.sightings, found.fruit)
    if len(found.sightings) and place(conn, farm, capture_id, request["start"] and Start(**request["start"])):
        place_waiting(conn, farm)


def recount_scan(farm: Farm, request: dict[str, Any], report: Report) -> Callable[[Connection], None]:
    with farm.database.connect() as conn:
        stored = captures.find_captures(conn, [request["capture_id"]])
    if stored.empty:  # It was removed while it waited.
        return lambda conn: None
    request = with_block_weights(farm, records(stored)[0] | request)
    found = find_in_scan(farm, request, report)
    return following_weights(
        request, lambda conn: replace_findings(conn, farm, request["id"], found.facts, found.sightings, found.fruit)
    )


def find_in_scan(farm: Farm, request: dict[str, Any], report: Report) -> Findings:
    with runner_for(farm, request, "count") as runner:
        assert runner.folder
        runner.folder.mkdir(parents=True, exist_ok=True)
        with ZipFile(preview := runner.folder / "preview.npz", "w") as archive:
            keeper = Keeper(archive)
            _count(farm, request, runner, lambda share: report(0.8 * share), keeper)
            found, seen, covered = keeper.finish()
        if found.trees.empty and found.fruit.empty:
            raise ScanError(f"{request['name']}: {found.notes[0]}")
        preview.replace(farm.preview_file(request["sha256"], found.model.version))
    pose = earth_pose(found)
    spots = records(on_plan(found.spots, found.scan.frame)) if isinstance(found, Census) else None
    facts = {
        "points": found.scan.points,
        "network": found.network,
        "model_version": found.model.version,
        "spots": spots,
        "tree_count": len(found.trees),
        "count": found.fruit_count,
        "unowned": int(found.fruit.tree_id.isna().sum()),
        "notes": " ".join(found.notes),
        "posts": covered.posts_m(seen[EAST_NORTH].to_numpy()).tolist(),
        "earth_pose": None if pose is None else pose.tolist(),
    }
    fruit = on_plan(found.fruit, found.scan.frame).rename(columns={"fruit_id": "number", "tree_id": "tree_number"})
    return Findings(facts, seen.rename(columns={"tree_id": "number", "fruit_count": "count"}), fruit)


def _count(farm: Farm, request: dict[str, Any], runner: Runner, report: Report, keeper: Keeper) -> None:
    path, model = farm.given_file(request["sha256"]), Path(request["model"]) if request.get("model") else None
    # A block's weights and a recount's are for many scans, and serve only those that their network suits.
    insist = not {"capture_id", "block_weights"} & set(request)

    def take(parcel: Parcel) -> None:
        keeper.take(parcel)
        if isinstance(found := parcel.found, Segmentation) and not parcel.spool and len(found.trees) + len(found.fruit):
            keep_labels(farm, request, found)

    try:
        with start_reading(path, request["units"], request["up"]) as arriving:
            find_in_file(arriving, model, runner, report, take, insist=insist)
    except ScanError as error:  # The user knows the file by the name it came with.
        error.args = (str(error).replace(str(path), request["name"]),)
        raise
