"""Rebuild some trees' survey counts from the stored sightings, fruit and fixes."""

from collections.abc import Iterable
from datetime import date

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from db import captures, surveys, trees
from db.models.captures import Source
from engine.names import Flag, Stage
from engine.orchard.pooling import PLACE
from engine.orchard.poses import apply, to_degrees
from engine.orchard.tally import EAST_NORTH, apply_fixes, tally_trees
from scheduler.orchard.places import LON_LAT, living, neighbourhood

NEIGHBOURS_M = 6.0  # Their scans may hold some of a tree's fruit.


def retally(conn: Connection, tree_ids: Iterable[int], day: date | None = None) -> None:
    """In the surveys of one day, or in all."""
    wanted = trees.by_id(conn, tree_ids)
    if wanted.merged_into.notna().any():
        wanted = trees.by_id(conn, {*wanted.index, *wanted.merged_into.dropna()})
    for _, own in wanted.groupby(wanted.block_id * wanted.floating):  # Each block's own plan is a world apart.
        _retally(conn, own, day)


def _retally(conn: Connection, wanted: pd.DataFrame, day: date | None) -> None:
    near = neighbourhood(conn, wanted, NEIGHBOURS_M)
    if len(afar := near.merged_into.dropna()[lambda ids: ~ids.isin(near.index)]):
        near = trees.by_id(conn, [*near.index, *afar])
    to_metres = np.linalg.inv(to_degrees(near[LON_LAT].median().fillna(0)))
    near[EAST_NORTH] = apply(to_metres, near[LON_LAT])
    sightings, fixes, fruit = captures.evidence(conn, near.index, day)
    sightings = sightings.set_index("id")
    for table in (sightings, fixes):
        table["tree"] = table.tree_id.map(near.merged_into).fillna(table.tree_id).astype(int)
    poses = captures.find_captures(conn, sightings.capture_id.unique(), source=Source.SCAN).pose
    fruit = _on_ground(fruit, sightings, near, {key: np.array(pose) @ to_metres for key, pose in poses.items()})

    seen, fixed = (dict(iter(table.groupby(surveys.VISIT))) for table in (sightings, fixes))
    tables, alive = [], living(near)
    for visit in seen | fixed:
        own, (_, stage, source, _) = seen.get(visit, sightings.head(0)), visit
        if source == Source.SCAN and stage != Stage.FRUIT:  # A scan counts neither buds nor flowers.
            own = own.assign(count=own["count"].where(own["count"].isna()))
        pooled = source == Source.SCAN and stage == Stage.FRUIT
        table = tally_trees(alive, own, fruit[fruit.sighting.isin(own.index)] if pooled else None)
        table = apply_fixes(table, fixed.get(visit, fixes.head(0)))
        table = table[table.index.isin(living(wanted).index)].rename_axis("tree_id")
        tables.append(table.assign(block_id=near.block_id[table.index], **dict(zip(surveys.VISIT, visit, strict=True))))
    counts = pd.concat(tables).reset_index() if tables else pd.DataFrame(columns=["block_id", *surveys.VISIT])
    surveys.replace_counts(conn, wanted, day, counts)


def _on_ground(
    fruit: pd.DataFrame, sightings: pd.DataFrame, near: pd.DataFrame, poses: dict[int, np.ndarray]
) -> pd.DataFrame:
    """Fruit in the trees' own metres. Each crown is hung on its known trunk, which takes out a scanner's drift."""
    seen = sightings.loc[fruit.sighting].reset_index(drop=True)
    xy_m, trunks = fruit[EAST_NORTH].to_numpy(copy=True), near.loc[seen.tree_id]
    rooted = ~seen["flags"].str.contains(Flag.NO_TRUNK).to_numpy(bool) & trunks.sure.to_numpy()
    trunk_m, base_m = trunks[EAST_NORTH].to_numpy(), seen[EAST_NORTH].to_numpy()
    for capture_id, rows in seen.groupby("capture_id").indices.items():
        drift_m = trunk_m[rows] - apply(poses[capture_id], base_m[rows])
        xy_m[rows] = apply(poses[capture_id], xy_m[rows]) + drift_m * rooted[rows, None]
    moved = dict(zip(PLACE, [*xy_m.T, fruit.up_m - seen.up_m], strict=True))
    fruit = fruit.assign(**moved, scan=seen.capture_id, tree=seen.tree)
    return fruit[~seen["flags"].str.contains(Flag.GLIMPSED)].sort_values("scan", kind="stable")
