"""The worked cases' readings, taken in as files."""

import io

import pandas as pd
import pytest

from db import prunings
from scheduler.details import Details
from scheduler.farm import Farm
from scheduler.importing import take_in
from scheduler.scores.listing import pruning_list, score_tables
from scheduler.worker import rescore_now
from tests.scoring.conftest import Orchard

TREE = Orchard()
CLOUDS = {"tau": (TREE.uneven, TREE.uneven), "sky": (1000, 400)}
BLOCK = f"block,lat,lon,timezone,system\nNorth,47,{TREE.longitude},America/Los_Angeles,central-leader\n"


def hung_in(tree, **change):
    """A case's readings, with the sensors named after the tree that they hang in. The station is the block's."""
    rows = TREE.readings(**change)
    own = rows.role != "reference"
    return rows.assign(sensor=rows.sensor.mask(own, f"{tree or 'block'} " + rows.sensor), tree=own.map({True: tree}))


def sensors_csv(readings):
    return readings[["sensor", "tree", "role"]].drop_duplicates().assign(block="North").to_csv(index=False)


def readings_csv(readings):
    rows = readings.assign(time=pd.to_datetime(readings.time_s, unit="s", utc=True)).reset_index(drop=True)
    return rows[["time", "sensor"]].join(rows.pivot(columns="quantity", values="value")).to_csv(index=False)


class Grower:
    def __init__(self, farm: Farm):
        self.farm = farm

    def give(self, *texts):
        return [take_in(self.farm, io.BytesIO(text.encode()), Details("given.csv")).message for text in texts][-1]

    def hang(self, *readings):
        together = pd.concat(readings)
        self.give(BLOCK, sensors_csv(together), readings_csv(together))

    def prune(self, *rows):
        return self.give("\n".join(["block,tree,date", *(f"North,{row}" for row in rows)]))

    def rescore(self, day=11):
        """At the start of a day, counted from the worked cases' pruning."""
        return rescore_now(self.farm, now_s=TREE.start_s(day))

    def scores(self):
        return pd.concat(score_tables(self.farm), ignore_index=True)

    def listed(self):
        with self.farm.database.connect() as conn:
            return pruning_list(conn)

    def standings(self):
        """In the order of recording."""
        with self.farm.database.connect() as conn:
            return prunings.in_full(conn, self.listed().index).sort_index()


@pytest.fixture
def grower(farm):
    return Grower(farm)


@pytest.fixture
def pruned(grower):
    """The base case, scored on day 10."""
    grower.hang(hung_in("T1"))
    grower.prune("T1,2025-07-10")
    grower.rescore()
    return grower
