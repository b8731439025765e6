"""How well trees keep their names from scan to scan, and their counts across files and blocks, on simulated rows.

Each scan is counted once, and then stored many times with a new error of GPS.
"""

import json
import pickle
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import shapely
import typer
from pyproj import Transformer

from db import captures
from db.connect import writing
from engine.arrays import Floats
from engine.names import System
from engine.orchard.poses import turn
from engine.scan.cloud import Labels, Scan
from engine.scan.write import write_labelled
from engine.simulate.row import RowPlan
from engine.simulate.truth import Visit, simulate
from engine.training.metrics import match
from scheduler.details import Details
from scheduler.exports import tree_table
from scheduler.farm import Farm
from scheduler.orchard.blocks import store_outlines
from scheduler.scans.counting import Findings, find_in_scan, store_scan

ORIGIN_M = np.array([358_000.0, 5_610_000.0, 180.0])
PLACE: dict[str, Any] = {"origin_m": tuple(ORIGIN_M), "epsg": 32632, "spacing_m": 0.007}
TO_UTM = Transformer.from_crs(4326, 32632, always_xy=True)
ROWS = {System.TALL_SPINDLE: 40, System.FRUITING_WALL: 40, System.CENTRAL_LEADER: 20}


def request(name: str, day: str, block: str | None = "Trial") -> dict[str, Any]:
    return asdict(Details(name, block)) | {"sha256": name, "day": day}


def counted(farm: Farm, name: str, make: Any) -> tuple[Findings, Any]:
    """`make` gives a scan and its truth. The result is kept in the folder, for the next run."""
    farm.database.connect().close()
    if not (kept := farm.folder / f"{name}.pickle").exists():
        scan, truth = make()
        write_labelled(farm.given_file(name), scan, Labels(*[np.zeros(len(scan.xyz_m), int)] * 3))
        kept.write_bytes(pickle.dumps((find_in_scan(farm, request(name, ""), lambda share: None), truth)))
        farm.given_file(name).unlink()
    return pickle.loads(kept.read_bytes())


def with_gps_error(rng: np.random.Generator, found: Findings, reach_m: float = 1.5, most_deg: float = 2) -> Findings:
    middle_m, bearing = found.sightings[["east_m", "north_m"]].mean().to_numpy(), rng.uniform(0, 2 * np.pi)
    off_m = reach_m * np.sqrt(rng.random()) * np.array([np.cos(bearing), np.sin(bearing)])
    error = turn(np.radians(rng.uniform(-most_deg, most_deg)), middle_m, middle_m + off_m)
    return replace(found, facts=found.facts | {"earth_pose": (error @ found.facts["earth_pose"]).tolist()})


def store(farm: Farm, name: str, day: str, found: Findings, block: str | None = "Trial") -> pd.DataFrame:
    with writing(farm.database) as conn:
        store_scan(conn, farm, request(name, day, block), found)
    return tree_table(farm)


def local_m(trees: pd.DataFrame) -> Floats:
    return np.column_stack(TO_UTM.transform(trees.lon.tolist(), trees.lat.tolist())) - ORIGIN_M[:2]


