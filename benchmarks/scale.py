"""`segment` on blocks of 10 and 100 million points, and on one and two Dask workers."""

import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import laspy
import numpy as np
import pandas as pd
import typer
from distributed import LocalCluster

from benchmarks.timing import run_pomarium, simulate_row

ROW_TREES, ROW_GAP_M, END_GAP_M = 20, 3.5, 0.5


def plant_block(row: Path, path: Path, points: int, shuffled: bool) -> int:
    """Copies of a row, side by side and end to end, in a near square. Returns how many."""
    cloud = laspy.read(row)
    copies, length_m = round(points / len(cloud.points)), np.ptp(cloud.x) + END_GAP_M
    columns = max(round(np.sqrt(copies * ROW_GAP_M / length_m)), 1)
    rng, own = np.random.default_rng(0), len(cloud.points)
    order = rng.permutation(np.arange(copies * own, dtype=np.uint32)) if shuffled else np.arange(copies * own)
    with laspy.open(path, "w", header=cloud.header) as writer:
        for chunk in np.array_split(order, copies):
            across, along = np.divmod(chunk // own, columns)
            moved = cloud.points[chunk % own]
            moved.x, moved.y = moved.x + along * length_m, moved.y + across * ROW_GAP_M
            writer.write_points(moved)
    return copies


def count(scan: Path, *options: str) -> dict[str, float]:
    cost = run_pomarium("segment", scan, "--out", scan.parent / "out", "--no-cloud", "--device", "cpu", *options)
    found = json.loads((scan.parent / "out" / "summary.json").read_text(encoding="utf-8"))
    return {name: found[name] or 0 for name in ("points", "trees", "fruit")} | vars(cost)


def on_cluster(scan: Path, tiny: Path, workers: int) -> dict[str, float]:
    """The workers have loaded the network, as on a cluster that stays up. Start-up is then the command's own."""
    with LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        for each in (scan, tiny):
            start_up_s = count(each, "--cluster", cluster.scheduler_address)["seconds"]
            time.sleep(1)
        return count(scan, "--cluster", cluster.scheduler_address) | {"start_up_s": start_up_s}


def main(seed: int = 930_000, millions: int = 100, shuffled: bool = False, cluster: bool = True) -> None:
    with TemporaryDirectory() as scratch:
        row, tiny = simulate_row(Path(scratch), ROW_TREES, seed), simulate_row(Path(scratch), 1, seed, spacing_mm=25)
        figures, start_up_s = {"one row": count(row)}, count(tiny)["seconds"]
        for size in (10, millions):
            copies = plant_block(row, block := Path(scratch) / f"{size}.laz", size * 10**6, shuffled)
            figures[f"{copies} rows"] = count(block)
        for workers in (1, 2) * cluster:
            figures[f"workers: {workers}"] = on_cluster(Path(scratch) / "10.laz", tiny, workers)
    table = pd.DataFrame(figures).T
    table["start_up_s"] = table.get("start_up_s", pd.Series(np.nan, table.index)).fillna(start_up_s)
    table["points_per_s"] = table.points / table.seconds
    table["after_start_up"] = table.points / (table.seconds - table.start_up_s)
    print(table.to_string(float_format="{:,.1f}".format))


if __name__ == "__main__":
    typer.run(main)
