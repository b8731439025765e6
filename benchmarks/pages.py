"""How long each page takes to answer in Chromium with 50,000 made-up trees and five seasons, beside 100 trees."""

import io
import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import typer
from playwright.sync_api import Browser, Page, Playwright, sync_playwright

from dashboard.app import PAGES, SECTIONS
from scheduler.details import Details
from scheduler.farm import Farm
from scheduler.importing import take_in

ROW_TREES, BLOCK_ROWS, SEASONS = 100, 50, range(2021, 2026)
LINKS = {  # each page, and what shows that it has answered
    "Scans": "Count the fruit",
    "Surveys": "A change here holds",
    "Review": "Nothing needs a look",
    "Blocks": "All blocks",
    "Settings": "Count all scans again",
    "Overview": "Needs attention",
    "Forecast and thinning": "One-page report",
    "Exports": "Make the file",
    "Tree": "History",
    "Yield map": "Download CSV",
}
TABS = {
    "Hand counts": "15 of 15",
    "Forecast": "How the forecasts did",
    "Thinning": "Print the list",
    "Estimate": "One-page report",
}
COLOURS = {"Fruit size": "Fruit diameter, mm", "Count": "Fruit on the tree"}
# The click and the wait are both in the page, so that the time holds nothing of Playwright's own.
TIMED = """async ([control, sign]) => {
    const start = performance.now();
    control?.click();
    while (!document.body.textContent.includes(sign)) {
        if (performance.now() - start > 15000) throw new Error(`The page never showed: ${sign}`);
        await new Promise(done => setTimeout(done, 5));
    }
    return (performance.now() - start) / 1000;
}"""


