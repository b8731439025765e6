"""A dormant row and its pruned twin are counted and planned once, and each test gets a copy of those records."""

import shutil
from dataclasses import replace
from datetime import date
from types import SimpleNamespace

import pytest

from db import audits, surveys
from engine.simulate.pruned import simulate_pruned
from engine.simulate.row import RowPlan
from engine.simulate.truth import Visit, simulate
from scheduler.demo.records import give
from scheduler.demo.winter import true_limbs
from scheduler.details import Details
from scheduler.farm import Farm
from scheduler.importing import take_in
from scheduler.orchard.visits import revise_survey
from scheduler.plans.listing import cuts_of, planned_trees
from scheduler.plans.marking import open_plan
from scheduler.plans.rules import save_rules
from scheduler.worker import plan_now, see_through

BLOCK, BEFORE, AFTER = 1, date(2026, 1, 10), date(2026, 1, 25)
PLACE = {"heading_deg": 20, "origin_m": (358_100.0, 5_610_900.0, 180.0), "epsg": 32632}
VISIT = Visit(RowPlan(trees=3, dormant=True), seed=900_002, spacing_m=0.006, **PLACE)


class Manager:
    """Of a farm whose one block is North."""

    def __init__(self, farm):
        self.farm = farm

    def ask(self, query, *arguments):
        with self.farm.database.connect() as conn:
            return query(conn, *arguments)

    def scan(self, path, day):
        with path.open("rb") as file:
            see_through(
                self.farm, take_in(self.farm, file, Details(path.name, "North", day)).job_id, lambda share: None
            )

    def plans(self, day=None):
        plan_now(self.farm)
        return self.ask(planned_trees, BLOCK, day)

    def first(self, day=None):
        trees = self.plans(day)
        return open_plan(self.farm, trees.index[0], trees.skeleton.iloc[0])

    def audits(self):
        plan_now(self.farm)
        return self.ask(audits.listed, [BLOCK]).sort_values("position")

    def prune(self, *rows):
        give(self.farm, "prunings.csv", "\n".join(["block,tree,date,crew,removed_share", *rows]))

    def revise(self, of, **change):
        revise_survey(self.farm, self.ask(surveys.all_surveys).query("day == @of").index[0], **change)


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """The twin lacks the planned limbs of the first two trees. The third was left alone."""
    folder, bare = tmp_path_factory.mktemp("plans"), simulate(VISIT)
    manager = Manager(farm := Farm(folder / "both"))
    give(farm, "blocks.csv", "block,system\nNorth,tall-spindle")
    save_rules(farm, BLOCK, {"in_alley": None})
    bare.save(folder / "before.laz")
    manager.scan(folder / "before.laz", BEFORE)
    planned = manager.plans().head(2)
    cut = true_limbs(farm, bare, planned, manager.ask(cuts_of, planned))
    shifted = replace(VISIT, seed=7, heading_deg=22, origin_m=(358_100.3, 5_610_899.8, 180.0))
    simulate_pruned(VISIT, cut, shifted).save(folder / "after.laz")
    farm.database.dispose()
    shutil.copytree(farm.folder, folder / "one")
    manager.scan(folder / "after.laz", AFTER)
    manager.plans()
    farm.database.dispose()
    return SimpleNamespace(before=folder / "before.laz", after=folder / "after.laz", folder=folder)


@pytest.fixture
def planned(made, farm, copy_in):
    copy_in(made.folder / "one")
    return Manager(farm)


@pytest.fixture
def rescanned(made, farm, copy_in):
    copy_in(made.folder / "both")
    return Manager(farm)
