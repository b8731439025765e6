import json

import pandas as pd
import pytest
from sqlalchemy import text

from db import sensors


@pytest.fixture
def give(pomarium, tmp_path):
    """Import some text as a file."""

    def run(content, *options, name="table.csv"):
        (tmp_path / name).write_text(content)
        result = pomarium("import", tmp_path / name, *options)
        result.said = " ".join((result.out + result.err).split())
        return result

    return run


@pytest.fixture
def stored(farm):
    """Each reading as sensor, quantity, UTC time and value, once the channels' own figures are seen to agree."""

    def read(farm=farm):
        with farm.database.connect() as conn:
            rows = pd.read_sql(text("SELECT * FROM readings"), conn)
            channels = sensors.channels(conn)
        figures = rows.groupby("channel_id").time_s.agg(["min", "max", "size"])
        assert (
            figures.to_numpy().tolist() == channels.sort_index()[["first_s", "last_s", "readings"]].to_numpy().tolist()
        )
        rows = rows.join(channels, on="channel_id")
        times = pd.to_datetime(rows.time_s, unit="s").dt.strftime("%m-%d %H:%M")
        return sorted(zip(rows.sensor, rows.quantity, times, rows.value, strict=True))

    return read


@pytest.fixture
def uplink():
    def make(minute=0, payload=(("temperature", 20.5),), server="things"):
        moment, decoded = f"2025-06-21T12:{minute:02}:00Z", dict(payload)
        if server == "things":
            event = {"end_device_ids": {"device_id": "d"}, "received_at": moment}
            return json.dumps(event | {"uplink_message": {"f_port": 1, "decoded_payload": decoded}}).encode()
        return json.dumps({"deviceInfo": {"deviceName": "c"}, "time": moment, "fPort": 1, "object": decoded}).encode()

    return make
