"""Every back end on this machine's GPU: agreement with the reference, counts, speed and memory.

If Triton agrees, it becomes this machine's default. `--device cpu` rehearses the check without a GPU.
"""

import time
import traceback
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import torch
import typer

from benchmarks.timing import simulate_row
from engine.errors import PomariumError
from engine.haenet.model import Model, choose_device
from engine.haenet.network import PRESETS, HaeNet
from engine.haenet.weights import load_model
from engine.names import Preset
from engine.orchard.segment import Segmentation, segment_file
from engine.scan.arriving import start_reading
from engine.scan.read import read_scan
from engine.sparse import torch_backend
from engine.sparse.backends import DEVICE_TYPES, Backend, load_backend, triton_approval
from engine.sparse.convolution import convolve
from engine.sparse.grid import Grid
from engine.sparse.voxels import Voxels, voxelise

MOST_ERROR, MOST_COUNT_GAP = 3e-3, 0.01
COMPARED_VOXELS = 30_000


def worst_error(backend: Backend, keys: torch.Tensor) -> float:
    """The largest gap from plain torch in fp64, forward and backward, as a share of the largest value."""
    grid, errors = Grid(keys), []
    maps = (grid.around(), grid.around(dilation=3), grid.around(5), grid.down, grid.down.transposed)
    for neighbours, c_in, c_out in zip(maps, (96, 48, 10, 32, 256), (96, 3, 32, 48, 16), strict=True):
        sources, targets = len(neighbours.source_keys), len(neighbours.target_keys)
        shapes = ((sources, c_in), (len(neighbours.steps), c_in, c_out), (c_out,), (targets, c_out), (targets, c_out))
        *drawn, pull = (torch.randn(shape, device=keys.device) for shape in shapes)
        results = []
        for each, kind in ((backend, torch.float32), (torch_backend, torch.float64)):
            x, w, bias, residual = inputs = [tensor.to(kind).requires_grad_() for tensor in drawn]
            out = convolve(x, w, neighbours, bias=bias, residual=residual, backend=each)
            rectified = convolve(x, w, neighbours, relu=True, backend=each)
            results.append((out, rectified, *torch.autograd.grad(out, inputs, 1e-8 * pull.to(kind))))
        errors += [
            ((found - true).abs().max() / true.abs().max()).detach() for found, true in zip(*results, strict=True)
        ]
    return torch.stack(errors).max().item()


def fastest_s(run: Callable[[], object], runs: int) -> float:
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        run()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def count(row: Path, model: Model) -> Segmentation:
    with start_reading(row) as arriving:
        return segment_file(arriving, model)


def measure(name: str, device: torch.device, row: Path, tile: Voxels, runs: int) -> dict[str, float]:
    error = worst_error(load_backend(name, device), tile.keys[:COMPARED_VOXELS])
    torch.manual_seed(0)
    paper = Model.of(HaeNet(PRESETS[Preset.PAPER]), "untrained", device, name)
    with torch.inference_mode():
        paper_s = fastest_s(lambda: paper.run(tile.keys, tile.features), runs)

    shipped = load_model(device=str(device), backend=name)
    found = count(row, shipped)  # This run also compiles and tunes.
    if on_gpu := device.type == "cuda":
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats(device)
    row_s = fastest_s(lambda: count(row, shipped), runs)
    return {
        "error": error,
        "trees": len(found.trees),
        "fruit": len(found.fruit),
        "s_per_million": row_s / len(found.scan.xyz_m) * 1e6,
        "gpu_gb": torch.cuda.max_memory_reserved(device) / 1e9 if on_gpu else float("nan"),
        "paper_network_s": paper_s,
    }


def main(device: str = "cuda", trees: int = 120, spacing_mm: float = 6, runs: int = 3, seed: int = 920_000) -> None:
    chosen, figures = choose_device(device), {}
    with TemporaryDirectory() as scratch:
        row = simulate_row(Path(scratch), trees, seed, spacing_mm)
        small = read_scan(simulate_row(Path(scratch), min(trees, 4), seed, spacing_mm))
        tile = voxelise(torch.from_numpy(small.xyz_m).to(chosen), None)
        on_cpu = count(row, load_model(device="cpu", backend="numba"))
        for name in (name for name, types in DEVICE_TYPES.items() if chosen.type in types):
            try:
                figures[name] = measure(name, chosen, row, tile, runs)
            except PomariumError as error:
                print(f"Skipped {name}: {error}")
            except Exception:  # One back end's fault must not lose the others' results.
                traceback.print_exc()
                figures[name] = {"error": float("nan")}

    table = pd.DataFrame(figures).T
    table["count_gap"] = (table.fruit / len(on_cpu.fruit) - 1).abs()
    table["network_speed_up"] = table.paper_network_s["torch"] / table.paper_network_s
    table["agrees"] = (
        (table.error < MOST_ERROR) & (table.count_gap <= MOST_COUNT_GAP) & (table.trees == len(on_cpu.trees))
    )
    print(f"{len(on_cpu.scan.xyz_m):,} simulated points; the CPU found {len(on_cpu.fruit):,} fruit.")
    print(table.to_string(float_format="{:.4g}".format))
    if "triton" in table.index:
        approval = triton_approval(chosen)
        approval.unlink(missing_ok=True)
        if table.agrees["triton"]:
            approval.parent.mkdir(parents=True, exist_ok=True)
            approval.write_text(table.to_csv())
            print(f"Triton is now the default on this {torch.cuda.get_device_name(chosen)}.")
    raise typer.Exit(int(not table.agrees.all()))


if __name__ == "__main__":
    try:
        typer.run(main)
    except PomariumError as error:
        raise SystemExit(str(error)) from error
