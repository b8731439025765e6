"""Re-scoring through the database, on simulated readings, beside SQLite merely reading them all."""

import time
from collections.abc import Callable
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path
from sqlite3 import connect
from tempfile import TemporaryDirectory

import pandas as pd
import typer

from db import readings, sensors
from db.connect import writing
from engine.names import System
from engine.scoring.cleaning import hour_start_s, midnight_hour
from engine.simulate.foliage import Case
from engine.simulate.seasons import season_readings
from scheduler.demo.records import give
from scheduler.farm import Farm
from scheduler.worker import rescore_now

LATITUDE, LONGITUDE, SYSTEM = 47.0, -120.0, System.TALL_SPINDLE
PRUNED, BLOCK_TREES = date(2025, 6, 8), 100
FIRST, LAST = PRUNED - timedelta(7), PRUNED + timedelta(53)  # 60 days, and the new one
LAST_DAY_S = int(hour_start_s(midnight_hour(LAST), LONGITUDE))


def plant(farm: Farm, block: int) -> list[readings.Run]:
    """One block's trees, sensors and prunings, with all but the last day's readings. Returns those."""
    name, trees = f"Block {block}", {f"{block}-{n}": (list(Case)[n % len(Case)], PRUNED) for n in range(BLOCK_TREES)}
    rows, hung = season_readings(
        trees, FIRST, LAST, system=SYSTEM, latitude=LATITUDE, longitude=LONGITUDE, station=name, seed=block
    )
    give(farm, "blocks.csv", f"block,lat,lon,system\n{name},{LATITUDE},{LONGITUDE},{SYSTEM}")
    give(farm, "sensors.csv", hung.assign(block=name).to_csv(index=False))
    give(farm, "prunings.csv", pd.DataFrame({"block": name, "tree": list(trees), "date": PRUNED}).to_csv(index=False))
    rows["time_s"], early, late = rows.time.dt.as_unit("s").astype("int64"), [], []
    with writing(farm.database) as conn:
        rows["sensor_id"] = rows.sensor.map(sensors.find_sensors(conn, hung.sensor))
        groups = rows.groupby(["sensor_id", "quantity"])
        channels = sensors.ensure_channels(conn, set(groups.groups))
    for key, own in groups:
        channel_id, time_s, value = channels[key][0], own.time_s.to_numpy(), own.value.to_numpy()
        early.append(readings.Run(channel_id, time_s[:-24], value[:-24]))
        late.append(readings.Run(channel_id, time_s[-24:], value[-24:]))
    add(farm, early)
    return late


def add(farm: Farm, runs: list[readings.Run]) -> None:
    with writing(farm.database) as conn:
        changes = [
            readings.Change(x.channel_id, int(x.time_s[0]), int(x.time_s[-1]), readings.add(conn, x)) for x in runs
        ]
        readings.note_changes(conn, changes)


def timed(name: str, work: Callable[[], str], peer_s: float | None = None) -> float:
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    outcome = work()
    wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
    print(f"{name}: {wall_s:.2f} s, {cpu_s:.2f} s of processor, {cpu_s / (peer_s or cpu_s):.2f} × the read. {outcome}")
    return cpu_s


def time_rescoring(farm: Farm, new_day: list[readings.Run]) -> None:
    def read_all() -> str:
        with closing(connect(farm.folder / "pomarium.db")) as database:
            return f"{sum(1 for _ in database.execute('SELECT * FROM readings')):,} readings."

    peer_s = timed("reading every row", read_all)
    timed("from nothing", lambda: rescore_now(farm, now_s=LAST_DAY_S), peer_s)
    add(farm, new_day)
    for name in ("after a new day", "with nothing changed"):
        timed(name, lambda: rescore_now(farm, now_s=LAST_DAY_S + 86_400), peer_s)


def main(blocks: int = 10) -> None:
    """A block has 100 pruned trees with 7 sensors each, and a station."""
    with TemporaryDirectory() as folder:
        farm = Farm(Path(folder))
        time_rescoring(farm, [run for block in range(1, blocks + 1) for run in plant(farm, block)])


if __name__ == "__main__":
    typer.run(main)
