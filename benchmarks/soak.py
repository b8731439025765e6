"""People browsing, webhook deliveries and scans, all at once on one server: python -m benchmarks.soak"""

import asyncio
import io
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import numpy as np
import pandas as pd
import psutil
import typer

from benchmarks.breadth.farms import crop_tables
from benchmarks.visitors import HOST, PASSWORD, PAYLOAD, Tally, Visitor, deliver
from dashboard import data
from dashboard.app import PAGES
from db import captures, jobs, sensors
from db.models.system import Status
from scheduler.access import accounts
from scheduler.access.acting import Role
from scheduler.crop.summary import Step
from scheduler.demo.records import give
from scheduler.details import Details
from scheduler.farm import Farm
from scheduler.importing import take_in
from scheduler.scans.intake import COUNT_SCAN
from scheduler.sensors.live import new_token
from scheduler.worker import rescore_now

ADDRESSES = [
    *("" if name == "map" else name for name in PAGES if name not in ("tree", "pruning")),  # The map is the root.
    *(f"crop?block=1&tab={quote(step)}" for step in (Step.HAND_COUNTS, Step.FORECAST, Step.THINNING)),
    *("?block=1", "tree?tree=7", "tree?tree=70", "pruning?pruning=1", "scores?tab=Trends", "sensors?part=coverage"),
]
SAMPLES = 10


def stock(farm: Farm, trees: int, users: int) -> None:
    """Five seasons of counts, 20 scored prunings with a month of readings, the accounts, and a row to scan."""
    from engine.simulate.row import RowPlan
    from engine.simulate.truth import Visit, simulate

    for name, table in crop_tables(trees, 5, 0).items():
        give(farm, f"{name}.csv", table.to_csv(index=False))
    pruned = pd.DataFrame({"block": "Block 1", "tree": [f"2-{n}" for n in range(1, 21)]})
    hung = pruned.loc[pruned.index.repeat(4)].assign(role="canopy", sensor=[f"logger-{n}" for n in range(80)])
    hung = pd.concat([hung, pd.DataFrame([{"block": "Block 1", "role": "reference", "sensor": "station"}])])
    hours = pd.DataFrame({"time": pd.date_range("2025-06-25", "2025-07-25", freq="h", tz="UTC")})
    read = hung[["sensor"]].merge(hours, how="cross")
    sun = np.sin((read.time.dt.hour - 6) * np.pi / 12).clip(0) * np.random.default_rng(0).uniform(0.4, 1, len(read))
    read = read.assign(par=1500 * sun, air_temperature=15 + 10 * sun, relative_humidity=80 - 30 * sun)
    for table in (hung, read, pruned.assign(date="2025-07-10")):
        give(farm, "table.csv", table.to_csv(index=False, float_format="%.1f"))
    rescore_now(farm)
    for number in range(users):
        accounts.add(farm, f"user {number}", PASSWORD, list(Role)[number % 2])
    visit = Visit(RowPlan(trees=12), seed=970_000, spacing_m=0.006, origin_m=(358_000, 5_610_000, 180), epsg=32632)
    simulate(visit).save(farm.folder / "row.laz")


@contextmanager
def serving(farm: Farm, log: Path) -> Iterator[tuple[psutil.Process, int]]:
    """With a login required, as behind a proxy."""
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    own = {name: value for name, value in os.environ.items() if not name.startswith("POMARIUM_")}
    own |= {"POMARIUM_DATA": str(farm.folder), "POMARIUM_HOST_NAMES": "localhost"}
    command = [sys.executable, "-m", "cli", "serve", "--port", str(port)]
    with log.open("w") as file, subprocess.Popen(command, env=own, stdout=subprocess.DEVNULL, stderr=file) as server:
        try:
            while server.poll() is None:
                time.sleep(0.5)
                with suppress(ConnectionError), socket.create_connection((HOST, port)):
                    break
            else:
                raise SystemExit(log.read_text())
            yield psutil.Process(server.pid), port
        finally:
            for process in psutil.Process(server.pid).children(recursive=True)[::-1]:
                process.terminate()
            server.terminate()


def keep_scanning(farm: Farm, until_s: float) -> None:
    """One is always being counted, and one waits. Each is the same row on another day."""
    row = (farm.folder / "row.laz").read_bytes()
    while time.monotonic() < until_s:
        if len(data.ask(farm, jobs.open_of_kind, COUNT_SCAN)) < 2:
            day = date(2025, 9, 1) - timedelta(len(list((farm.folder / "files").iterdir())))
            take_in(farm, io.BytesIO(row + secrets.token_bytes(8)), Details("row.laz", "Scanned", day))
        time.sleep(1)


