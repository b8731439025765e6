"""Join a capture to the lasting trees, or leave it waiting with a question."""

from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from db import blocks, captures, surveys, trees
from engine.arrays import Floats
from engine.names import DEFAULT_BLOCK, Flag, Stage
from engine.orchard.likeness import TRAITS, turned_traits
from engine.orchard.poses import apply, to_degrees
from engine.orchard.rows import find_rows
from engine.orchard.tally import EAST_NORTH
from scheduler.details import Start
from scheduler.farm import Farm
from scheduler.orchard.naming import name_new_trees
from scheduler.orchard.places import HEADLAND_M, LON_LAT, living, outline_holding, plan_of, trees_round
from scheduler.orchard.tallying import retally
from scheduler.scans.by_name import by_name, numbers
from scheduler.scans.locating import Locator, Placement, read_footprint

AMBIGUOUS = "It fits the known trees in more than one way."
NOWHERE = "It has no map position, and its trees look like none that are known."
UNNUMBERED = "The block has trees that are known only by row and position, and it is not clear which of them these are."
MOST_OPTIONS = 6
VERDICT_REACH_M = 15
STEM_COVER = 0.12  # of a whole tree's surface


def place(conn: Connection, farm: Farm, capture_id: int, start: Start | None = None) -> bool:
    """False if it has to wait for a person."""
    locator = Locator(conn, farm, capture_id)
    earth_pose = locator.capture.earth_pose
    if start and (named := by_name(locator, start)):
        options = [named]
    elif earth_pose is not None:
        options = locator.near(np.array(earth_pose))
    else:
        options = [locator.aside()] if start else locator.anywhere()
    if start and len(options) > 1:  # Its row is none of the known ones, which settles it.
        options = [option for option in options if (option.tree_ids < 0).all()] or options
    question = NOWHERE if not options else AMBIGUOUS if len(options) > 1 else None
    if not question and not start and (options[0].tree_ids < 0).all() and _has_loose_numbers(locator.block):
        question = UNNUMBERED
    if question:
        kept = [_as_option(option) for option in options[:MOST_OPTIONS] or [locator.aside()]]
        captures.update_captures(conn, [capture_id], question=question, options=kept)
    else:
        attach(conn, farm, locator, options[0], start)
    return question is None


def place_waiting(conn: Connection, farm: Farm) -> None:
    """Trees that have just become known may settle a scan that was in doubt."""
    while any([place(conn, farm, capture_id) for capture_id in captures.waiting(conn)]):  # noqa: C419
        pass


def _as_option(option: Placement) -> dict[str, Any]:
    return {"pose": option.pose.tolist(), "floating": option.floating, "matched": int((option.tree_ids >= 0).sum())}


def _has_loose_numbers(block: pd.DataFrame) -> bool:
    """Two placed rows show how the grower counts; until then, automatic numbers might be other trees'."""
    return bool((block.lon.isna() & block.row.notna()).any() and block.row[block.lon.notna()].nunique() < 2)


def attach(conn: Connection, farm: Farm, locator: Locator, placement: Placement, start: Start | None = None) -> None:
    capture, seen = locator.capture, locator.sightings
    lon_lat, known_ids = apply(placement.pose, locator.found.xy_m), pd.Series(placement.tree_ids)
    to_metres = placement.pose @ np.linalg.inv(to_degrees(lon_lat[0]))
    glimpsed, rootless = (seen["flags"].str.contains(flag).to_numpy(bool) for flag in (Flag.GLIMPSED, Flag.NO_TRUNK))
    bare_stem = (
        (seen.cover < STEM_COVER).to_numpy() & seen["flags"].str.contains(Flag.DORMANT).to_numpy(bool) & ~glimpsed
    )
    facts = _moved(locator.found.traits, to_metres, lon_lat).assign(
        floating=placement.floating, sure=~glimpsed & ~rootless & ~bare_stem
    )
    _refresh(conn, facts[(known_ids >= 0) & facts.sure].set_axis(known_ids[(known_ids >= 0) & facts.sure]))

    # Where a whole tree stood, a bare stem is the stake that it left.
    gone = seen.gone.to_numpy() | bare_stem & known_ids.map(trees.by_id(conn, known_ids).sure).eq(True).to_numpy()

    # Some leaves of the next row make no tree, nor does a stick among trees in leaf.
    new = facts[(known_ids < 0) & ~(glimpsed & rootless) & ~(bare_stem & (capture.stage != Stage.DORMANT))]
    new = new.assign(block_id=_homes(conn, capture, new, known_ids[known_ids >= 0]))
    if start and (known_ids < 0).all():
        given = numbers(locator, start).reindex(new.index)
        new = new.join(given[new.block_id == new.block_id[given.position.idxmin()]].astype({"position": "Int64"}))
        new = new.assign(chosen=new.row.notna())
    ids = known_ids.where(known_ids >= 0).fillna(pd.Series(trees.add_trees(conn, new), new.index)).astype("Int64")
    captures.link(conn, pd.DataFrame({"tree_id": ids, "gone": gone}).set_axis(seen.index))
    home = capture.block_id if pd.notna(capture.block_id) else trees.by_id(conn, ids.dropna()).block_id.mode().max()
    captures.update_captures(
        conn,
        [capture.id],
        block_id=int(home),
        pose=placement.pose.tolist(),
        floating=placement.floating,
        question=None,
        options=None,
    )
    named = []
    for block_id, own in new.groupby("block_id"):
        named += name_new_trees(conn, block_id, placement.floating, capture.day)
        if not placement.floating:
            blocks.locate_block(conn, block_id, *own[LON_LAT].mean())
    look_again(conn, farm, [capture.id])
    retally(conn, captures.trees_of(conn, [capture.id]), capture.day)
    if named:  # Earlier scans may show their places empty, or hold some of their fruit.
        revisit(conn, farm, trees.by_id(conn, ids[new.index].dropna().tolist() + named), but=capture.id)
    if placement.floating and capture.earth_pose is not None:
        pin(conn, capture.id, np.linalg.inv(placement.pose) @ np.array(capture.earth_pose))


