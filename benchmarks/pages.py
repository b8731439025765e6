"""How long each page takes to answer in Chromium on a block of 50,000 made-up trees, beside a block of 100."""

import json
import os
import shutil
import subprocess
import sys
import time
from datetime import date
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import typer
from playwright.sync_api import Page, sync_playwright

from db import blocks, scans, trees
from db.connect import writing
from engine.orchard.previews import POINT
from scheduler.farm import Farm

ROW_TREES = 100
MEASURED = ["x", "y", "z", "east_m", "north_m", "height_m", "fruit_diameter_mm"]
STEPS = {  # what is pressed, and what shows that the page has answered
    "scans": ("link", "Scans", "All scans"),
    "tree": ("link", "Tree", "The block's average"),
    "map": ("link", "Yield map", "Download CSV"),
    "colour": ("radio", "Fruit size", "Fruit diameter, mm"),
    "colour_back": ("radio", "Fruit count", "Fruit seen on the tree"),
}


def plant(farm: Farm, count: int) -> None:
    """A scan for each row, with a token preview and no fruit rows."""
    rng, number = np.random.default_rng(0), np.arange(ROW_TREES) + 1
    with writing(farm.database) as conn:
        block_id = blocks.ensure_block(conn, "Benchmark")
        for row in range(count // ROW_TREES):
            places = pd.DataFrame({"lon": 7 + (number + row % 5 * 110) * 1.5e-5, "lat": 50 + row // 5 * 3e-5})
            seen = pd.DataFrame({"tree_id": trees.add_trees(conn, block_id, places), "number": number, "flags": ""})
            seen[MEASURED] = rng.normal(70, 4, (ROW_TREES, len(MEASURED)))
            facts = {
                "block_id": block_id,
                "name": f"row-{row}.laz",
                "sha256": str(row),
                "captured_on": date(2026, 8, 1),
            }
            facts |= {"points": 1, "model_version": "none", "tree_count": ROW_TREES, "notes": ""}
            scans.add_scan(conn, facts, seen.assign(fruit_count=rng.poisson(90, ROW_TREES)), pd.DataFrame())
            points, fruit_m = np.zeros(1, POINT), np.zeros((0, 4))
            np.savez(farm.preview_file(str(row)), points_0=points, points_1=points, fruit_0=fruit_m, fruit_1=fruit_m)


def time_pages(page: Page, count: int, port: int) -> dict[str, float]:
    seconds: dict[str, list[float]] = {name: [] for name in STEPS}
    with TemporaryDirectory() as folder:
        plant(Farm(Path(folder)), count)
        command = [sys.executable, "-m", "cli", "serve", "--port", str(port)]
        settings = os.environ | {"POMARIUM_DATA": folder, "POMARIUM_DATABASE_URL": ""}
        with subprocess.Popen(command, env=settings, stdout=subprocess.DEVNULL) as server:
            try:
                time.sleep(12)  # for the server and its worker to finish starting
                page.goto(f"http://127.0.0.1:{port}")
                for name, (role, label, sign) in list(STEPS.items()) * 3:
                    time.sleep(2)  # Without a GPU, the browser is still drawing the last view.
                    control = page.get_by_role(role, name=label).first  # type: ignore[arg-type]
                    control.wait_for()
                    start = time.perf_counter()
                    control.dispatch_event("click")
                    page.wait_for_function("sign => document.body.textContent.includes(sign)", arg=sign, polling=10)
                    seconds[name].append(time.perf_counter() - start)
            finally:
                server.terminate()
    return {name: round(median(times), 2) for name, times in seconds.items()}


def main(count: int = 50_000, port: int = 8599) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
        )
        small, large = (time_pages(browser.new_page(), size, port) for size in (ROW_TREES, count))
    ratios = {name: round(large[name] / small[name], 1) for name in STEPS}
    print(json.dumps({"small_s": small, "large_s": large, "large_over_small": ratios}, indent=2))


if __name__ == "__main__":
    typer.run(main)
