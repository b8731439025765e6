"""Change a stored capture: place it where a person says, give it new findings, or remove it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from db import blocks, captures, trees
from db.connect import writing
from engine.arrays import Floats
from engine.errors import PomariumError
from engine.orchard.poses import bearing_rad, flatten, to_degrees, turn
from scheduler.details import Start
from scheduler.farm import Farm
from scheduler.orchard.blocks import follow_outlines
from scheduler.orchard.corrections import merge
from scheduler.orchard.tallying import retally
from scheduler.scans.by_name import first_line
from scheduler.scans.locating import Locator, Placement
from scheduler.scans.placing import attach, drop_unseen, pin, place, place_waiting

TAP_ERROR_M = 5


def choose_option(farm: Farm, capture_id: int, index: int) -> None:
    """Answer a waiting capture's question with one of its own options."""
    with writing(farm.database) as conn:
        locator = _locator(conn, farm, capture_id)
        if locator.capture.options is None:  # Somebody else has answered it.
            return
        option = locator.capture.options[index]
        pose, floating = np.array(option["pose"]), option["floating"]
        placement = locator.at(pose, floating) if option["matched"] else Placement(pose, floating, locator.nobody)
        attach(conn, farm, locator, placement)
        place_waiting(conn, farm)


def place_by_name(farm: Farm, capture_id: int, start: Start) -> None:
    with writing(farm.database) as conn, _lifted(conn, farm, capture_id):
        if not place(conn, farm, capture_id, start):
            raise PomariumError(f"Row {start.row} is not known here, yet the scan lies on known trees. Check the row.")


def place_by_points(farm: Farm, capture_id: int, lon_lat: Floats, *, floating: bool = False) -> None:
    """From where the first and the last tree of its first row stand."""
    with writing(farm.database) as conn:
        locator = _locator(conn, farm, capture_id)
        ends_m, tapped_m = locator.found.xy_m[first_line(locator.found.rows)[[0, -1]]], flatten(lon_lat)
        length_m, apart_m = (float(np.linalg.norm(pair[1] - pair[0])) for pair in (ends_m, tapped_m))
        if abs(length_m - apart_m) > TAP_ERROR_M + 0.1 * length_m:
            raise PomariumError(
                f"Those points are {apart_m:.0f} m apart, but the scan's first and last trees are {length_m:.0f} m "
                "apart. Mark them again, or check the scan's units."
            )
        angle_rad = bearing_rad(tapped_m[1]) - bearing_rad(ends_m[1] - ends_m[0])
        guess = turn(angle_rad, ends_m.mean(axis=0), tapped_m.mean(axis=0)) @ to_degrees(lon_lat[0])
        if locator.capture.floating and not floating:  # Its trees keep their names, and bring their other scans along.
            placement = locator.near(guess)[0]
            moved = pin(conn, capture_id, np.linalg.inv(locator.capture.pose) @ placement.pose)
            for ours, theirs in zip(locator.sightings.tree_id, placement.tree_ids, strict=True):
                if pd.notna(ours) and theirs >= 0:
                    merge(conn, ours, theirs)
            follow_outlines(conn, trees.by_id(conn, moved))
        else:
            with _lifted(conn, farm, capture_id):
                locator = Locator(conn, farm, capture_id)
                attach(conn, farm, locator, locator.near(guess, floating)[0])


def replace_findings(
    conn: Connection, farm: Farm, capture_id: int, facts: dict[str, Any], sightings: pd.DataFrame, fruit: pd.DataFrame
) -> None:
    """The scan stays where it is, so its trees keep their names and corrections."""
    before, stored = captures.trees_of(conn, [capture_id]), captures.find_captures(conn, [capture_id])
    if stored.empty:
        return
    captures.update_captures(conn, [capture_id], **facts, question=None, options=None)
    captures.replace_findings(conn, capture_id, sightings, fruit)
    if len(sightings) and (pose := stored.pose.iloc[0]) is not None:
        locator = Locator(conn, farm, capture_id)
        attach(conn, farm, locator, locator.at(np.array(pose), bool(locator.capture.floating)))
    elif len(sightings):
        place(conn, farm, capture_id)
    drop_unseen(conn, before)
    retally(conn, before, stored.day.iloc[0])


def remove_capture(farm: Farm, capture_id: int) -> None:
    """With the trees that only it knew, unless a person has referred to them."""
    with writing(farm.database) as conn:
        if (stored := captures.find_captures(conn, [capture_id])).empty:
            return
        capture, before = stored.iloc[0], captures.trees_of(conn, [capture_id])
        captures.delete_capture(conn, capture_id)
        retally(conn, before, capture.day)
        drop_unseen(conn, before)
        blocks.mark_changed(conn, stored.block_id.dropna())
        shared = len(captures.find_captures(conn, sha256=capture.sha256))  # A table may hold several days.
    if not shared:
        farm.remove_files(capture.sha256)


def _locator(conn: Connection, farm: Farm, capture_id: int) -> Locator:
    if captures.found_in(conn, capture_id).east_m.isna().all():
        raise PomariumError("That file is no longer stored, or has no trees with a place.")
    return Locator(conn, farm, capture_id)


@contextmanager
def _lifted(conn: Connection, farm: Farm, capture_id: int) -> Iterator[None]:
    """Take a capture off its trees, to be placed anew. Records of those that only it knew go to their successors."""
    locator, before = _locator(conn, farm, capture_id), captures.trees_of(conn, [capture_id])
    old_ids = locator.sightings.tree_id.dropna()
    captures.link(conn, pd.DataFrame({"tree_id": None}, old_ids.index))
    own = trees.unseen(conn, old_ids).query("added_on.isna()")
    trees.set_values(conn, own.index, key=None, row=None, position=None, lon=None, lat=None, removed=True)
    yield
    new_ids = captures.found_in(conn, capture_id).tree_id
    for sighting, old_id in old_ids[old_ids.isin(own.index[own.kept]) & new_ids.notna()].items():
        trees.hand_over(conn, old_id, new_ids[sighting], sightings=False)
        trees.set_values(conn, [new_ids[sighting]], kept=True, removed=bool(own.removed[old_id]))
    trees.set_values(conn, own.index, kept=False)
    retally(conn, {*before, *new_ids.dropna()})
    drop_unseen(conn, before)
    place_waiting(conn, farm)
