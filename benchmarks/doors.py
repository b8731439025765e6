"""Readings into SQLite from files, and back out: python -m benchmarks.doors"""

import json
import os
import resource
import sqlite3
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count, repeat
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.readings import cpu_s, layouts
from benchmarks.timing import run_pomarium
from db import readings
from db.connect import writing
from scheduler.farm import Farm, own_farm
from scheduler.sensors.health import sensor_states
from scheduler.sensors.live import receive
from scheduler.sensors.placements import place_sensors
from scheduler.sensors.readings import store_readings

SENSORS, YEARS = 7000, 5
seconds = count(1_750_000_000)


def uplink() -> bytes:
    moment = pd.Timestamp(next(seconds), unit="s", tz="UTC").isoformat()
    event = {"deviceInfo": {"deviceName": "d"}, "time": moment, "object": {"temperature": 20, "humidity": 55}}
    return json.dumps(event).encode()


def bare_inserts(path: Path, number: int) -> None:
    with sqlite3.connect(path) as conn:
        conn.execute("PRAGMA journal_mode=WAL")
        conn.execute("CREATE TABLE r (c INTEGER, t INTEGER, v REAL, PRIMARY KEY (c, t, v)) WITHOUT ROWID")
        conn.executemany("INSERT OR IGNORE INTO r VALUES (?, ?, ?)", zip(repeat(1), range(number), repeat(20.5)))


def by_file(folder: Path, layout: str, table: pd.DataFrame) -> None:
    """The whole command, from its start-up, while uplinks keep coming."""
    os.environ["POMARIUM_DATA"] = str(folder / layout)
    number = 3 * len(table)
    if "quantity" in table:
        table = pd.concat(table.assign(quantity=name) for name in ("par", "air_temperature", "relative_humidity"))
    table.to_csv(path := folder / "readings.csv", index=False)
    receive(farm := own_farm(), uplink(), "webhook")
    before_s, waits_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), []
    with ThreadPoolExecutor() as pool:
        command = pool.submit(run_pomarium, "import", path, "--timezone", "UTC")
        while not command.done():
            start = time.perf_counter()
            receive(farm, uplink(), "webhook")
            waits_s.append(time.perf_counter() - start)
            time.sleep(0.25)
    ours_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before_s
    peer_s = cpu_s(partial(bare_inserts, folder / f"{layout}.db", number))
    print(
        f"{layout}: {number:,} readings, {number / ours_s:,.0f} a CPU second, {ours_s / peer_s:.1f} times executemany; "
        f"{number / command.result().seconds:,.0f} a second by the clock; an uplink waited {max(waits_s):.1f} s at most"
    )


def looking(farm: Farm) -> None:
    now_s, rng = int(time.time()), np.random.default_rng(0)
    names, hours_s = np.arange(SENSORS).astype(str), now_s - 3600 * np.arange(48)
    years = pd.DataFrame({"sensor": "0", "time": now_s - 900 * np.arange(YEARS * 365 * 96)})
    for rows in (years, pd.DataFrame({"sensor": names.repeat(48), "time": np.tile(hours_s, SENSORS)})):
        with writing(farm.database) as conn:
            store_readings(conn, rows.assign(quantity="par", value=rng.uniform(0, 2000, len(rows))))
    place_sensors(farm, pd.DataFrame({"sensor": names, "block": "North", "role": "canopy"}))
    print(f"Storing an uplink: {np.median([cpu_s(partial(receive, farm, uplink(), '')) for _ in range(50)]):.3f} s")
    print(f"The health of {SENSORS:,} sensors: {cpu_s(partial(sensor_states, farm)):.2f} s")
    with farm.database.connect() as conn:
        chart = partial(readings.in_steps, conn, [1], int(years.time.min()), now_s, 7 * 86_400, (0, 3000))
        print(f"A chart's query, {YEARS} years of one sensor every 15 minutes: {cpu_s(chart):.2f} s")


def main() -> None:
    os.environ.pop("POMARIUM_DATABASE_URL", None)  # Never into real records.
    with tempfile.TemporaryDirectory() as folder:
        for layout, table in layouts().items():
            by_file(Path(folder), layout, table)
        looking(Farm(Path(folder) / "many"))


if __name__ == "__main__":
    main()
