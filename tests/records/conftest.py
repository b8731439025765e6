"""Made-up findings, which go through the real placing and storing without the minutes that a network would take."""

from dataclasses import asdict
from itertools import count

import numpy as np
import pandas as pd
import pytest

from db import captures
from db.connect import writing
from engine.orchard.footprint import CELL
from engine.orchard.likeness import LEANS
from engine.orchard.poses import apply, to_degrees, turn
from scheduler.details import Details
from scheduler.exports import tree_table
from scheduler.scans.counting import Findings, store_scan
from scheduler.scans.moving import replace_findings

EARTH = to_degrees((7.0, 50.0))
FRUIT = 20


class Orchard:
    """Rows along x, 3.5 m apart, with a tree every metre. `trees` is indexed by row and position, from 1."""

    def __init__(self, farm, rows=1, length=20, seed=0, alike=False, trellis=False):
        self.trellis = trellis
        self.farm, self.rng, self.files = farm, np.random.default_rng(seed), count(1000 * seed)
        places = pd.MultiIndex.from_product([range(1, rows + 1), range(1, length + 1)], names=["row", "position"])
        self.noise = 0 if alike else 1
        uneven = self.noise * self.rng.normal(size=(len(places), 8)) * [0.03, 0.03, 0.2, 10, 0.04, 0.04, 0.04, 0.04]
        columns = ["east_m", "north_m", "height_m", "trunk_diameter_mm", *LEANS]
        self.trees = pd.DataFrame(uneven + np.array([0, 0, 3, 60, 0, 0, 0, 0]), places, columns)
        self.trees[["east_m", "north_m"]] += (places.to_frame().to_numpy()[:, ::-1] - 1) * [1, 3.5]
        around_m = self.rng.uniform(-0.3, 0.3, (len(places), FRUIT, 2))
        self.fruit_m = np.dstack([around_m, np.tile(np.linspace(0.8, 3, FRUIT), (len(places), 1))])

    def on_earth(self, xy_m):
        return apply(EARTH, xy_m)

    def findings(
        self, where="row > 0", gone="row < 0", missed="row < 0", fruit=slice(None), frame=None, gps=None, **facts
    ):
        """`frame` moves the file's own coordinates and leaves it no CRS; `gps` is an error in its CRS's pose."""
        places = self.trees.assign(index=range(len(self.trees))).query(where)
        standing = places.drop(places.query(gone).index)
        seen = standing.drop(standing.query(missed).index).reset_index(drop=True)
        seen[list(self.trees)] += (
            self.noise * self.rng.normal(size=(len(seen), 8)) * [0.008, 0.008, 0.06, 3, *[0.012] * 4]
        )
        seen = seen.assign(number=seen.index + 1, up_m=0.0, flags="", seen_m2=9.0, cover=1.0)

        hanging_m = self.fruit_m[standing["index"], fruit] + np.pad(
            standing.to_numpy()[:, None, :2], ((0, 0), (0, 0), (0, 1))
        )
        crop = pd.DataFrame(hanging_m.reshape(-1, 3), columns=["east_m", "north_m", "up_m"])
        nearest = np.linalg.norm(crop.to_numpy()[:, None, :2] - seen[["east_m", "north_m"]].to_numpy(), axis=2).argmin(
            axis=1
        )
        crop = crop.assign(number=crop.index + 1, tree_number=nearest + 1, diameter_mm=70.0, confidence=0.9)
        seen = seen.assign(count=np.bincount(nearest, minlength=len(seen))).assign(**facts)

        patch_m = np.mgrid[-5:5, -5:5].reshape(2, -1).T / 10
        cells = np.zeros(len(places) * len(patch_m), CELL)
        cells["xy_m"], cells["ground"] = (places.to_numpy()[:, None, :2] + patch_m).reshape(-1, 2), True
        cells["tree"] = np.outer(places.index.isin(standing.index), (patch_m == 0).all(axis=1)).ravel() * (2**30 - 1)
        if frame is not None:
            cells["xy_m"] = apply(frame, cells["xy_m"])
            seen[LEANS] = (seen[LEANS].to_numpy().reshape(-1, 2) @ frame[:2, :2]).reshape(-1, 4)
        for table in (seen, crop):
            table[["east_m", "north_m"]] = apply(np.eye(3) if frame is None else frame, table[["east_m", "north_m"]])
            table[["x", "y", "z"]] = table[["east_m", "north_m", "up_m"]]
        east_m, north_m, degrees = gps or (0, 0, 0)
        middle_m = seen[["east_m", "north_m"]].mean().to_numpy()
        pose = turn(np.radians(degrees), middle_m, middle_m + np.array([east_m, north_m])) @ EARTH
        known = {"tree_count": len(seen), "count": len(crop), "model_version": "made-up", "posts": self.posts(seen)}
        return Findings(known | {"earth_pose": pose.tolist() if frame is None else None}, seen, crop), cells

    def posts(self, seen):
        """After every fourth tree, if it has a trellis."""
        return [
            [round(x) + 0.5, 3.5 * round(y / 3.5)]
            for x, y in seen[["east_m", "north_m"]].to_numpy()[::4]
            if self.trellis
        ]

    def scan(self, day="2025-08-20", block="North", start=None, stage=None, **view):
        """Store a scan, and return its id."""
        found, cells = self.findings(**view)
        details = Details(f"scan-{next(self.files)}", block, stage=stage, start=start)
        with writing(self.farm.database) as conn:
            np.savez(self.farm.preview_file(details.name, "made-up"), footprint=cells)
            store_scan(conn, self.farm, asdict(details) | {"sha256": details.name, "day": day}, found)
            return captures.newest(conn)

    def dormant_scan(self, day="2026-01-15", **view):
        return self.scan(day, fruit=slice(0), count=None, flags="dormant", **view)

    def recount(self, capture_id, **view):
        found = self.findings(**view)[0]
        with writing(self.farm.database) as conn:
            replace_findings(conn, self.farm, capture_id, found.facts, found.sightings, found.fruit)

    def table(self, view=None):
        return tree_table(self.farm, view=view).set_index("tree")

    def question(self):
        with self.farm.database.connect() as conn:
            return next(iter(captures.listed(conn).question.dropna()), None)

    def ask(self, query, *arguments):
        with self.farm.database.connect() as conn:
            return query(conn, *arguments)


@pytest.fixture
def plant(farm):
    return lambda **plan: Orchard(plan.pop("farm", farm), **plan)


@pytest.fixture
def orchard(plant):
    return plant()


@pytest.fixture
def give(pomarium, tmp_path):
    """Import some text as a file."""

    def run(text, *options, name="table.csv"):
        (tmp_path / name).write_text(text)
        return pomarium("import", tmp_path / name, *options)

    return run