def _moved(traits: Floats, turn: Floats, lon_lat: Floats) -> pd.DataFrame:
    return pd.DataFrame(np.hstack([turned_traits(traits, turn), lon_lat]), columns=[*TRAITS, *LON_LAT])


def _refresh(conn: Connection, facts: pd.DataFrame) -> None:
    """A known tree takes its newest look. It keeps its place, unless that was only a guess."""
    known = trees.by_id(conn, facts.index).loc[facts.index]
    trees.update_trees(conn, facts[TRAITS].fillna(known[TRAITS]))
    trees.update_trees(conn, facts.loc[~known.sure, [*LON_LAT, "sure"]])


def _homes(conn: Connection, capture: pd.Series, new: pd.DataFrame, matched: "pd.Series[int]") -> Floats:
    """Each new tree's block: by the outlines, or else the one named, or else that of the trees it came with."""
    known = blocks.all_blocks(conn)
    default = capture.block_id if capture.named or matched.empty else trees.by_id(conn, matched).block_id.mode()[0]
    default = None if pd.isna(default) else int(default)
    # A block with no outline of its own has as good a claim to the headland as any.
    margin_m = 0 if default is not None and known.outline[default] is None else HEADLAND_M
    homes = outline_holding(known.head(0) if new.floating.any() else known, new[LON_LAT].to_numpy(), default, margin_m)
    return (homes.fillna(default or blocks.ensure_block(conn, DEFAULT_BLOCK)) if homes.hasnans else homes).to_numpy(int)


def look_again(conn: Connection, farm: Farm, capture_ids: list[int]) -> None:
    """Record what each scan shows in the places of the known trees that it did not find."""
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
    """After trees came or went: judge their places anew in the scans that cover them, and count round them again."""
    if (placed := changed[changed.lon.notna()]).empty:
        retally(conn, changed.index)
        return
    near = trees_round(conn, placed[LON_LAT].to_numpy(), 3, plan_of(placed.iloc[0]))
    if others := [each for each in captures.that_found(conn, near.index) if each != but]:
        look_again(conn, farm, others)
    if others or but is None:
        retally(conn, {*near.index, *changed.index})


def pin(conn: Connection, capture_id: int, move: Floats) -> list[int]:
    """Put a floating scan on the Earth, with every scan that shares trees with it. Returns the trees that moved."""
    group: list[int] = []
    linked = [capture_id]
    while len(linked) > len(group):
        group, moving = linked, trees.by_id(conn, captures.trees_of(conn, linked))
        linked = sorted({*group, *captures.that_found(conn, moving.index)})
    for other, pose in captures.find_captures(conn, group).pose.dropna().items():
        captures.update_captures(conn, [other], pose=(np.array(pose) @ move).tolist(), floating=False)
    moving = moving[moving.floating]
    lon_lat = apply(move, moving[LON_LAT])
    spin = to_degrees((0, 0)) @ move @ np.linalg.inv(to_degrees(lon_lat[0]))
    moved = _moved(moving[TRAITS].to_numpy(), spin, lon_lat).set_axis(moving.index)
    trees.update_trees(conn, moved.assign(floating=False))
    blocks.locate_block(conn, moving.block_id.iloc[0], *lon_lat.mean(axis=0))
    blocks.mark_changed(conn, set(moving.block_id))
    return list(moving.index)


def drop_unseen(conn: Connection, tree_ids: list[int]) -> None:
    """Trees that no capture finds any more, unless a person has referred to them."""
    unseen = trees.unseen(conn, tree_ids)
    trees.delete_trees(conn, unseen.index[~unseen.kept])
    known = surveys.all_surveys(conn)
    surveys.sum_up(conn, known.index[known.block_id.isin(unseen.block_id)])
