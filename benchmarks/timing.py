"""Time the `pomarium` command from outside, as a user would."""

import json
import math
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

PeerOption = Annotated[Path | None, Option(help="A script that times a labelled tile, and prints its figures as JSON.")]


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_gb: float


def run_pomarium(*arguments: object, runs: int = 1, may_refuse: bool = False) -> Cost:
    """The fastest of some runs, and the most memory that any took. A refusal that is allowed takes NaN."""
    costs = []
    for _ in range(runs):
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "cli", *map(str, arguments)], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status and may_refuse:
            return Cost(math.nan, math.nan)
        if status:
            raise SystemExit(f"pomarium {arguments[0]} failed.")
        costs.append(Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9))
    return Cost(min(cost.seconds for cost in costs), max(cost.peak_gb for cost in costs))


def run_peer(script: Path, results: Path) -> dict[str, float]:
    printed = subprocess.check_output([sys.executable, script, results / "labelled.laz", "--runs", "2"])
    return json.loads(printed.splitlines()[-1])


def simulate_row(folder: Path, trees: int, seed: int, spacing_mm: float = 6) -> Path:
    """A laser scan of tall spindles. At the default spacing a tree has about 250,000 points."""
    out = folder / f"{trees}-trees"
    run_pomarium("simulate", "--out", out, "--trees", trees, "--seed", seed, "--spacing-mm", spacing_mm)
    return out / f"row-{seed}.laz"
