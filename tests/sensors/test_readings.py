import hashlib
import json
from dataclasses import replace
from io import BytesIO

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import text

from db import sensors, sources
from db.connect import writing
from scheduler.details import Details
from scheduler.importing import take_in
from scheduler.leftovers import undo_source
from scheduler.sensors import editing, live, readings
from scheduler.sensors.health import sensor_states

AIR = "air_temperature"
BLOCKS = "block,timezone\nNorth,Europe/Rome\nSouth,America/Chicago\n"


def hours(*numbers, zone="Z", sensor="a"):
    return "time,sensor,par\n" + "".join(f"2025-06-21T{hour:02}:00{zone},{sensor},{hour}\n" for hour in numbers)


def campbell(day, *numbers):
    head = '"TOA5","North","CR1000X","4512"\n"TIMESTAMP","AirTC_Avg"\n"TS","Deg C"\n"","Avg"\n'
    return head + "".join(f'"2025-{day} {hour:02}:00:00",{at}\n' for at, hour in enumerate(numbers))


def arrivals(farm):
    with writing(farm.database) as conn:
        spans = conn.execute(text("DELETE FROM arrivals RETURNING first_s, last_s")).all()
    return [(first // 3600 % 24, last // 3600 % 24) for first, last in spans]


def test_an_overlapping_download_adds_and_announces_only_what_is_new(give, farm, stored):
    give(hours(1, 2, 3))
    assert arrivals(farm) == [(1, 3)]

    assert "Stored 2 new readings; 2 more were there already" in give(hours(2, 3, 4, 5)).said
    assert arrivals(farm) == [(4, 5)]
    assert "Stored 0 new readings" in give(hours(3, 4)).said
    assert "Nothing changed" in give(hours(3, 4), name="renamed.csv").said
    assert arrivals(farm) == []
    assert [value for *_, value in stored()] == [1, 2, 3, 4, 5]
    assert farm.given_file(hashlib.sha256(hours(3, 4).encode()).hexdigest()).read_text() == hours(3, 4)


@pytest.mark.parametrize(
    ("table", "options", "zone", "utc"),
    [
        (BLOCKS, ["--block", "south"], "America/Chicago", "17:00"),
        ("sensor,block,role\nA,North,canopy\n", [], "Europe/Rome", "10:00"),
        ("block,timezone\nSouth,Europe/Rome\n", [], "Europe/Rome", "10:00"),
        (BLOCKS, ["--block", "South", "--timezone", "-06:00"], "-06:00", "18:00"),
    ],
)
def test_a_file_with_no_zone_takes_its_blocks(give, stored, table, options, zone, utc):
    give(BLOCKS)
    give(table)

    assert f"read as {zone}" in give(hours(12, zone=""), *options).said
    assert "Nothing changed" in give(hours(12, zone="")).said
    assert [row[2] for row in stored()] == [f"06-21 {utc}"]


@pytest.mark.parametrize(
    ("day", "clock", "options", "utc", "in_july"),
    [
        ("06-21", [12], [], [18], 18),
        ("06-21", [12], ["--timezone", "America/Chicago"], [17], 17),
        ("03-09", [0, 1, 2, 3], [], [6, 7, 8, 9], 18),
        ("03-09", [0, 1, 3, 4], [], [6, 7, 8, 9], 17),
        ("03-09", [0, 1, 6, 7], [], [6, 7, 12, 13], 18),  # a gap, which shows nothing
        ("11-02", [0, 1, 2, 3], [], [6, 7, 8, 9], 18),
        ("11-02", [0, 1, 1, 2], [], [5, 6, 7, 8], 17),
    ],
)
def test_a_campbell_logger_keeps_standard_time_unless_told_or_seen_not_to(
    give, stored, day, clock, options, utc, in_july
):
    give("block,timezone\nSouth,America/Chicago\n")
    give(campbell(day, *clock), *options)
    assert [row[2] for row in stored()] == [f"{day} {hour:02}:00" for hour in utc]
    assert "Nothing changed" in give(campbell(day, *clock)).said
    assert "Nothing changed" in give(campbell(day, *clock), "--block", "South").said

    assert ("keep standard time" in give(campbell("07-21", 12)).said) == (in_july == 18)
    assert f"07-21 {in_july}:00" in [row[2] for row in stored()]


def test_a_zone_is_never_guessed_between_blocks(give, stored):
    give(BLOCKS)
    refused = give(hours(12, zone=""))

    assert (refused.code, stored()) == (1, [])
    assert "--timezone" in refused.said


def test_a_loggers_next_download_keeps_its_offset_and_columns(give, stored):
    give("block,timezone\nSouth,America/Chicago\n")
    give("time,Temp\n2025-06-21 12:00,5\n", "--timezone", "-06:00", "--column", "soil_temperature=temp")
    give("time,Temp\n2025-06-21 13:00,6\n")
    give("time,Temp\n2025-06-21 14:00,7\n")

    assert stored() == [("table", "soil_temperature", f"06-21 {18 + n}:00", 5 + n) for n in range(3)]


def test_reading_a_file_anew_replaces_what_it_gave(give, farm, stored):
    give("time,Temp,Lux\n2025-06-21 12:00,50,54\n", "--timezone", "UTC")
    choices = Details("", timezone="UTC+02:00", quantities={"Temp": "air_temperature °F", "Lux": "ignore"})

    assert "replaces its earlier import" in editing.read_anew(farm, 1, choices)
    assert stored() == [("table", AIR, "06-21 10:00", 10)]


@settings(max_examples=6)
@given(st.lists(st.frozensets(st.integers(0, 5), min_size=1), min_size=1, max_size=3, unique=True), st.data())
def test_undoing_any_files_leaves_what_the_others_gave(new_farm, files, data):
    farm = new_farm()
    for own in files:
        take_in(farm, BytesIO(hours(*own).encode()), Details("a.csv"))
    undone = data.draw(st.lists(st.sampled_from(range(len(files))), unique=True))
    for at in undone:
        undo_source(farm, at + 1)

    kept = [own for at, own in enumerate(files) if at not in undone]
    with farm.database.connect() as conn:
        assert sorted(conn.scalars(text("SELECT value FROM readings"))) == sorted(set().union(*kept))
        assert conn.scalar(text("SELECT readings FROM channels")) == len(set().union(*kept))
    assert len(list((farm.folder / "files").iterdir())) == len(kept)


def test_undoing_saved_uplinks_keeps_those_that_also_came_live(give, farm, stored, uplink):
    give(b"\n".join([uplink(0), uplink(1)]).decode(), name="saved.json")
    live.receive(farm, uplink(1), "webhook")
    arrivals(farm)

    assert undo_source(farm, 1) == 1
    assert stored() == [("d", AIR, "06-21 12:01", 20.5)]
    assert arrivals(farm) == [(12, 12)]


def test_an_import_that_is_cut_off_leaves_nothing(farm, stored, monkeypatch):
    def interrupt(seconds):
        if seconds:
            monkeypatch.setattr(readings, "TURN_S", 60)  # for the taking back
            raise KeyboardInterrupt

    monkeypatch.setattr(readings, "TURN_S", 0)
    monkeypatch.setattr(readings, "BATCH", 2)
    monkeypatch.setattr(readings.time, "sleep", interrupt)
    with pytest.raises(KeyboardInterrupt):
        take_in(farm, BytesIO(hours(1, 2, 3).encode()), Details("a.csv"))

    assert stored() == []


@pytest.mark.parametrize(("turn_s", "pauses"), [(0, 2), (60, 0)])
def test_batches_share_a_transaction_until_their_turn_is_over(farm, stored, monkeypatch, turn_s, pauses):
    slept = []
    monkeypatch.setattr(readings, "BATCH", 2)
    monkeypatch.setattr(readings, "TURN_S", turn_s)
    monkeypatch.setattr(readings.time, "sleep", slept.append)
    take_in(farm, BytesIO(hours(1, 2, 3, 4, 5).encode()), Details("a.csv"))

    assert (slept.count(readings.PAUSE_S), [value for *_, value in stored()]) == (pauses, [1, 2, 3, 4, 5])


def test_renamed_and_joined_sensors_answer_to_their_old_names(give, farm, stored):
    give(hours(1, 2))
    give(hours(2, 3, sensor="b"))
    give("sensor,block,role\nb,North,canopy\n")
    editing.rename_sensor(farm, 1, "Top")
    editing.join_sensors(farm, 2, 1)
    give(hours(4, sensor="A"))
    give(hours(5, sensor="b"))
    undo_source(farm, 2)

    assert [(sensor, value) for sensor, *_, value in stored()] == [("Top", hour) for hour in (1, 2, 4, 5)]
    with farm.database.connect() as conn:
        assert list(sensors.placements(conn).sensor) == ["Top"]


def test_typed_readings_go_the_way_of_a_file(farm, stored):
    typed = pd.DataFrame({"time": [pd.Timestamp("2025-06-21")], "sensor": "007", "par": np.nan, "branch_angle": 45.5})
    editing.type_readings(farm, typed, "Europe/Rome")

    assert stored() == [("007", "branch_angle", "06-20 22:00", 45.5)]


def test_a_workbook_is_stored_whole_or_not_at_all(pomarium, farm, stored, tmp_path):
    book = openpyxl.Workbook()
    sheets = {
        "log": hours(12, zone=""),
        "places": "sensor,block,role\na,North,canopy\na,South,canopy",
        "blocks": "block,timezone\nNorth,Europe/Rome",
    }
    for title, content in sheets.items():
        sheet = book.create_sheet(title)
        for line in content.splitlines():
            sheet.append(line.split(","))
    book.save(path := tmp_path / "farm.xlsx")
    assert pomarium("import", path).code == 1
    with farm.database.connect() as conn:
        assert conn.scalar(text("SELECT count(*) FROM blocks")) == 0

    book["places"].delete_rows(3)
    book.save(path)
    assert "places of 1 sensor" in " ".join(pomarium("import", path).out.split())
    assert stored() == [("a", "par", "06-21 10:00", 12)]


def test_an_export_reads_back_and_a_block_has_only_its_own_days(give, pomarium, farm, stored, tmp_path):
    give("time,sensor,par,Temp (°F),Battery (V)\n2025-06-20T12:00Z,=a,1,50,3.5\n2025-06-21T12:00Z,=a,2,59,3.4\n")
    give("sensor,block,role,from\n=a,North,canopy,2025-06-21\n")
    pomarium("export", "readings", "--out", out := tmp_path / "out.csv")
    with out.open("rb") as file:
        take_in(other := replace(farm, folder=tmp_path / "other"), file, Details("out.csv"))
    assert stored(other) == stored()

    pomarium("export", "readings", "--out", out, "--block", "north")
    assert pd.read_csv(out)[["sensor", "value"]].to_numpy().tolist() == [["'=a", 15], ["'=a", 3.4], ["'=a", 2]]


def test_an_export_of_a_year_or_a_day_has_its_first_and_last_seconds(give, pomarium, tmp_path):
    times = "2024-12-31T23:59:59", "2025-01-01T00:00:00", "2025-12-31T23:59:59", "2026-01-01T00:00:00"
    give("time,sensor,par\n" + "".join(f"{time}Z,a,{at}\n" for at, time in enumerate(times)))

    for option, values in (("--season", "2025"), [1, 2]), (("--date", "2025-12-31"), [2]):
        pomarium("export", "readings", "--out", tmp_path / "out.csv", *option)
        assert pd.read_csv(tmp_path / "out.csv").value.tolist() == values


def test_sensors_in_place_are_found_silent_stuck_or_out_of_range(give, farm):
    now_s, steps = 1_750_507_200, np.arange(72)
    series = {"sound": (0, steps % 9), "quiet": (30, steps % 9), "stuck": (0, 7), "wild": (0, 6550 + steps)}
    rows = pd.concat(
        pd.DataFrame({"sensor": name, "quantity": AIR, "time": now_s - 3600 * (steps + ago), "value": value * 1.0})
        for name, (ago, value) in (series | {"unplaced": (99, 1), "retired": (99, 1)}).items()
    )
    with writing(farm.database) as conn:
        readings.store_readings(conn, rows)
    places = "".join(f"{name},North,canopy,\n" for name in [*series, "new"])
    give(f"sensor,block,role,to\n{places}retired,North,canopy,2025-06-01\n")

    states = sensor_states(farm, now_s).set_index("sensor").state.to_dict()
    assert states == {"quiet": "silent", "stuck": "stuck", "wild": "out of range", "new": "silent"}


def test_every_real_loggers_file_is_stored(real_data, farm):
    expected = json.loads((real_data / "loggers" / "expected.json").read_text())
    paths = [
        path for path in (real_data / "loggers").rglob("*") if path.name in json.dumps(expected) and path.is_file()
    ]
    assert paths
    for path in paths:
        with path.open("rb") as file:
            assert take_in(farm, file, Details(path.name, timezone="-06:00")).message.startswith("Stored")
    with farm.database.connect() as conn:
        assert sources.find_sources(conn).added.sum() == conn.scalar(text("SELECT count(*) FROM readings"))
