"""Readings a second from a file into rows, beside plain pandas on the same file: python -m benchmarks.readings"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from scheduler.loggers.read import Readings, read_file

ROWS = 300_000


def layouts() -> dict[str, pd.DataFrame]:
    rng = np.random.default_rng(0)
    minutes = pd.date_range("2025-04-01", periods=ROWS, freq="min")
    values = {name: rng.uniform(5, 40, ROWS).round(2) for name in ("par", "air_temperature", "relative_humidity")}
    shared = {"time": minutes[: ROWS // 100].repeat(100), "sensor": np.tile(np.arange(100), ROWS // 100)}
    return {
        "one logger": pd.DataFrame({"time": minutes.strftime("%m/%d/%y %I:%M:%S %p")} | values),
        "100 sensors": pd.DataFrame(shared | values),
        "a row for each value": pd.DataFrame(shared | {"quantity": "par", "value": values["par"]}),
    }


def cpu_s(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "readings.csv"
        for layout, table in layouts().items():
            table.to_csv(path, index=False)
            read = partial(read_file, path, path.name, "America/Chicago")
            found = read()
            assert isinstance(found, Readings)
            count, ours_s = len(found.rows), cpu_s(read)
            spelling = "%m/%d/%y %I:%M:%S %p" if layout == "one logger" else "ISO8601"
            peer_s = cpu_s(partial(pd.read_csv, path, parse_dates=["time"], date_format=spelling))
            print(f"{layout}: {count / ours_s:,.0f} readings a second, {ours_s / peer_s:.1f} times read_csv's time")


if __name__ == "__main__":
    main()
