"""Record a capture in its place: link it to the known trees, add the new ones, and count them."""

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from db import blocks, captures, trees
from engine.arrays import Floats
from engine.names import DEFAULT_BLOCK, Flag, Stage
from engine.orchard.likeness import TRAITS
from engine.orchard.poses import apply, to_degrees
from scheduler.details import Start
from scheduler.farm import Farm
from scheduler.orchard.naming import name_new_trees
from scheduler.orchard.places import HEADLAND_M, LON_LAT, moved_trees, outline_holding
from scheduler.orchard.tallying import retally
from scheduler.scans.by_name import numbers
from scheduler.scans.locating import Locator
from scheduler.scans.pinning import pin, pin_recognised
from scheduler.scans.verdicts import look_again, revisit
from scheduler.scans.worlds import Placement

STEM_COVER = 0.12  # of a whole tree's surface


def attach(conn: Connection, farm: Farm, locator: Locator, placement: Placement, start: Start | None = None) -> None:
    capture, floating = locator.capture, placement.floating
    added = _link(conn, locator, placement, start)
    captures.update_captures(
        conn, [capture.id], pose=placement.pose.tolist(), floating=floating, question=None, options=None
    )
    captures.follow_trees(conn, [capture.id])
    if floating and capture.earth_pose is not None:
        pin(conn, farm, capture.id, np.array(capture.earth_pose))
        floating = False
    if added and not floating:
        pin_recognised(conn, farm, capture.id)

    named, first_day = [], capture.day if capture.pose is None else None
    for block_id, own in trees.by_id(conn, added).groupby("block_id"):
        named += name_new_trees(conn, block_id, floating, first_day)
        if not floating:
            blocks.locate_block(conn, block_id, *own[LON_LAT].mean())
    look_again(conn, farm, [capture.id])
    retally(conn, captures.trees_of(conn, [capture.id]), capture.day)
    if named:  # Earlier scans may show their places empty, or hold some of their fruit.
        revisit(conn, farm, trees.by_id(conn, named), but=capture.id)


def _link(conn: Connection, locator: Locator, placement: Placement, start: Start | None) -> list[int]:
    """Give each sighting its tree. Returns those that are new."""
    capture, seen = locator.capture, locator.sightings
    lon_lat, known_ids = apply(placement.pose, locator.found.xy_m), pd.Series(placement.tree_ids)
    to_metres = placement.pose @ np.linalg.inv(to_degrees(lon_lat[0]))
    glimpsed, rootless, leafless = (
        seen["flags"].str.contains(flag).to_numpy(bool) for flag in (Flag.GLIMPSED, Flag.NO_TRUNK, Flag.DORMANT)
    )
    bare_stem = (seen.cover < STEM_COVER).to_numpy() & leafless & ~glimpsed
    facts = moved_trees(locator.found.traits, to_metres, lon_lat).assign(
        floating=placement.floating, sure=~glimpsed & ~rootless & ~bare_stem
    )
    _refresh(conn, facts[(known_ids >= 0) & facts.sure].set_axis(known_ids[(known_ids >= 0) & facts.sure]))

    # Where a whole tree stood, a bare stem is the stake that it left.
    gone = seen.gone.to_numpy() | bare_stem & known_ids.map(trees.by_id(conn, known_ids).sure).eq(True).to_numpy()

    # Some leaves of the next row make no tree, nor does a stick among trees in leaf.
    new = facts[(known_ids < 0) & ~(glimpsed & rootless) & ~(bare_stem & (capture.stage != Stage.DORMANT))]
    new = new.assign(block_id=_homes(conn, locator, new, known_ids[known_ids >= 0]))
    if start and not placement.matched and len(given := numbers(locator, start).join(new.block_id, how="inner")):
        given = given[given.block_id == given.block_id[given.position.idxmin()]]
        new = new.assign(row=given.row, position=given.position.astype("Int64"), chosen=new.index.isin(given.index))
    added = trees.add_trees(conn, new)
    ids = known_ids.where(known_ids >= 0).fillna(pd.Series(added, new.index, float)).astype("Int64")
    captures.link(conn, pd.DataFrame({"tree_id": ids, "gone": gone}).set_axis(seen.index))
    return added


def _refresh(conn: Connection, facts: pd.DataFrame) -> None:
    """A known tree takes its newest look. It keeps its place, unless that was only a guess."""
    known = trees.by_id(conn, facts.index).loc[facts.index]
    trees.update_trees(conn, facts[TRAITS].fillna(known[TRAITS]))
    trees.update_trees(conn, facts.loc[~known.sure, [*LON_LAT, "sure"]])


def _homes(conn: Connection, locator: Locator, new: pd.DataFrame, matched: "pd.Series[int]") -> Floats:
    """Each new tree's block: by the outlines, or else the one named, or else that of the trees it came with."""
    known, default = blocks.all_blocks(conn), locator.block_id
    if len(matched) and not locator.capture.named:
        default = int(trees.by_id(conn, matched).block_id.mode()[0])
    # A block with no outline of its own has as good a claim to the headland as any.
    margin_m = 0 if default is not None and known.outline[default] is None else HEADLAND_M
    homes = outline_holding(known.head(0) if new.floating.any() else known, new[LON_LAT].to_numpy(), default, margin_m)
    return (homes.fillna(default or blocks.ensure_block(conn, DEFAULT_BLOCK)) if homes.hasnans else homes).to_numpy(int)
