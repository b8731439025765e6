"""From a stored scan to a skeleton for each of its trees, or the reason why there is none."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from db.outages import outage
from engine.errors import ClusterError
from engine.names import Flag, ScanNetwork, System
from engine.orchard.networks import find_in_file
from engine.orchard.parcels import Parcel, Report
from engine.orchard.sightings import plan_origin_m
from engine.orchard.tally import EAST_NORTH
from engine.pruning.plan import sureness
from engine.pruning.survey import survey_scan
from engine.pruning.tree import Tree
from engine.scan.arriving import start_reading
from engine.scan.boxes import EVERYWHERE, Box
from scheduler.farm import Farm
from scheduler.plans.files import labels_file, new_folder, save_skeleton
from scheduler.plans.labels import Labelled
from scheduler.scans.running import runner_for

SAME_TREE_M = 0.3
STUB_M = 0.2  # A shorter limb has no angle to speak of.
UNFIT = {
    Flag.GLIMPSED: "It was only glimpsed, from afar or behind other trees. Scan its own row.",
    Flag.TOO_SPARSE: "The points are too far apart to show its limbs. Scan closer or more slowly.",
    Flag.SPARSE_MAP: "A sparse map does not show its limbs. Scan the tree from close by.",
}
NO_TRUNK = "Too little of its trunk is in view. Scan it bare, from both sides."
FAILED = "Its scan could not be traced, and the log has the details. `pomarium recount` tries again."

log = logging.getLogger(__name__)


def trace(farm: Farm, capture: pd.Series, seen: pd.DataFrame, system: System, report: Report) -> pd.DataFrame:
    """A row of the plans table for each of a capture's sightings, as far as it depends on the scan alone."""
    if seen["flags"].str.contains(Flag.SPARSE_MAP).all():
        return pd.DataFrame({"system": str(system), "why_none": UNFIT[Flag.SPARSE_MAP], "in_leaf": True}, seen.index)
    rows, versions = dict[int, dict[str, Any]](), set[str]()

    def take(found: Labelled, box: Box) -> None:
        rows.update(_skeletons(farm, capture, seen, system, found, box, report))
        versions.add(found.model_version)

    try:
        _label(farm, capture, lambda share: report(share / 2), take)
    except Exception as error:  # Stored as the reason, or each later import would try again and fail.
        if isinstance(error, ClusterError) or outage(error):  # These say nothing of the scan.
            raise
        log.exception("%s could not be traced", capture["name"])
        return pd.DataFrame({"system": str(system), "why_none": FAILED, "in_leaf": False}, seen.index)
    table = pd.DataFrame([_row(rows.get(key), flags) for key, flags in seen["flags"].items()], seen.index)
    return table.assign(system=str(system), model_version=versions.pop())


def _skeletons(
    farm: Farm, capture: pd.Series, seen: pd.DataFrame, system: System, found: Labelled, box: Box, report: Report
) -> Iterator[tuple[int, dict[str, Any]]]:
    """For the sightings in the box. The trees round it are saved too, for the shade that they cast."""
    points = found.scan.xyz_m, found.labels, found.trees, found.fruit
    survey = survey_scan(*points, system, lambda share: report(0.5 + share / 2) if box == EVERYWHERE else None)
    folder, feet_m = new_folder(farm, capture.sha256, found.scan.frame), survey.table.set_index("tree_id")[["x", "y"]]
    seen_m = seen[EAST_NORTH].to_numpy() - plan_origin_m(found.scan.frame)[:2]
    known, is_own = KDTree(seen_m), box.holds(seen_m)
    reach_m = np.inf if len(feet_m) == 1 and box == EVERYWHERE else SAME_TREE_M
    for tree in survey.trees:  # By place, since the scan may have been counted with other weights.
        name, (away_m, nearest) = save_skeleton(farm, folder, tree), known.query(feet_m.loc[tree.tree_id])
        if away_m < reach_m and is_own[nearest]:
            yield seen.index[nearest], {"skeleton": name, "in_leaf": tree.in_leaf, "angles_deg": _angles_deg(tree)}


def _label(farm: Farm, capture: pd.Series, report: Report, take: Callable[[Labelled, Box], None]) -> None:
    def take_parcel(parcel: Parcel) -> None:
        found = parcel.found
        take(Labelled(found.scan, found.labels, found.trees, found.fruit, found.model.version), parcel.box)

    units, up = (None if pd.isna(value) else value for value in (capture.units, capture.up))
    with start_reading(farm.given_file(capture.sha256), units, up) as arriving:
        if (path := labels_file(farm, capture.sha256, capture.model_version)).is_file():
            return take(Labelled.load(path, arriving.whole(), capture.model_version), EVERYWHERE)
        with runner_for(farm, {"sha256": capture.sha256}, "plan") as runner:
            return find_in_file(arriving, Path(ScanNetwork.HAENET), runner, report, take_parcel)


def _row(traced: dict[str, Any] | None, flags: str) -> dict[str, Any]:
    why = next((why for flag, why in UNFIT.items() if flag in flags), None if traced else NO_TRUNK)
    return traced if traced and not why else {"why_none": why, "in_leaf": Flag.DORMANT not in flags}


def _angles_deg(tree: Tree) -> list[float] | None:
    limbs = (tree.order == 1) & (tree.length_m >= STUB_M)
    return None if sureness(tree) == "low" else tree.angle_deg[limbs].round(1).tolist()
