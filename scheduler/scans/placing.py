"""Join a capture to the lasting trees, or leave it waiting with a question."""

from typing import Any

import numpy as np
from sqlalchemy import Connection

from db import blocks, captures, trees
from scheduler.details import Start
from scheduler.farm import Farm
from scheduler.scans.attaching import attach
from scheduler.scans.by_name import by_name
from scheduler.scans.locating import Locator
from scheduler.scans.worlds import Placement

AMBIGUOUS = "It fits the known trees in more than one way."
NOWHERE = "It has no map position, and its trees look like none that are known."
UNNUMBERED = "The block has trees that are known only by row and position, and it is not clear which of them these are."
MOST_OPTIONS = MOST_RETRIES = 6


def place(conn: Connection, farm: Farm, capture_id: int, start: Start | None = None) -> bool:
    """False if it has to wait for a person."""
    locator = Locator(conn, farm, capture_id)
    earth_pose = locator.capture.earth_pose
    if earth_pose is None and not locator.capture.named and (home := _recognised_block(locator)):
        captures.update_captures(conn, [capture_id], block_id=home)
        locator = Locator(conn, farm, capture_id)
    if start and (named := by_name(locator, start)):
        options = [named]
    elif earth_pose is not None:
        options = locator.near(np.array(earth_pose))
    else:
        options = [locator.aside()] if start else locator.anywhere()
    if start and len(options) > 1:  # Its row is none of the known ones, which settles it.
        options = [option for option in options if not option.matched] or options
    question = NOWHERE if not options else AMBIGUOUS if len(options) > 1 else None
    if not question and not start and not options[0].matched and _has_loose_numbers(locator):
        question = UNNUMBERED
    if question:
        kept = [_as_option(option) for option in options[:MOST_OPTIONS] or [locator.aside()]]
        captures.update_captures(conn, [capture_id], question=question, options=kept)
    else:
        attach(conn, farm, locator, options[0], start)
    return question is None


def place_waiting(conn: Connection, farm: Farm, after: int | None = None) -> None:
    """A capture that has just been placed, by default the newest, may settle those that were in doubt.

    Files that overlap come in close together, so only its nearest in that order are tried again.
    """
    placed = [after or captures.newest(conn) or 0]
    for last in placed:
        waiting = np.array(captures.waiting(conn), int)
        nearest = waiting[np.argsort(np.abs(waiting - last))[:MOST_RETRIES]].tolist()
        placed.extend(capture_id for capture_id in sorted(nearest) if place(conn, farm, capture_id))


def _recognised_block(locator: Locator) -> int | None:
    """For a scan with neither a block nor a CRS: another block in which its trees are known."""
    for block_id in blocks.all_blocks(locator.conn).index.drop(locator.capture.block_id):
        if any(world.recognised() for world in locator.worlds_of(block_id)):
            return int(block_id)
    return None


def _as_option(option: Placement) -> dict[str, Any]:
    return {"pose": option.pose.tolist(), "floating": option.floating, "matched": option.matched}


def _has_loose_numbers(locator: Locator) -> bool:
    """Two placed rows show how the grower counts; until then, automatic numbers might be other trees'."""
    placed, loose = trees.count_rows(locator.conn, locator.block_id or 0)
    return loose > 0 and placed < 2
