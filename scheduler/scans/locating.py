"""Work out where a capture belongs: from its coordinates, from the look of its trees, or from what a person says."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from db import blocks, captures, trees
from engine.arrays import Floats
from engine.orchard import identity
from engine.orchard.identity import SURE, Fit
from engine.orchard.likeness import TRAITS, Judge, Layout
from engine.orchard.poses import apply, shift, to_degrees
from engine.orchard.tally import EAST_NORTH
from scheduler.farm import Farm
from scheduler.orchard.places import LON_LAT, trees_round
from scheduler.scans.verdicts import read_footprint
from scheduler.scans.worlds import UNRELATED, Placement, World, contenders

SAME_DAY_M, OTHER_DAY_M = 2.5, 6.0  # how far GPS may be out; the first is less than any alley
MAP_GRID_M = 10_000  # Coordinates this large are a map's, even if the file does not say which.
SAME_GRID_M = 2000  # Two files of a block that are this near by their coordinates share that map.
STRIP_M = 3.5
RECENT_FRAMES = 12
SOME_LIKENESS = 2.0  # log odds


class Locator:
    def __init__(self, conn: Connection, farm: Farm, capture_id: int) -> None:
        self.conn, self.capture = conn, captures.find_captures(conn, [capture_id]).iloc[0]
        self.block_id = None if pd.isna(self.capture.block_id) else int(self.capture.block_id)
        self.sightings, self.footprint = captures.found_in(conn, capture_id), read_footprint(farm, self.capture)
        posts_m = np.reshape(self.capture.posts or [], (-1, 2))
        self.found = Layout(self.sightings[EAST_NORTH].to_numpy(), self.sightings[TRAITS].to_numpy(), posts_m)
        self.nobody = np.full(len(self.sightings), -1)

    @cached_property
    def worlds(self) -> list[World]:
        return self.worlds_of(self.block_id or 0)

    @cached_property
    def plan(self) -> World | None:
        """The block's trees that have no map position."""
        return self.world(trees.floating_in(self.conn, self.block_id or 0))

    def worlds_of(self, block_id: int) -> list[World]:
        """A block's placed trees: those on the Earth, then those on its own plan."""
        placed = trees.of_block(self.conn, block_id).dropna(subset="lon")
        return [world for _, own in placed.groupby("floating") if (world := self.world(own))]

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

    def world_at(self, pose: Floats, floating: bool) -> World | None:
        """The trees round a place. A block that was named gives way only to an outline, or to trees known by sight."""
        near = trees_round(
            self.conn, apply(pose, self.found.xy_m), 3 * OTHER_DAY_M, self.block_id if floating else None
        )
        if self.capture.named:
            trusted = [self.block_id, *blocks.all_blocks(self.conn).outline.dropna().index]
            for _, own in near[~near.block_id.isin(trusted)].groupby("block_id"):
                fits = other.fits_near(pose, OTHER_DAY_M, by_gps=False) if (other := self.world(own)) else []
                near = near if any(fit.score > SURE for fit, _ in fits) else near.drop(own.index)
        return self.world(near)

    def at(self, pose: Floats, floating: bool) -> Placement:
        """Where it is known to belong. Only the last few centimetres are fitted."""
        if world := self.world_at(pose, floating):
            guess = world.in_metres(pose)
            anchor = int(world.judge.known.rows.finder.query(apply(guess, self.found.xy_m))[0].argmin())
            return contenders(world.named([identity.grow(world.judge, guess, anchor)]))[0]
        return Placement(pose, floating, self.nobody)

    def near(self, pose: Floats, floating: bool = False) -> list[Placement]:
        """The places that it could have, if GPS or a person's taps put it here. With only one, it is sure."""
        apart = Fit(pose, self.nobody, 1.5)
        fits = []
        if world := self.world_at(pose, floating):
            apart_m = self.found.rows.finder.query(apply(np.linalg.inv(pose), world.trees[LON_LAT]))[0]
            revisit = (self._scans_of(world.trees[apart_m < OTHER_DAY_M]).day != self.capture.day).any()
            fits = world.fits_near(pose, OTHER_DAY_M if revisit else SAME_DAY_M, by_gps=True)
            apart = replace(identity.fit_apart(world.judge, world.in_metres(pose)), pose=pose)
        unmatched = all(fit.score < apart.score + SURE for fit, _ in fits)
        if unmatched and not floating and self.capture.pose is None and self.plan:
            fits += self.plan.fits_anywhere()
        if apart.score < -2 and fits and apart.score > (best := max(fit.score for fit, _ in fits)):
            apart = replace(apart, score=best)  # It lies on known trees and fits none: a person must look.
        return contenders([*fits, (apart, floating)])

    def anywhere(self) -> list[Placement]:
        """The same for a scan with no CRS. None at all means that it shows no known tree, and may be anywhere."""
        if not self.worlds:
            return [self.aside()]
        earlier = pd.concat([self._scans_of(world.trees) for world in self.worlds]).sort_index(ascending=False)
        if (scan := self._on_same_grid(earlier)) is not None:
            return self.near(np.array(scan.pose if scan.floating else scan.earth_pose or scan.pose), scan.floating)
        fits = [fit for world in self.worlds for fit in world.fits_anywhere()]
        for _, scan in earlier.head(RECENT_FRAMES).iterrows():
            if world := self.world_at(np.array(scan.pose), scan.floating):
                fits += world.fits_near(np.array(scan.pose), SAME_DAY_M, by_gps=False)
        same_visit = earlier.floating.all() and (earlier.day == self.capture.day).all()
        if same_visit:  # A phone starts every scan at zero, so overlap with no likeness is no reason to ask.
            fits = [(fit, floating) for fit, floating in fits if fit.score > SOME_LIKENESS]
        options = contenders([*fits, (Fit(self.aside().pose, self.nobody, UNRELATED), True)])
        if len(options) == 1 and not options[0].floating:  # It may run on into the next block.
            return [self.at(options[0].pose, floating=False)]
        return options if same_visit or any(option.matched for option in options) else []

    def aside(self) -> Placement:
        """As new trees on the block's own plan: where its coordinates say, or else beyond the last row."""
        if self.plan is None:
            return Placement(shift(-self.found.xy_m.mean(axis=0)) @ to_degrees((0, 0)), True, self.nobody)
        known, found = self.plan.judge.known.rows, self.found.rows
        for pose in self._scans_of(self.plan.trees).pose.head(1):
            moved_m = apply(self.plan.in_metres(np.array(pose)), found.xy_m)
            if not known.crowd(moved_m).any() and known.finder.query(moved_m)[0].min() < 100:
                return Placement(np.array(pose), True, self.nobody)
        onto = np.eye(3)
        onto[:2, :2] = found.axes @ known.axes.T
        corner_m = np.array([known.plan_m[:, 0].min(), known.plan_m[:, 1].max() + STRIP_M]) - found.plan_m.min(axis=0)
        return Placement(onto @ shift(corner_m @ known.axes.T) @ self.plan.to_degrees, True, self.nobody)

    def _on_same_grid(self, scans: pd.DataFrame) -> pd.Series | None:
        """The nearest of some scans whose coordinates are the same map's as this one's."""
        middle_m = self.found.xy_m.mean(axis=0)
        if np.abs(middle_m).max() < MAP_GRID_M or scans.empty:
            return None
        middles_m = captures.middles_m(self.conn, scans.index)
        apart_m = np.linalg.norm(middles_m.to_numpy() - middle_m, axis=1)
        return scans.loc[[middles_m.index[apart_m.argmin()]]].iloc[0] if apart_m.min() < SAME_GRID_M else None

    def _scans_of(self, known: pd.DataFrame) -> pd.DataFrame:
        return captures.find_captures(self.conn, captures.that_found(self.conn, known.index)).dropna(subset="pose")
