import io

import pandas as pd
import pytest

from scheduler.details import Details
from scheduler.exporting.scope import Scope
from scheduler.importing import take_in
from tests.records.conftest import orchard, plant  # noqa: F401

SEEN, BY_HAND = [40, 60, 80, 100, 120], [55, 70, 105, 120, 150]


class Grower:
    """Brings tables to one block, whose worked example is 200 trees in five rows, and 16,000 fruit seen."""

    def __init__(self, farm, block="North"):
        self.farm, self.block = farm, block

    def give(self, **columns):
        table = pd.DataFrame(
            {"block": [self.block] * max(len(each) if isinstance(each, list) else 1 for each in columns.values())}
            | columns
        )
        return take_in(self.farm, io.BytesIO(table.to_csv(index=False).encode()), Details("table.csv")).message

    def survey(self, day="2025-08-20", rows=(1, 2, 3, 4, 5), **more):
        trees = [f"{row}-{position}" for row in rows for position in range(1, 41)]
        return self.give(tree=trees, date=day, fruit_count=SEEN * 8 * len(rows), **more)

    def count(self, day="2025-08-22", counts=BY_HAND):
        return self.give(tree=[f"1-{n + 6}" for n in range(len(counts))], date=day, hand_count=counts)

    def season(self, **facts):
        return self.give(year=2025, **facts)

    def crop(self, **scope):
        return Scope(self.farm, (self.block,), **scope).crops()[0]


@pytest.fixture
def grower(farm):
    return Grower(farm)


@pytest.fixture
def calibrated(grower):
    grower.survey(fruit_size=75, trunk_diameter_mm=50)
    grower.count()
    return grower
