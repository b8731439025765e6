"""Work out where a capture belongs: from its coordinates, from the look of its trees, or from what a person says."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from db import blocks, captures, trees
from db.models.captures import Source
from engine.arrays import Floats, Ints
from engine.orchard import identity
from engine.orchard.footprint import CELL, Footprint
from engine.orchard.identity import Fit
from engine.orchard.likeness import TRAITS, Judge, Layout
from engine.orchard.poses import apply, shift, to_degrees
from engine.orchard.tally import EAST_NORTH
from scheduler.farm import Farm
from scheduler.orchard.places import LON_LAT, trees_round

SAME_DAY_M, OTHER_DAY_M = 2.5, 6.0  # how far GPS may be out; the first is less than any alley
MAP_GRID_M = 10_000  # Coordinates this large are a map's, even if the file does not say which.
STRIP_M = 3.5
RECENT_FRAMES = 12
UNRELATED = 3.0  # log odds that a scan with no CRS, whose coordinates happen to overlap, shows other trees


@dataclass(frozen=True, eq=False)
class Placement:
    pose: Floats  # from the capture's east_m and north_m to degrees
    floating: bool
    tree_ids: Ints  # the known tree that each found one is; -1 for a new one


@dataclass(frozen=True, eq=False)
class World:
    """Known trees that share a frame: the Earth's, or a block's own plan."""

    floating: bool
    trees: pd.DataFrame
    to_degrees: Floats
    judge: Judge

    def in_metres(self, pose: Floats) -> Floats:
        return pose @ np.linalg.inv(self.to_degrees)

    def named(self, fits: list[Fit]) -> list[tuple[Fit, bool]]:
        """With tree ids for rows and degrees for metres, so that fits in different worlds can be compared."""
        ids = np.append(self.trees.index, -1)
        return [(Fit(fit.pose @ self.to_degrees, ids[fit.same], fit.score), self.floating) for fit in fits]


def read_footprint(farm: Farm, capture: pd.Series) -> Footprint:
    if capture.source == Source.TABLE:
        return Footprint(np.zeros(0, CELL))
    with np.load(farm.preview_file(capture.sha256, capture.model_version)) as file:
        return Footprint(file["footprint"])


class Locator:
    def __init__(self, conn: Connection, farm: Farm, capture_id: int) -> None:
        self.conn, self.capture = conn, captures.find_captures(conn, [capture_id]).iloc[0]
        self.sightings, self.footprint = captures.found_in(conn, capture_id), read_footprint(farm, self.capture)
        posts_m = np.reshape(self.capture.posts or [], (-1, 2))
        self.found = Layout(self.sightings[EAST_NORTH].to_numpy(), self.sightings[TRAITS].to_numpy(), posts_m)
        self.nobody = np.full(len(self.sightings), -1)

    @cached_property
    def block(self) -> pd.DataFrame:
        """The trees of the block that was named."""
        return trees.of_block(self.conn, 0 if pd.isna(self.capture.block_id) else self.capture.block_id)

    def world(self, known: pd.DataFrame) -> World | None:
        if known.empty:
            return None
        floating, degrees = bool(known.floating.iloc[0]), to_degrees(known[LON_LAT].median())
        to_metres, scans = np.linalg.inv(degrees), self._scans_of(known)
        posts_m = [apply(np.array(scan.pose) @ to_metres, scan.posts) for scan in scans.itertuples() if scan.posts]
        layout = Layout(
            apply(to_metres, known[LON_LAT]), known[TRAITS].to_numpy(), np.vstack([np.zeros((0, 2)), *posts_m])
        )
        judge = Judge(self.found, layout, lambda xy_m: self.footprint.verdicts(xy_m, self.found.rows)[0])
        return World(floating, known, degrees, judge)

    def block_world(self, floating: bool) -> World | None:
        return self.world(self.block[self.block.lon.notna() & (self.block.floating == floating)])

    def world_at(self, pose: Floats, floating: bool) -> World | None:
        """The trees round a place. Another block's count only if it has an outline, or if no block was named."""
        block_id = None if pd.isna(self.capture.block_id) else int(self.capture.block_id)
        near = trees_round(self.conn, apply(pose, self.found.xy_m), 3 * OTHER_DAY_M, block_id if floating else None)
        outlined = blocks.all_blocks(self.conn).outline.dropna().index
        return self.world(
            near if block_id is None or not self.capture.named else near[near.block_id.isin([block_id, *outlined])]
        )

    def at(self, pose: Floats, floating: bool) -> Placement:
        """Where it is known to belong. Only the last few centimetres are fitted."""
        if world := self.world_at(pose, floating):
            guess = world.in_metres(pose)
            anchor = int(world.judge.known.rows.finder.query(apply(guess, self.found.xy_m))[0].argmin())
            fit = world.named([identity.grow(world.judge, guess, anchor)])[0][0]
            return Placement(fit.pose, floating, fit.same)
        return Placement(pose, floating, self.nobody)

    def near(self, pose: Floats, floating: bool = False) -> list[Placement]:
        """The places that it could have, if GPS or a person's taps put it here. With only one, it is sure."""
        apart = Fit(pose, self.nobody, 1.5)
        fits = []
        if world := self.world_at(pose, floating):
            guess, revisit = world.in_metres(pose), (self._scans_of(world.trees).day != self.capture.day).any()
            fits = world.named(
                identity.fit_near(world.judge, guess, OTHER_DAY_M if revisit else SAME_DAY_M, by_gps=True)
            )
            apart = replace(identity.fit_apart(world.judge, guess), pose=pose)
        if not floating and self.capture.pose is None and (plan := self.block_world(floating=True)):
            fits += plan.named(identity.fit_anywhere(plan.judge))
        if apart.score < -2 and fits and apart.score > (best := max(fit.score for fit, _ in fits)):
            apart = replace(apart, score=best)  # It lies on known trees and fits none: a person must look.
        return _contenders([*fits, (apart, floating)])

    def anywhere(self) -> list[Placement]:
        """The same for a scan with no CRS. None at all means that it shows no known tree, and may be anywhere."""
        if not (worlds := [world for floating in (False, True) if (world := self.block_world(floating))]):
            return [self.aside()]
        fits, middle_m = [], self.found.xy_m.mean(axis=0)
        earlier = pd.concat([self._scans_of(world.trees) for world in worlds]).sort_index(ascending=False)
        for scan in earlier.head(RECENT_FRAMES).itertuples():
            pose = np.array(scan.pose)
            if world := self.world_at(pose, scan.floating):
                if np.abs(middle_m).max() > MAP_GRID_M:
                    return self.near(np.array(scan.earth_pose or pose), scan.floating)
                fits += world.named(identity.fit_near(world.judge, world.in_metres(pose), SAME_DAY_M, by_gps=False))
        for world in worlds:
            fits += world.named(identity.fit_anywhere(world.judge))
        options = _contenders([*fits, (Fit(self.aside().pose, self.nobody, UNRELATED), True)])
        same_visit = earlier.floating.all() and (earlier.day == self.capture.day).all()
        return options if same_visit or any((option.tree_ids >= 0).any() for option in options) else []

    def aside(self) -> Placement:
        """As new trees on the block's own plan: where its coordinates say, or else beyond the last row."""
        plan, middle_m = self.block_world(floating=True), self.found.xy_m.mean(axis=0)
        if plan is None:
            return Placement(shift(-middle_m) @ to_degrees((0, 0)), True, self.nobody)
        known, found = plan.judge.known.rows, self.found.rows
        for pose in self._scans_of(plan.trees).pose.head(1):
            moved_m = apply(plan.in_metres(np.array(pose)), found.xy_m)
            if not known.crowd(moved_m).any() and known.finder.query(moved_m)[0].min() < 100:
                return Placement(np.array(pose), True, self.nobody)
        onto = np.eye(3)
        onto[:2, :2] = found.axes @ known.axes.T
        corner_m = np.array([known.plan_m[:, 0].min(), known.plan_m[:, 1].max() + STRIP_M]) - found.plan_m.min(axis=0)
        return Placement(onto @ shift(corner_m @ known.axes.T) @ plan.to_degrees, True, self.nobody)

    def _scans_of(self, known: pd.DataFrame) -> pd.DataFrame:
        return captures.find_captures(self.conn, captures.that_found(self.conn, known.index)).dropna(subset="pose")


def _contenders(fits: list[tuple[Fit, bool]]) -> list[Placement]:
    floating: dict[Any, bool] = dict(fits)
    return [Placement(fit.pose, floating[fit], fit.same) for fit in identity.contenders(list(floating))]
