"""`pomarium segment` on a hectare of sparse map, and DFSNet's sampling and grouping beside plain torch."""

import json
import resource
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
import typer
from torch import Tensor

from benchmarks.timing import run_pomarium
from engine.arrays import Floats
from engine.dfsnet import kernels
from engine.scan.cloud import Labels, Scan
from engine.scan.write import write_labelled
from engine.simulate.maps import Drive, full_map, thinned
from engine.simulate.plots import HEADLAND_M, Plot
from engine.simulate.row import RowPlan

TREES, ROW_GAP_M = 25, 3.3
ALONG, POINTS = 4, 167_000  # copies of two such rows along a hectare, which is 15 wide; and the points in each


def plain_grouping(xyz_m: Tensor, count: int, k: int) -> Tensor:
    """As in the usual PyTorch versions of PointNet++: one pass over all points for each sample, then all distances."""
    chosen, gap = torch.zeros(count, dtype=torch.long), torch.full((len(xyz_m),), torch.inf)
    for sample in range(1, count):
        gap = torch.minimum(gap, (xyz_m - xyz_m[chosen[sample - 1]]).square().sum(dim=1))
        chosen[sample] = gap.argmax()
    return torch.cdist(xyz_m[chosen], xyz_m).topk(k, largest=False).indices


def times_as_fast(xyz_m: Floats, k: int) -> float:
    count, tuned_s, plain_s = len(xyz_m) // 2, [], []
    for _ in range(3):
        start, tree = time.process_time(), kernels.build_tree(xyz_m)
        kernels.nearest(*tree, xyz_m[kernels.farthest(*tree, count)], k)
        tuned_s.append((middle := time.process_time()) - start)
        plain_grouping(torch.from_numpy(xyz_m), count, k)
        plain_s.append(time.process_time() - middle)
    return min(plain_s) / min(tuned_s)


def two_rows(points: int) -> Scan:
    plot = Plot(RowPlan(trees=TREES, tree_gap_m=1.0), ROW_GAP_M, gap_share=0, obstacles_per_m=0.02)
    whole = full_map(Drive(plot, 930_000, level=True))
    maps = (thinned(np.random.default_rng(0), whole, cm / 100).scan for cm in np.arange(11, 3, -0.5))
    return next(scan for scan in maps if len(scan.xyz_m) >= points)


def main(across: int = 15) -> None:
    torch.set_num_threads(1)
    rows = two_rows(POINTS)
    scene_m = rows.xyz_m[np.argsort(rows.xyz_m[:, 0])[:40_000]]  # the size of one of the paper's
    sample_m = np.random.default_rng(0).choice(scene_m, 4096, replace=False)
    figures = {f"grouping_{k}_times_as_fast": times_as_fast(sample_m, k) for k in (12, 64)}

    corners_m = np.mgrid[:ALONG, :across, :1].reshape(3, -1).T * [TREES + 2 * HEADLAND_M, 2 * ROW_GAP_M, 0]
    hectare = replace(rows, xyz_m=(rows.xyz_m + corners_m[:, None].astype(np.float32)).reshape(-1, 3))
    with TemporaryDirectory() as scratch:
        folder, none = Path(scratch), np.zeros(len(hectare.xyz_m), np.uint8)
        write_labelled(folder / "hectare.laz", hectare, Labels(none, none, none))
        cost = run_pomarium("segment", folder / "hectare.laz", "--out", folder, "--device", "cpu")
        summary, used = json.loads((folder / "summary.json").read_text()), resource.getrusage(resource.RUSAGE_CHILDREN)
    figures |= {"points": summary["points"], "trees_planted": 2 * TREES * len(corners_m), "trees": summary["trees"]}
    figures |= {"hectare_s": cost.seconds, "hectare_cpu_s": used.ru_utime + used.ru_stime, "peak_gb": cost.peak_gb}
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}, indent=2))


if __name__ == "__main__":
    typer.run(main)
