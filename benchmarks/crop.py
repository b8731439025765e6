"""How near the block's estimate comes to the truth, and how often its 95% interval holds it.

The blocks are simulated, scanned from one side, counted by the network and stored. Each draw then chooses trees as the
Crop page does, and gives them their true counts.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import typer

from benchmarks.crop_blocks import BLOCKS, ROW_TREES, Block, counted_rows
from benchmarks.lasting import local_m, request
from db.connect import writing
from engine.crop.calibration import calibrate, choose_trees
from engine.crop.estimate import Estimate
from engine.crop.sampling import at_ends, expand, sample_of, suggest_stretches
from engine.training.metrics import match
from scheduler.crop.block_crop import fruit_on
from scheduler.exporting.scope import Scope
from scheduler.farm import Farm
from scheduler.scans.counting import store_scan

HAND_COUNTS, STRETCH_TREES, SHARE, LARGE_ROWS = 15, 10, 0.1, 200
USED = ["row", "position", "status", "count", "doubtful", "corrected", "polliniser"]


def stored(folder: Path, block: Block, database: Path) -> tuple[pd.DataFrame, int]:
    """The block's trees with their `true` counts, and its true total, which takes in any tree that was missed."""
    farm, rows = Farm(folder, f"sqlite:///{database}"), counted_rows(folder, block)
    for name, (found, _) in rows.items():
        with writing(farm.database) as conn:
            store_scan(conn, farm, request(name, "2025-08-20"), found)
    trees, truth = Scope(farm).crops()[0].trees, pd.concat([truth for _, truth in rows.values()])
    ours, true = match(local_m(trees), truth[["x", "y"]].to_numpy(), 0.5)
    counts = pd.Series(truth.fruit_count.to_numpy()[true], trees.index[ours]).reindex(trees.index, fill_value=0)
    return trees[USED].assign(true=counts), int(truth.fruit_count.sum())


def estimate(trees: pd.DataFrame, planted: int, seed: int) -> tuple[Estimate, dict[str, float]]:
    """The block's, and the shares of the other trees and of the rows that lie in their own intervals."""
    trees = trees.assign(at_end=at_ends(trees))
    chosen = trees.loc[choose_trees(trees, HAND_COUNTS, seed)]
    calibration = calibrate(chosen["count"], chosen.true)
    assert calibration
    sample = sample_of(trees.assign(fruit=calibration.ratio * trees["count"]), planted, holes_are_gaps=True)
    seen = trees.dropna(subset="count").astype({"count": float}).assign(trees=1)
    parts = {"trees held": seen.drop(chosen.index), "rows held": seen.groupby("row")[["count", "true", "trees"]].sum()}
    misses = {name: (calibration.ratio * each["count"] - each.true).abs() for name, each in parts.items()}
    held = {
        name: (misses[name] <= calibration.row_margin(each["count"], each.trees)).mean() for name, each in parts.items()
    }
    return expand(fruit_on(trees, calibration, scanned=True), sample), held


def a_tenth(trees: pd.DataFrame, length: int, seed: int) -> pd.DataFrame:
    """The stretches that the page suggests. For a small block it suggests more than a tenth, so some are left out."""
    rows = pd.DataFrame({"row": trees.row.unique(), "first": 1, "last": ROW_TREES})
    wanted = round(SHARE * len(rows) * ROW_TREES / length)
    stretches = suggest_stretches(rows, SHARE, length, seed).sample(wanted, random_state=seed).groupby("row")
    return trees[
        trees.position.astype(float).between(
            trees.row.map(stretches["first"].min()), trees.row.map(stretches["last"].max())
        )
    ]


def trials(trees: pd.DataFrame, total: int, rows: int, draws: int) -> Iterator[dict[str, Any]]:
    own = [row for _, row in trees.groupby("row")]
    picks = np.random.default_rng(0).integers(len(own), size=LARGE_ROWS)
    large = pd.concat([own[pick].assign(row=str(row)) for row, pick in enumerate(picks)], ignore_index=True)
    for seed in range(draws):
        cases = {"All scanned": (trees, rows, total)}
        if rows * ROW_TREES * SHARE >= 3 * STRETCH_TREES:
            cases["A tenth"] = a_tenth(trees, STRETCH_TREES, seed), rows, total
        cases[f"A tenth of {LARGE_ROWS} such rows"] = a_tenth(large, ROW_TREES, seed), LARGE_ROWS, large.true.sum()
        for name, (scanned, planted_rows, true) in cases.items():
            found, held = estimate(scanned, planted_rows * ROW_TREES, draws + seed)
            errors = {
                "error": abs(found.value / true - 1),
                "bias": found.value / true - 1,
                "margin": found.margin / true,
            }
            yield {"case": name, **errors, "block held": found.low <= true <= found.high, **held}


def main(draws: int = 500, keep: Path | None = None) -> None:
    """`--keep FOLDER` saves the counted scans there, which makes the next run quick. Figures are percentages."""
    with TemporaryDirectory() as scratch:
        for name, block in BLOCKS.items():
            trees, total = stored(keep or Path(scratch), block, Path(scratch) / f"{block.seed}.db")
            print(f"\n{name}: {len(trees)} trees, and {trees['count'].sum() / total:.0%} of their fruit seen")
            results = pd.DataFrame(trials(trees, total, block.rows, draws)).groupby("case", sort=False).mean()
            print((100 * results).round(1).to_string(), flush=True)


if __name__ == "__main__":
    typer.run(main)
