"""Faults that users of similar tools have met, followed from the file to what is stored or said."""

import json

import laspy
import numpy as np
import pytest
from sqlalchemy import text

from db import readings, sensors
from engine.orchard.segment import segment_scan
from engine.scan.cloud import Scan
from engine.scoring.cleaning import POSSIBLE
from scheduler.sensors.live import receive
from tests.sensors.conftest import give as give
from tests.sensors.conftest import stored as stored
from tests.tables.test_loggers import TOA5
from tests.tables.test_uplinks import things


@pytest.mark.both
def test_a_campbell_rows_other_values_are_stored_beside_its_nan(give, stored):
    imported = give(TOA5, "--timezone", "UTC", name="station.dat")

    assert "left out: 5." in imported.said
    assert [row for row in stored() if row[1] in POSSIBLE] == [
        ("4512", "air_temperature", "06-21 12:00", 20),
        ("4512 1", "par", "06-21 12:00", 100),
        ("4512 2", "par", "06-21 12:00", 200),
    ]


def test_a_header_with_no_rows_is_imported_as_no_readings(give):
    imported = give(TOA5[: TOA5.index('"2025')], "--timezone", "UTC", name="station.dat")

    assert (imported.code, "no readings" in imported.said) == (0, True)


def test_an_uplink_with_no_decoded_payload_is_kept_as_it_came(farm):
    receive(farm, things(None), "webhook")

    with farm.database.connect() as conn:
        assert conn.scalars(text("SELECT raw FROM uplinks")).all() == [things(None)]
        assert sensors.channels(conn).empty


def test_frost_that_was_read_as_unsigned_is_in_no_mean_on_a_chart(farm, give):
    give("time,sensor,air_temperature\n2025-04-01T03:00Z,a,1\n2025-04-01T03:10Z,a,6552.6\n2025-04-01T03:20Z,a,2\n")

    with farm.database.connect() as conn:
        (channel,) = sensors.channels(conn).itertuples()
        span_s = channel.first_s, channel.first_s + 3600
        steps = readings.in_steps(conn, [channel.Index], *span_s, 3600, POSSIBLE["air_temperature"])

    assert steps[["low", "mean", "high"]].to_numpy().tolist() == [[1, 1.5, 2]]


def test_frost_that_was_read_as_unsigned_is_flagged_and_in_no_mean_of_inspect(pomarium, tmp_path):
    rows = ("0:00Z,a,1,6553", "1:00Z,a,6552.6,6552", "0:00Z,b,4,6551", "1:00Z,b,4,", "0:00Z,c,-50,")
    text = "time,sensor,air_temperature,soil_temperature\n" + "".join(f"2025-04-01T0{row}\n" for row in rows)
    (path := tmp_path / "frost.csv").write_text(text)

    found = json.loads(pomarium("inspect", path, "--json").out)

    assert [(each["count"], each["impossible"], each["mean"]) for each in found["channels"]] == [
        (5, 2, 3),
        (3, 3, None),
    ]
    assert 'kept out of every average: 5, under "air_temperature", "soil_temperature".' in found["notes"][-1]


def test_an_organised_pcds_empty_cells_are_dropped_and_counted(pomarium, tmp_path):
    header = "VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH 3\nHEIGHT 2\n"
    cells = "0 0 0\nnan nan nan\n1 0 0\n0 1 0\nnan nan nan\n1 1 2\n"
    (path := tmp_path / "frame.pcd").write_text(f"{header}VIEWPOINT 0 0 0 1 0 0 0\nPOINTS 6\nDATA ascii\n{cells}")

    counted = pomarium("segment", path, "--out", tmp_path, "--units", "m", "--up", "z")

    assert "2 points" in counted.err
    assert laspy.read(tmp_path / "labelled.laz").xyz.tolist() == [[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 2]]


def test_two_clumps_far_from_the_origin_and_from_each_other_are_labelled_throughout(model):
    clump_m = np.random.default_rng(0).uniform(0, (0.3, 0.3, 0.02), (4000, 3))
    xyz_m = np.vstack([clump_m + place_m for place_m in ((-900, -700, -50), (-500, -100, -50))])

    found = segment_scan(Scan(xyz_m.astype(np.float32), None), model)

    assert (len(found.labels.part), len(found.trees)) == (8000, 0)
