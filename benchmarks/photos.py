"""A 12-megapixel photo from file to results, once loaded; and the memory that a 2 GB cube takes."""

import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer
from PIL import Image

from benchmarks.timing import run_pomarium
from engine.arrays import Floats
from engine.pruning.rules import Rules
from engine.simulate.photos.palettes import colours, spectra
from engine.simulate.photos.scenes import Library, compose, photograph
from engine.trim.cubes.read import write_cube
from engine.trim.drawing import write_plan
from engine.trim.finding import find_tree
from engine.trim.plans import plan_photo
from engine.trim.sources import read_source
from engine.trim.weights import load_segmenter

SEED = 910_001
CUBE_BANDS, CUBE_WIDTH = 420, 416  # At twice that width and height, in 32 bits, it is 2.06 GB.


def time_photo(library: Library, folder: Path, size: tuple[int, int], runs: int) -> dict[str, float]:
    rng, network, costs = np.random.default_rng(SEED), load_segmenter(), []
    scene, _ = compose(rng, library, library.trees[0], colours(rng), min(736 * size[0] // size[1], 900))
    rgb = np.asarray(Image.fromarray(photograph(rng, scene)).resize(size))
    grainy = np.clip(rgb + rng.integers(-6, 7, rgb.shape, np.int16), 0, 255).astype(np.uint8)  # as slow to unpack
    Image.fromarray(grainy).save(folder / "photo.jpg", quality=92)
    for _ in range(runs):
        start, start_cpu = time.perf_counter(), time.process_time()
        source = read_source(folder / "photo.jpg")
        plan = plan_photo(find_tree(network, source), Rules.of("tall-spindle"))
        write_plan(folder / "out", source.detail.rgb, source.size, plan)
        costs.append((time.perf_counter() - start, time.process_time() - start_cpu))
    return dict(zip(("seconds", "cpu_seconds"), np.min(costs, axis=0).round(2).tolist(), strict=True))


def measure_cube(library: Library, folder: Path) -> dict[str, float]:
    rng, nm = np.random.default_rng(SEED), np.linspace(400, 1000, CUBE_BANDS)
    palette = spectra(rng, nm)
    corners = palette[:, :: CUBE_BANDS // 20]  # Mixing is linear, so 20 bands are enough to carry all the rest.
    scene, _ = compose(rng, library, library.trees[0], corners, CUBE_WIDTH)
    widen = np.linalg.pinv(corners, 1e-4) @ palette

    def lines(line: Floats) -> Floats:
        return np.tile(np.repeat(line @ widen, 2, axis=0), (2, 1, 1))

    write_cube(cube := folder / "cube.hdr", map(lines, scene), nm)
    write_cube(white := folder / "white.hdr", [np.ones((4, 2 * CUBE_WIDTH, CUBE_BANDS))], nm)
    costs = {
        "prune": run_pomarium("prune", cube, "--white", white, "--system", "tall-spindle", "--out", folder / "out"),
        "pca": run_pomarium("prepare", cube, "--white", white, "--reduce", "pca", "--out", folder / "pca.hdr"),
    }
    figures = {"cube_gb": cube.with_suffix(".img").stat().st_size / 1e9}
    for name, cost in costs.items():
        figures |= {f"{name}_s": cost.seconds, f"{name}_peak_gb": cost.peak_gb}
    return {name: round(value, 2) for name, value in figures.items()}


def main(runs: int = 3, cube: bool = True) -> None:
    library = Library.render(1, SEED)
    with TemporaryDirectory() as scratch:
        figures = {"cube": measure_cube(library, Path(scratch))} if cube else {}
        for name, size in (("upright", (3000, 4000)), ("wide", (4000, 3000))):
            figures[name] = time_photo(library, Path(scratch), size, runs)
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    typer.run(main)
