"""`pomarium segment` on a 24-tree row, beside the published method on spconv."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.timing import PeerOption, run_peer, run_pomarium, simulate_row


def main(peer: PeerOption = None, seed: int = 910_000, runs: int = 3) -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        row, tile = simulate_row(folder, 24, seed), simulate_row(folder, 4, seed)
        tiny = simulate_row(folder, 1, seed, spacing_mm=25)
        options = ("--out", folder / "out", "--device", "cpu")
        run_pomarium("segment", tile, *options)  # It compiles the kernels, and labels the peer's tile.
        one_tile, start_up, whole = (
            run_pomarium("segment", scan, *options, "--no-cloud", runs=runs) for scan in (tile, tiny, row)
        )
        points = json.loads((folder / "out" / "summary.json").read_text())["points"]
        figures = {
            "help_s": run_pomarium("--help", runs=5).seconds,
            "tiny_scan_s": start_up.seconds,
            "tile_s": one_tile.seconds,
            "tile_with_cloud_s": run_pomarium("segment", tile, *options, runs=runs).seconds,
            "row_s": whole.seconds,
            "row_points": points,
            "points_per_s": points / (whole.seconds - start_up.seconds),
            "peak_gb": whole.peak_gb,
        }
        if peer:
            figures["peer_points_per_s"] = run_peer(peer, folder / "out")["points_per_s"]
            figures["times_the_peer"] = figures["points_per_s"] / figures["peer_points_per_s"]
        with_cloud = run_pomarium("segment", row, *options)
        figures |= {"row_with_cloud_s": with_cloud.seconds, "peak_with_cloud_gb": with_cloud.peak_gb}
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}, indent=2))


if __name__ == "__main__":
    typer.run(main)