async def memory_mb(server: psutil.Process, seconds: float) -> pd.DataFrame:
    sizes = {}
    for step in range(SAMPLES + 1):
        await asyncio.sleep(seconds / SAMPLES * bool(step))
        workers = sum(each.memory_info().rss for each in server.children())
        sizes[round(step * seconds / SAMPLES)] = {"server": server.memory_info().rss >> 20, "workers": workers >> 20}
    return pd.DataFrame(sizes).rename_axis(columns="MB at second")


async def load(
    farm: Farm, server: psutil.Process, port: int, token: str, seconds: float, users: int, a_second: int, scans: bool
) -> tuple[Tally, pd.DataFrame]:
    tally = Tally()
    visitors = [Visitor(port, f"user {number}", tally) for number in range(users)]
    for visitor in visitors:
        await visitor.sign_in()
    until_s, before = time.monotonic() + seconds, (sum(server.cpu_times()[:2]), time.process_time())
    memory = asyncio.create_task(memory_mb(server, seconds))
    ends = await asyncio.gather(
        *(visitor.browse(ADDRESSES, until_s) for visitor in visitors),
        deliver(port, token, a_second, until_s, tally),
        asyncio.to_thread(keep_scanning, farm, until_s * scans),
        return_exceptions=True,
    )
    tally.errors.update(repr(end) for end in ends if end)
    used_s = np.subtract((sum(server.cpu_times()[:2]), time.process_time()), before)
    print(f"CPU: the server {used_s[0]:.1f} s, less its workers, and this load {used_s[1]:.1f} s, in {seconds:.0f} s")
    return tally, await memory


def stored_readings(farm: Farm) -> int:
    """Counted row by row."""
    channels = data.ask(farm, sensors.channels)
    live = ", ".join(map(str, [0, *channels.index[channels.sensor.str.startswith("live-")]]))
    with farm.database.connect() as conn:
        return conn.exec_driver_sql(f"SELECT count(*) FROM readings WHERE channel_id IN ({live})").scalar_one()


def report(tally: Tally, stored: int, scans: int) -> None:
    pages_s = list(chain(*tally.page_s.values()))
    for name, times_s in (("Pages", pages_s), ("Deliveries acknowledged", tally.delivery_s)):
        usual_s, slow_s, worst_s = np.percentile(times_s or [np.nan], [50, 95, 100])
        print(f"{name}: {len(times_s):,}; half within {usual_s:.2f} s, 95% within {slow_s:.2f} s, all {worst_s:.2f} s")
    slowest = pd.Series({name: np.median(each) for name, each in tally.page_s.items()}, dtype=float).nlargest(3)
    print("Slowest, by their medians:", ", ".join(f"/{name} {each_s:.2f} s" for name, each_s in slowest.items()))
    print(f"Deliveries: {tally.due:,} due, {tally.sent:,} sent. Scans counted: {scans}")
    sent, acknowledged = (len(PAYLOAD) * number for number in (tally.sent, len(tally.delivery_s)))
    print(f"Readings: {sent:,} sent, {acknowledged:,} acknowledged, {stored:,} stored")
    print(
        f"Errors: {tally.errors.total()}", *(f"{n} × {error}" for error, n in tally.errors.most_common(20)), sep="\n  "
    )


def main(minutes: float = 10, users: int = 20, deliveries: int = 200, trees: int = 10_000, scans: bool = True) -> None:
    """`--deliveries` is a second. It exits with 1 after any error, or any reading that was due and is not stored."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        farm, log = Farm(Path(scratch, "farm")), Path(scratch, "log")
        stock(farm, trees, max(users, 1))
        token = new_token(farm)
        with serving(farm, log) as (server, port):
            tally, memory = asyncio.run(load(farm, server, port, token, 60 * minutes, users, deliveries, scans))
            tally.errors.update(
                f"Logged: {line}" for line in log.read_text().splitlines() if not line.startswith("INFO:")
            )
        unfinished, stored = data.unfinished_jobs(farm), stored_readings(farm)
        tally.errors.update(unfinished.message[unfinished.status == Status.FAILED])
        report(tally, stored, len(data.ask(farm, captures.find_captures, source="scan")))
    print(memory.to_string())
    raise typer.Exit(int(bool(tally.errors) or stored != len(PAYLOAD) * tally.due))


if __name__ == "__main__":
    typer.run(main)
