"""Processor time to clean, score and foretell prunings of 60 days, beside pandas doing the hourly means alone."""

import time
from collections.abc import Callable
from datetime import date

import pandas as pd
import typer

from engine.names import System
from engine.scoring.cleaning import hourly_means
from engine.scoring.evaluator.outlook import outlooks
from engine.scoring.evaluator.weights import load_evaluator
from engine.scoring.inputs import Pruning, Series
from engine.scoring.score import score_pruning
from engine.simulate.foliage import Case
from engine.simulate.seasons import season_readings

LATITUDE, LONGITUDE = 47.0, -120.0


def main(prunings: int = 200) -> None:
    day, system, weights = date(2025, 6, 8), System.TALL_SPINDLE, load_evaluator()
    trees = {f"tree {n}": (list(Case)[n % len(Case)], day) for n in range(prunings)}
    readings, sensors = season_readings(
        trees, date(2025, 6, 1), date(2025, 8, 7), system=system, latitude=LATITUDE, longitude=LONGITUDE
    )
    readings["time_s"] = readings.time.dt.as_unit("s").astype("int64")
    raw = [
        (str(sensor), str(quantity), rows.time_s.to_numpy(), rows.value.to_numpy())
        for (sensor, quantity), rows in readings.groupby(["sensor", "quantity"])
    ]
    places = dict(zip(sensors.sensor, zip(sensors.tree.fillna(""), sensors.role, strict=True), strict=True))
    hung: dict[str, list[Series]] = {}
    for sensor, quantity, time_s, value in raw:
        (hours, means), (tree, role) = hourly_means(time_s, value, quantity, LONGITUDE), places[sensor]
        hung.setdefault(tree, []).append(Series(sensor, role, quantity, int(hours[0]), means))
    pruning = Pruning(day, system, LATITUDE, LONGITUDE, now_s=readings.time_s.max() + 3600)
    cases = [(pruning, hung[tree] + hung[""]) for tree in trees]
    jobs: dict[str, Callable[[], object]] = {
        "hourly means in pandas": lambda: [pd.Series(x).groupby(t // 3600).mean() for _, _, t, x in raw],
        "hourly means": lambda: [hourly_means(t, x, quantity, LONGITUDE) for _, quantity, t, x in raw],
        "score": lambda: [score_pruning(*case) for case in cases],
        "outlook": lambda: outlooks(weights, cases),
    }
    peer_ms = 0.0
    for name, job in jobs.items():
        start = time.process_time()
        job()
        each_ms = 1000 * (time.process_time() - start) / prunings
        peer_ms = peer_ms or each_ms
        print(f"{name}: {each_ms:.2f} ms a pruning, {each_ms / peer_ms:.2f} × pandas")


if __name__ == "__main__":
    typer.run(main)