def rescans(folder: Path, system: System, seed: int, draws: int) -> list[dict[str, Any]]:
    rng, plan, results = np.random.default_rng(seed), RowPlan(system, ROWS[system]), []
    felled = tuple(rng.choice(np.arange(1, int(0.9 * plan.trees)), plan.trees // 20, replace=False).tolist())
    later = replace(plan, season=1, felled=felled)
    plans = {"first": plan, "in leaf": later, "dormant": replace(later, dormant=True)}

    def scan_of(each: RowPlan) -> tuple[Scan, pd.DataFrame]:
        truth = simulate(Visit(each, seed=seed, heading_deg=seed % 180, **PLACE)).truth
        return truth.scan, truth.trees

    names = {kind: f"{system}-{seed}-{kind}" for kind in plans}
    scans = {kind: counted(Farm(folder), names[kind], lambda each=each: scan_of(each)) for kind, each in plans.items()}
    first, truth = scans.pop("first")
    for kind, (second, _) in scans.items():
        for _ in range(draws):
            with TemporaryDirectory() as scratch:
                farm = Farm(folder, f"sqlite:///{scratch}/trial.db")
                before = store(farm, names["first"], "2025-08-20", first).set_index("tree")
                day = "2026-01-20" if kind == "dormant" else "2026-08-20"
                after = store(farm, names[kind], day, with_gps_error(rng, second)).set_index("tree")
                with farm.database.connect() as conn:
                    seen, asked = captures.found_in(conn, 2), bool(captures.waiting(conn))
            ours, true = match(local_m(before), truth[["x", "y"]].to_numpy(), 0.25)
            gone = truth.tree_id.iloc[true].isin(felled).to_numpy()
            again, same = match(seen[["x", "y"]].to_numpy() - ORIGIN_M[:2], local_m(before)[ours[~gone]], 0.25)
            kept = seen.tree_id.to_numpy(float, na_value=np.nan)[again] == first_ids(first, before)[ours[~gone]][same]
            missing = after.status[before.index[ours]] == "missing"
            results.append(
                {"system": system, "rescan": kind, "runs": 1, "asked": asked, "standing": (~gone).sum()}
                | {"found_again": len(again), "same_name": kept.sum(), "new_trees": len(after) - len(before)}
                | {"felled": gone.sum(), "missing": missing[gone].sum(), "wrongly_missing": missing[~gone].sum()}
            )
    return results


def first_ids(first: Findings, before: pd.DataFrame) -> Floats:
    """In an empty farm, trees get their ids in the order of the scan."""
    ours, theirs = match(before[["x", "y"]].to_numpy(), first.sightings[["x", "y"]].to_numpy(), 0.01)
    return pd.Series(theirs + 1.0, ours).reindex(range(len(before))).to_numpy()


def two_blocks(folder: Path, seed: int) -> dict[str, Any]:
    """Three rows of 12, from the left and from the right, each side in two files that overlap by 3 m."""
    plan, border_m, rng = RowPlan(trees=12, tree_gap_m=1.1), 7.15, np.random.default_rng(seed)

    def part(side: int, west: bool) -> tuple[Scan, pd.DataFrame]:
        rows = [simulate(Visit(plan, seed=seed + row, side=side, **PLACE)).truth for row in range(3)]
        xyz_m = np.vstack([each.scan.xyz_m + np.array([0, 3.5 * row, 0], np.float32) for row, each in enumerate(rows)])
        kept = xyz_m[:, 0] < 7.5 if west else xyz_m[:, 0] > 4.5
        trees = pd.concat([each.trees.assign(y=each.trees.y + 3.5 * row) for row, each in enumerate(rows)])
        return Scan(xyz_m[kept], np.vstack([each.scan.rgb for each in rows])[kept], rows[0].scan.frame), trees  # type: ignore[misc]

    with TemporaryDirectory() as scratch:
        farm, to_degrees = (
            Farm(folder, f"sqlite:///{scratch}/trial.db"),
            Transformer.from_crs(32632, 4326, always_xy=True),
        )
        boxes = {"West": shapely.box(-3, -3, border_m, 10), "East": shapely.box(border_m, -3, 16, 10)}
        on_earth = lambda xy_m: np.column_stack(to_degrees.transform(*(xy_m + ORIGIN_M[:2]).T))  # noqa: E731
        with writing(farm.database) as conn:
            store_outlines(
                conn, {name: shapely.transform(box, on_earth) for name, box in boxes.items()}, Details("blocks")
            )
        for index, (side, west) in enumerate([(1, True), (-1, False), (1, False), (-1, True)]):
            name = f"blocks-{seed}-{index}"
            found, truth = counted(Farm(folder), name, lambda side=side, west=west: part(side, west))
            trees = store(farm, name, "2025-08-20", with_gps_error(rng, found, 1, 1) if index else found, block=None)
    ours, true = match(local_m(trees), truth[["x", "y"]].to_numpy(), 0.3)
    found, real = trees.iloc[ours].reset_index(), truth.iloc[true].reset_index()
    return {
        "trees": len(truth),
        "listed": len(trees),
        "in_the_right_block": int((found.block == np.where(real.x < border_m, "West", "East")).sum()),
        "counted": int(found.fruit_count.count()),
        "count_error": round(float((found.fruit_count / real.fruit_count - 1).abs().mean()), 3),
        "total_error": round(float(found.fruit_count.sum() / real.fruit_count.sum() - 1), 3),
    }


def main(seed: int = 940_000, rows: int = 2, draws: int = 10, keep: Path | None = None) -> None:
    """`--keep FOLDER` saves the counted scans there, which makes the next run quick."""
    with TemporaryDirectory() as scratch:
        folder = keep or Path(scratch)
        systems = [System.TALL_SPINDLE] * rows + [System.FRUITING_WALL, System.CENTRAL_LEADER]
        results = [run for n, system in enumerate(systems) for run in rescans(folder, system, seed + 37 * n, draws)]
        print(pd.DataFrame(results).groupby(["system", "rescan"]).sum().to_string(), flush=True)
        print(json.dumps([two_blocks(folder, seed + 1000 + 10 * n) for n in range(rows)], indent=2))


if __name__ == "__main__":
    typer.run(main)
