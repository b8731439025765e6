"""`pomarium segment` on a 24-tree row, beside the published method on spconv."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks.timing import run_pomarium, simulate_row


def main(
    peer: Annotated[
        Path | None, typer.Option(help="A script that times a labelled tile and prints points_per_s.")
    ] = None,
    seed: int = 910_000,
    runs: int = 3,
) -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        row, tile = simulate_row(folder, 24, seed), simulate_row(folder, 4, seed)
        tiny = simulate_row(folder, 1, seed, spacing_mm=25)
        options = ("--out", folder / "out", "--device", "cpu")
        run_pomarium("segment", tile, *options)  # It compiles the kernels, and labels the peer's tile.
        start_up, whole = (run_pomarium("segment", scan, *options, "--no-cloud", runs=runs) for scan in (tiny, row))
        points = json.loads((folder / "out" / "summary.json").read_text())["points"]
        figures = {
            "help_s": run_pomarium("--help", runs=5).seconds,
            "tiny_scan_s": start_up.seconds,
            "row_s": whole.seconds,
            "row_points": points,
            "points_per_s": points / (whole.seconds - start_up.seconds),
            "peak_gb": whole.peak_gb,
        }
        if peer:
            printed = subprocess.check_output([sys.executable, peer, folder / "out" / "labelled.laz", "--runs", "2"])
            figures["peer_points_per_s"] = json.loads(printed.splitlines()[-1])["points_per_s"]
            figures["times_the_peer"] = figures["points_per_s"] / figures["peer_points_per_s"]
        with_cloud = run_pomarium("segment", row, *options)
        figures |= {"row_with_cloud_s": with_cloud.seconds, "peak_with_cloud_gb": with_cloud.peak_gb}
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}, indent=2))


if __name__ == "__main__":
    typer.run(main)
