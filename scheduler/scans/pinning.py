"""Put trees that have no map position on the Earth. They keep their names, and bring their scans along."""

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from db import blocks, captures, trees
from engine.arrays import Floats
from engine.orchard.likeness import TRAITS
from engine.orchard.poses import apply, to_degrees
from scheduler.farm import Farm
from scheduler.orchard.blocks import follow_outlines
from scheduler.orchard.heirs import bequeath
from scheduler.orchard.places import LON_LAT, moved_trees
from scheduler.scans.locating import Locator
from scheduler.scans.verdicts import revisit


def pin(conn: Connection, farm: Farm, capture_id: int, pose: Floats) -> None:
    """Move a scan to a pose on the Earth, with every scan that shares trees with it."""
    group = captures.find_captures(conn, _linked(conn, capture_id)).dropna(subset="pose")
    move, floating = np.linalg.inv(group.pose[capture_id]) @ pose, group.floating[capture_id]
    moving = trees.by_id(conn, captures.trees_of(conn, group.index)).dropna(subset="lon")
    moving = moving[moving.floating == floating]
    twins: dict[int, int] = {}
    for other, was in group.pose.items():
        captures.update_captures(conn, [other], pose=(np.array(was) @ move).tolist(), floating=False)
        if floating:
            locator = Locator(conn, farm, other)
            theirs = locator.at(np.array(was) @ move, floating=False).tree_ids
            twins |= pd.Series(theirs, locator.sightings.tree_id)[lambda ids: (ids >= 0) & ids.index.notna()].to_dict()
    if moving.empty:
        return
    lon_lat = apply(move, moving[LON_LAT])
    spin = to_degrees(moving[LON_LAT].iloc[0]) @ move @ np.linalg.inv(to_degrees(lon_lat[0]))
    moved = moved_trees(moving[TRAITS].to_numpy(), spin, lon_lat).set_axis(moving.index)
    trees.update_trees(conn, moved.assign(floating=False))

    # Of two records of one tree, the older stays.
    pairs = pd.Series(twins, dtype=int).drop_duplicates()
    heirs = pd.Series(np.minimum(pairs.index, pairs.to_numpy()), np.maximum(pairs.index, pairs.to_numpy()))
    bequeath(conn, trees.by_id(conn, heirs.index).loc[heirs.index], heirs, sightings=True)
    blocks.locate_block(conn, moving.block_id.iloc[0], *lon_lat.mean(axis=0))
    follow_outlines(conn, trees.by_id(conn, [*moving.index, *heirs]))
    revisit(conn, farm, trees.by_id(conn, [*moving.index, *heirs]))


def pin_recognised(conn: Connection, farm: Farm, capture_id: int) -> None:
    """Pin each of its blocks' floating scans whose trees a scan on the Earth has found."""
    shown = trees.by_id(conn, captures.trees_of(conn, [capture_id])).dropna(subset="lon").query("not floating")
    for block_id in shown.block_id.unique():
        for other in captures.find_captures(conn, block_id=block_id, floating=True, question=None).index:
            locator = Locator(conn, farm, other)
            world = locator.world(shown) if locator.capture.floating and len(locator.sightings) else None
            if world and (placement := world.recognised()):
                pin(conn, farm, other, placement.pose)


def _linked(conn: Connection, capture_id: int) -> list[int]:
    """By trees that have a place, and not through a clipboard, which may list any."""
    group: list[int] = []
    linked = [capture_id]
    while len(linked) > len(group):
        group, sharing = linked, captures.that_found(conn, captures.trees_of(conn, linked))
        linked = sorted({*group, *captures.find_captures(conn, sharing).dropna(subset="pose").index})
    return group
