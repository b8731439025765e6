import json

import pytest

from scheduler.loggers.quantities import SCORED
from scheduler.loggers.read import NeedsTimezone, read_file

FILES = [
    *(f"hoboware_{kind}.csv" for kind in ("celsius", "fahrenheit_cp1252", "fixed_offset", "events")),
    *("hoboconnect_autumn_dst.csv", "hoboconnect_resaved.csv", "toa5_resaved.dat", "toa5_dead_sensor.dat"),
    *("zentra_cloud.csv", "zentra_utility.xlsx", "li1500.txt", "weatherlink.txt", "european.csv"),
    *("tts_cayenne.json", "tts_soil.json", "chirpstack.jsonl"),
]


@pytest.mark.parametrize("name", FILES)
def test_a_real_export_gives_its_known_counts_times_and_means(real_data, pomarium, name):
    path = real_data / "loggers" / name
    expected = json.loads((path.parent / "expected.json").read_text("utf-8"))[name]
    zone = expected["timezone_needed"]
    if zone:
        with pytest.raises(NeedsTimezone, match="--timezone"):
            read_file(path, name)

    ran = pomarium("inspect", path, "--json", *(["--timezone", zone] if zone else []))

    assert ran.code == 0, ran.err
    found = json.loads(ran.out)
    assert (found["first_utc"], found["last_utc"]) == (expected["first_utc"], expected["last_utc"])
    channels = {(each["column"], each["index"]): each for each in found["channels"]}
    for wanted in expected["channels"]:
        channel = channels.pop((wanted["column"], wanted["index"]))
        assert (channel["quantity"] if channel["quantity"] in SCORED else "other") == wanted["quantity"], channel
        assert (channel["count"], channel["mean"]) == pytest.approx((wanted["count"], wanted["mean"]), abs=1e-4), (
            channel
        )
    assert not [each for each in channels.values() if each["quantity"] in SCORED]
    assert not read_file(path, name, zone).rows.duplicated(["sensor", "quantity", "time"]).any()


def test_plots_that_share_a_file_are_told_apart(real_data):
    rows = read_file(real_data / "loggers" / "never_pruned.csv", "never_pruned.csv").rows

    assert (len(rows), set(rows.sensor)) == (3 * 11_020, {"B127", "HH115", "U134"})


def test_a_campbell_clock_that_runs_through_autumn_stays_on_standard_time(real_data):
    path = real_data / "loggers" / "toa5_resaved.dat"

    assert read_file(path, path.name, "America/New_York").rows.equals(read_file(path, path.name, "-05:00").rows)
