"""What scans show in the places of known trees that they did not find: a gap, or a tree that still stands."""

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from db import captures, surveys, trees
from db.models.captures import Source
from engine.names import Flag
from engine.orchard.footprint import CELL, Footprint
from engine.orchard.poses import apply
from engine.orchard.rows import find_rows
from engine.orchard.tally import EAST_NORTH
from scheduler.farm import Farm
from scheduler.orchard.places import CROWN_REACH_M, LON_LAT, living, neighbourhood, plan_of, trees_round
from scheduler.orchard.tallying import retally

VERDICT_REACH_M = 15


def read_footprint(farm: Farm, capture: pd.Series) -> Footprint:
    if capture.source == Source.TABLE:
        return Footprint(np.zeros(0, CELL))
    with np.load(farm.preview_file(capture.sha256, capture.model_version)) as file:
        return Footprint(file["footprint"])


def look_again(conn: Connection, farm: Farm, capture_ids: list[int]) -> None:
    for _, capture in captures.find_captures(conn, capture_ids).dropna(subset="pose").iterrows():
        seen, pose = captures.found_in(conn, capture.id), np.array(capture.pose)
        near = living(trees_round(conn, apply(pose, seen[EAST_NORTH]), VERDICT_REACH_M, plan_of(capture)))
        found = trees.by_id(conn, seen.tree_id.dropna())
        near = near[near.block_id.isin(found.block_id)].drop(
            [*found.index, *found.merged_into.dropna()], errors="ignore"
        )
        well_seen = find_rows(seen.loc[~seen["flags"].str.contains(Flag.GLIMPSED), EAST_NORTH].to_numpy())
        xy_m = apply(np.linalg.inv(pose), near[LON_LAT])
        gone, standing = read_footprint(farm, capture).verdicts(xy_m, well_seen)
        vouched = (pd.to_datetime(near.added_on) >= pd.Timestamp(capture.day)).to_numpy() & (gone | standing)
        verdicts = pd.DataFrame({"tree_id": near.index, "gone": gone & ~vouched})[gone | standing]
        captures.replace_verdicts(conn, capture.id, verdicts)


def revisit(conn: Connection, farm: Farm, changed: pd.DataFrame, but: int | None = None) -> None:
    """After trees came: judge their places anew in the scans that cover them, and count round them again."""
    near = neighbourhood(conn, changed, CROWN_REACH_M).index
    others = [each for each in captures.that_found(conn, near) if each != but]
    look_again(conn, farm, others)
    if others or but is None:
        retally(conn, near)


def drop_unseen(conn: Connection, tree_ids: list[int]) -> None:
    """Trees that no capture finds any more, unless a person has referred to them. Neighbours get their fruit back."""
    dropped = trees.unseen(conn, tree_ids).query("not kept")
    trees.delete_trees(conn, dropped.index)
    retally(conn, neighbourhood(conn, dropped, CROWN_REACH_M).index)
    surveys.sum_up_blocks(conn, dropped.block_id.unique())
