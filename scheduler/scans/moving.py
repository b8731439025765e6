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
from scheduler.leftovers import drop_if_unused
from scheduler.orchard.heirs import bequeath
from scheduler.orchard.tallying import retally
from scheduler.scans.attaching import attach
from scheduler.scans.by_name import first_line
from scheduler.scans.locating import Locator
from scheduler.scans.pinning import pin
from scheduler.scans.placing import place, place_waiting
from scheduler.scans.verdicts import drop_unseen
from scheduler.scans.worlds import Placement

TAP_ERROR_M = 5


def choose_option(farm: Farm, capture_id: int, index: int) -> None:
    """Answer a waiting capture's question with one of its own options."""
    with writing(farm.database) as conn:
        locator = _locator(conn, farm, capture_id)
        if index >= len(locator.capture.options or []):  # Somebody else has answered it.
            return
        option = locator.capture.options[index]
        pose, floating = np.array(option["pose"]), option["floating"]
        placement = locator.at(pose, floating) if option["matched"] else Placement(pose, floating, locator.nobody)
        attach(conn, farm, locator, placement)
        place_waiting(conn, farm, capture_id)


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
        if locator.capture.floating and not floating:
            pin(conn, farm, capture_id, locator.near(guess)[0].pose)
        elif not floating and _stands_alone(locator, guess):
            pin(conn, farm, capture_id, guess)  # No other row's numbers bear on its own.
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
    with writing(farm.database) as conn:  # A workbook may hold other days' counts, or readings.
        drop_if_unused(farm, conn, capture.sha256)


def _locator(conn: Connection, farm: Farm, capture_id: int) -> Locator:
    if captures.found_in(conn, capture_id).east_m.isna().all():
        raise PomariumError("That file is no longer stored, or has no trees with a place.")
    return Locator(conn, farm, capture_id)


def _stands_alone(locator: Locator, pose: Floats) -> bool:
    """Whether a placed capture's trees are the only ones in its block, and round a place."""
    worlds = [*locator.worlds, locator.world_at(pose, floating=False)]
    own = (world.trees.index.isin(locator.sightings.tree_id).all() for world in worlds if world)
    return locator.capture.pose is not None and all(own)


@contextmanager
def _lifted(conn: Connection, farm: Farm, capture_id: int) -> Iterator[None]:
    """Take a capture off its trees, to be placed anew. Records of those that only it knew go to their successors."""
    locator, before = _locator(conn, farm, capture_id), captures.trees_of(conn, [capture_id])
    old_ids = locator.sightings.tree_id.dropna()
    captures.link(conn, pd.DataFrame({"tree_id": None}, old_ids.index))
    own = trees.unseen(conn, old_ids).query("added_on.isna()")
    trees.set_values(conn, own.index, key=None, row=None, position=None, lon=None, lat=None, removed=True)
    # A tree that a clipboard knows too keeps its name, and loses the place that this capture gave it.
    listed = trees.unseen(conn, old_ids, in_a_place=True).query("added_on.isna()")
    trees.set_values(conn, listed.index, lon=None, lat=None, floating=False, sure=False)
    captures.drop_verdicts(conn, listed.index)
    yield
    new_ids = captures.found_in(conn, capture_id).tree_id
    heirs = new_ids[old_ids.index].set_axis(old_ids.to_numpy(int)).filter(own.index).dropna().astype(int)
    bequeath(conn, own.loc[heirs.index], heirs, sightings=False)
    retally(conn, {*before, *captures.trees_of(conn, [capture_id])})
    drop_unseen(conn, before)
    place_waiting(conn, farm, capture_id)
