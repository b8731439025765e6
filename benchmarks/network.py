"""Like for like: the paper's network without HFE and CDAG, on our kernel and on the peer's."""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
import typer
from numba import njit

from benchmarks.timing import PeerOption, run_peer, run_pomarium, simulate_row
from engine.arrays import Floats
from engine.haenet.layers import use_backend
from engine.haenet.model import Model
from engine.haenet.network import PRESETS, HaeNet
from engine.haenet.weights import load_model
from engine.names import Preset
from engine.scan.read import read_scan
from engine.sparse import numba_backend
from engine.sparse.lanes import WIDEST, add_product, load, store, zeros
from engine.sparse.neighbours import NeighbourMap
from engine.sparse.pairs import BLOCK
from engine.sparse.voxels import Voxels, voxelise
from engine.tilework.memory import keep_freed_memory

ROUNDS, SUMS = 50_000_000, 6


@njit
def _only_multiply(values: Floats) -> None:
    """Fused multiply-adds that touch no memory and never wait for each other: the most that a core can do."""
    like = zeros(WIDEST)
    x = load(like, values, 0)
    a, b, c = load(like, values, 1), load(like, values, 2), load(like, values, 3)
    d, e, f = load(like, values, 4), load(like, values, 5), load(like, values, 6)
    for _ in range(ROUNDS):
        a, b, c = add_product(a, x, x), add_product(b, x, x), add_product(c, x, x)
        d, e, f = add_product(d, x, x), add_product(e, x, x), add_product(f, x, x)
    for place, total in enumerate((a, b, c, d, e, f)):
        store(values, place * WIDEST, total)


def fastest_s(work: Callable[[], object], runs: int = 3) -> float:
    ends = [time.perf_counter()] + [(work(), time.perf_counter())[1] for _ in range(runs)]
    return float(np.diff(ends).min())


def kernel_gflops(model: Model, voxels: Voxels) -> float:
    """On one core, over all the network's convolutions, and counting no padding."""
    flops = seconds = 0.0

    def multiply(features: torch.Tensor, weights: torch.Tensor, neighbours: NeighbourMap, *more: Any) -> torch.Tensor:
        nonlocal flops, seconds
        pairs = neighbours.pairs
        flops += 2 * int((pairs.target[: pairs.starts[-1]] < BLOCK).sum()) * weights[0].numel()
        start = time.perf_counter()
        out = numba_backend.multiply(features, weights, neighbours, *more)
        seconds += time.perf_counter() - start
        return out

    torch.set_num_threads(1)
    use_backend(model.network, SimpleNamespace(multiply=multiply))
    model.run(voxels.keys, voxels.features)
    return flops / seconds / 1e9


@torch.inference_mode()
def main(peer: PeerOption = None, seed: int = 910_000) -> None:
    keep_freed_memory()
    with TemporaryDirectory() as scratch:
        scan = read_scan(tile := simulate_row(Path(scratch), 4, seed))
        run_pomarium("segment", tile, "--out", scratch, "--device", "cpu")
        figures = {"peer_network_s": run_peer(peer, Path(scratch))["network_s"]} if peer else {}
    voxels = voxelise(torch.from_numpy(scan.xyz_m), None)
    paper = Model.of(HaeNet(replace(PRESETS[Preset.PAPER], hfe=False, cdag=False)), "untrained", torch.device("cpu"))
    figures["network_s"] = fastest_s(lambda: paper.run(voxels.keys, voxels.features))
    if peer:
        figures["times_the_peer"] = figures["peer_network_s"] / figures["network_s"]
    peak_s = fastest_s(lambda: _only_multiply(np.zeros(SUMS * WIDEST, np.float32)))
    figures["peak_gflops_a_core"] = peak = 2 * SUMS * WIDEST * ROUNDS / peak_s / 1e9
    for name, model in (("paper", paper), ("shipped", load_model(device="cpu"))):
        figures[f"share_of_peak_{name}"] = kernel_gflops(model, voxels) / peak
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}, indent=2))


if __name__ == "__main__":
    typer.run(main)