def plant(farm: Farm, count: int) -> float:
    """A table of counts for each season, through the usual import. Returns the seconds that one takes."""
    rng, (row, position) = np.random.default_rng(0), np.divmod(np.arange(count), ROW_TREES)
    block, row = np.divmod(row, BLOCK_ROWS)
    trees = pd.DataFrame({"block": [f"Block {n + 1}" for n in block], "row": row + 1, "position": position + 1})
    trees = trees.assign(lon=7 + (position + block % 5 * 110) * 1.5e-5, lat=50 + (row + block // 5 * 53) * 3e-5)
    felled, start = rng.random(count), time.perf_counter()
    for age, year in enumerate(SEASONS):
        counts = trees.assign(date=f"{year}-08-20", fruit=rng.poisson(90, count), fruit_size=rng.normal(70, 4, count))
        counts["status"] = np.where(felled < 0.01 * age, "missing", "counted")
        take_in(farm, io.BytesIO(counts.round(7).to_csv(index=False).encode()), Details(f"{year}.csv"))
    seconds = (time.perf_counter() - start) / len(SEASONS)
    _calibrate(farm, trees[(felled > 0.05) & (trees.row == 1)].groupby("block").head(15), count)
    return seconds


def _calibrate(farm: Farm, chosen: pd.DataFrame, count: int) -> None:
    """With what else a forecast and a thinning list need."""
    names = chosen.assign(tree=[f"1-{position}" for position in chosen.position])[["block", "tree"]]
    blocks, rng = names[["block"]].drop_duplicates(), np.random.default_rng(1)
    tables = [blocks.assign(system="tall-spindle", planted_trees=count // len(blocks), area_ha=1.7)]
    for year in SEASONS:
        tables.append(names.assign(date=f"{year}-08-21", hand_count=rng.poisson(115, len(names))))
        tables.append(blocks.assign(year=year, full_bloom=f"{year}-04-24", harvest=f"{year}-09-15", harvest_kg=1e5))
    for table in tables:
        take_in(farm, io.BytesIO(table.to_csv(index=False).encode()), Details("table.csv"))


def open_menu(page: Page, title: str) -> None:
    """The section of the navigation that holds a page."""
    section = next(section for section, names in SECTIONS.items() if title in (PAGES[name][1] for name in names))
    page.get_by_test_id("stTopNavSection").filter(has_text=section, visible=True).click()


def timed(page: Page, role: str, name: str, sign: str) -> float:
    time.sleep(3)  # Without a GPU, the browser is still drawing the last view.
    if role == "menuitem":
        open_menu(page, name)
    control = page.get_by_role(role, name=name).first  # type: ignore[arg-type]
    return float(page.evaluate(TIMED, [control.element_handle(), sign]))


@contextmanager
def serving(folder: Path, port: int) -> Iterator[subprocess.Popen[bytes]]:
    command = [sys.executable, "-m", "cli", "serve", "--port", str(port)]
    settings = os.environ | {"POMARIUM_DATA": str(folder), "POMARIUM_DATABASE_URL": ""}
    with subprocess.Popen(command, env=settings, stdout=subprocess.DEVNULL) as server:
        try:
            time.sleep(15)  # for the server and its workers to finish starting
            yield server
        finally:
            server.terminate()


def chromium(playwright: Playwright) -> Browser:
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"])


def time_round(page: Page, one_row: bool) -> dict[str, float]:
    seconds = {}
    for name, sign in LINKS.items():
        seconds[name] = timed(page, "menuitem", name, sign)
        if name == PAGES["crop"][1]:
            seconds |= {f"Tab: {tab}": timed(page, "tab", tab, sign) for tab, sign in TABS.items()}
    seconds["Change of colour"] = max(timed(page, "radio", name, sign) for name, sign in COLOURS.items())
    box = page.get_by_test_id("stDeckGlJsonChart").bounding_box()
    assert box
    tooltip = page.locator(".deck-tooltip")
    for step in range(20):
        page.mouse.move(
            box["x"] + box["width"] / 2 + 20 + 2 * step, box["y"] + box["height"] / 2 - (0 if one_row else 60 + step)
        )
        time.sleep(3)
        if tooltip.is_visible():
            break
    time.sleep(3)
    page.evaluate("() => { const now = Date.now(); window.clock = Date.now; Date.now = () => now }")
    page.mouse.down()
    time.sleep(3)  # deck.gl finds the mark on the press, by drawing them all again.
    start = time.perf_counter()
    page.mouse.up()
    page.evaluate(TIMED, [None, "History"])
    seconds["Click on the map"] = time.perf_counter() - start
    page.evaluate("() => { Date.now = window.clock }")
    return seconds


def time_pages(page: Page, folder: Path, count: int, port: int) -> dict[str, dict[str, float]]:
    """The first visit after the server starts, and the median of three later ones."""
    imported = {} if folder.exists() else {"Import a season": plant(Farm(folder), count)}
    rounds = defaultdict(list)
    with serving(folder, port):
        page.goto(f"http://127.0.0.1:{port}/settings")
        for _ in range(4):
            for name, seconds in time_round(page, one_row=count == ROW_TREES).items():
                rounds[name].append(seconds)
    first = {name: times[0] for name, times in rounds.items()}
    return {"first": first | imported, "later": {name: median(times[1:]) for name, times in rounds.items()}}


def main(count: int = 50_000, port: int = 8599, keep: Path | None = None) -> None:
    """`--keep FOLDER` saves the made-up farms there, which makes the next run quicker."""
    with sync_playwright() as playwright, TemporaryDirectory() as scratch:
        browser = chromium(playwright)
        figures: dict[tuple[int, str], dict[str, float]] = {}
        for size in (ROW_TREES, count):
            with browser.new_page(viewport={"width": 1440, "height": 900}) as page:
                timed = time_pages(page, Path(keep or scratch) / str(size), size, port)
            figures |= {(size, visit): seconds for visit, seconds in timed.items()}
    table = pd.DataFrame(figures)
    print(table.assign(ratio=table[count, "later"] / table[ROW_TREES, "later"]).round(2).to_string())


if __name__ == "__main__":
    typer.run(main)
