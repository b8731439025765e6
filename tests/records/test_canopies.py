import io
import json
from dataclasses import asdict
from datetime import date

import numpy as np
import pandas as pd
import pytest

from db.connect import writing
from engine.names import Export
from scheduler.details import Details
from scheduler.exporting.registry import export
from scheduler.exporting.scope import Scope
from scheduler.orchard.canopies import removed_by
from scheduler.scans.counting import store_scan
from tests.pages.test_crop_pages import opened

PERSON = {"kind": "person", "x": 4.2, "y": 1.5, "east_m": 4.2, "north_m": 1.5, "height_m": 1.8, "width_m": 0.5}


def drive(orchard, day, volume_m3=2.0, spots=()):
    """Store a sparse map."""
    sizes = {"width_m": 1.0, "canopy_volume_m3": volume_m3, "leaf_wall_area_m2": 5.0, "cover": None, "seen_m2": None}
    found, cells = orchard.findings(fruit=slice(0), count=None, flags="sparse_map", **sizes)
    found.facts.update(count=None, spots=list(spots))
    details = Details(f"map-{next(orchard.files)}", "North")
    with writing(orchard.farm.database) as conn:
        np.savez(orchard.farm.preview_file(details.name, "made-up"), footprint=cells)
        store_scan(conn, orchard.farm, asdict(details) | {"sha256": details.name, "day": day}, found)


def exported(farm, what):
    return pd.read_csv(io.BytesIO(export(what, Scope(farm), ".csv")))


@pytest.mark.parametrize("day", ["2025-08-20", "2026-05-01"])
def test_a_map_adds_its_canopies_to_the_same_trees_and_never_wipes_their_counts(orchard, day):
    orchard.scan("2025-08-20", where="position < 9", missed="position == 4")
    drive(orchard, "2025-08-01")
    counts = orchard.table().fruit_count

    drive(orchard, day, volume_m3=3.0)

    table = orchard.table()
    assert counts.sum() == 8 * 20
    assert table.fruit_count.equals(counts)
    assert table.canopy_volume_m3.tolist() == [3.0] * 20


def test_volumes_before_and_after_a_pruning_give_the_share_removed(orchard, farm, give):
    for day, volume_m3 in (("2025-03-01", 9.0), ("2025-06-28", 4.0), ("2025-07-01", 3.0), ("2025-07-30", 3.5)):
        drive(orchard, day, volume_m3)

    give("block,date,crew\nNorth,2025-07-01,A\n")

    assert exported(farm, Export.CANOPY).removed_share.tolist() == [0.25] * 20
    assert orchard.ask(removed_by, 1, None, date(2025, 7, 1)) == 0.25
    assert np.isnan(orchard.ask(removed_by, 1, None, date(2025, 3, 2)))
    assert ("Canopy removed", "25%") in [(each.label, each.value) for each in opened(farm, "canopy").metric]


def test_spray_zones_dose_by_canopy_volume(orchard, farm):
    drive(orchard, "2025-07-01", np.repeat([1.0, 3.0], 10))

    zones = pd.DataFrame(
        x["properties"] for x in json.loads(export(Export.SPRAY_ZONES, Scope(farm), ".geojson"))["features"]
    )

    assert zones.trees.sum() == 20
    assert zones.rate_pct.iloc[[0, -1]].tolist() == [50, 150]
    assert export(Export.SPRAY_ZONES, Scope(farm), ".zip")


def test_an_obstacle_is_listed_beside_its_tree_until_a_later_map_shows_it_gone(orchard, farm):
    drive(orchard, "2025-07-01", spots=[PERSON])

    assert exported(farm, Export.OBSTACLES)[["kind", "beside_tree"]].values.tolist() == [["person", "R1-T5"]]
    assert ("Obstacles", "1") in [(each.label, each.value) for each in opened(farm, "canopy").metric]
    drive(orchard, "2025-07-02")
    assert exported(farm, Export.OBSTACLES).empty
