"""The job that counts a stored scan."""

from collections.abc import Callable
from datetime import date
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from db import blocks, scans, trees
from engine.errors import ScanError
from engine.haenet.weights import load_model
from engine.orchard.identity import match_trees
from engine.orchard.previews import make_previews
from engine.orchard.segment import Segmentation, segment_file
from engine.scan.arriving import start_reading
from engine.scan.labelled import XYZ, in_file_frame
from scheduler.farm import Farm

_model = cache(load_model)


def count_scan(farm: Farm, request: dict[str, Any], report: Callable[[float], None]) -> Callable[[Connection], None]:
    """Do the slow work now, and return what stores its results in one transaction."""
    path = farm.scan_file(request["sha256"])
    try:
        with start_reading(path, request["units"], request["up"]) as arriving:
            found = segment_file(arriving, _model(None, request["device"]), lambda share: report(0.8 * share))
    except ScanError as error:  # The user knows the file by the name it came with.
        raise ScanError(str(error).replace(str(path), request["name"])) from error
    scan = found.scan
    if found.trees.empty and found.fruit.empty:
        raise ScanError(f"{request['name']}: {found.notes[0]}")
    np.savez(farm.preview_file(request["sha256"]), allow_pickle=False, **make_previews(found))

    places = pd.DataFrame(scan.frame.to_lon_lat(found.trees[XYZ].to_numpy()), columns=["lon", "lat"])
    observations = _observations(found)
    fruit = in_file_frame(found.fruit, scan.frame).rename(columns={"fruit_id": "number", "tree_id": "tree_number"})
    facts = {name: request[name] for name in ("name", "sha256", "units", "up")} | {
        "captured_on": date.fromisoformat(request["captured_on"]),
        "points": len(scan.xyz_m),
        "model_version": found.model.version,
        "tree_count": len(found.trees),
        "fruit_count": found.fruit_count,
        "notes": " ".join(found.notes),
    }

    def store(conn: Connection) -> None:
        block_id = blocks.ensure_block(conn, request["block"])
        seen = observations.assign(tree_id=_lasting_ids(conn, block_id, places))
        scans.add_scan(conn, facts | {"block_id": block_id}, seen, fruit)

    return store


def _observations(found: Segmentation) -> pd.DataFrame:
    sizes_mm = found.trees.tree_id.map(found.fruit.groupby("tree_id").diameter_mm.median().round(1))
    table = found.trees.assign(east_m=found.trees.x, north_m=found.trees.y, fruit_diameter_mm=sizes_mm)
    return in_file_frame(table, found.scan.frame).rename(columns={"tree_id": "number"})


def _lasting_ids(conn: Connection, block_id: int, places: pd.DataFrame) -> list[int]:
    """The id of the known tree at each place, or of a tree added there."""
    known = trees.placed_trees(conn, block_id)
    same = match_trees(places.to_numpy(), known[["lon", "lat"]].to_numpy(float))
    added = iter(trees.add_trees(conn, block_id, places[same < 0]))
    return [next(added) if row < 0 else int(known.id[row]) for row in same]
