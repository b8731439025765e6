"""How long the Pruning scores page takes in Chromium with 50,000 prunings, beside 500. Their scores are made up."""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import typer
from playwright.sync_api import Page, sync_playwright

from benchmarks.pages import SEASONS, chromium, serving, timed
from db.connect import writing
from db.frames import insert_rows
from db.models.prunings import StandingRow
from scheduler.demo.records import give
from scheduler.farm import Farm
from scheduler.scores.cases import Casebook
from scheduler.scores.listing import DECIDED
from scheduler.scores.methods import block_methods
from scheduler.scores.rescoring import stamps_of
from scheduler.worker import rescore_now

VIEWS = [  # what to click, and what shows that it has answered
    ("menuitem", "Pruning scores", "A whole block's score colours"),
    ("tab", "Trends", "A few trees say little"),
    ("tab", "Prunings", "Download daily scores"),
    ("tab", "Overview", "A whole block's score colours"),  # The page comes back on the tab that it was left on.
    ("menuitem", "Settings", "Count all scans again"),
]


def plant(farm: Farm, count: int) -> None:
    rng, (year, tree) = np.random.default_rng(0), np.divmod(np.arange(count), count // len(SEASONS))
    rows = pd.DataFrame({"block": tree // 1000, "tree": [f"{n // 50 + 1}-{n % 50 + 1}" for n in tree % 1000]})
    rows = rows.assign(date=[f"{SEASONS[n]}-07-10" for n in year], crew=rng.choice(list("ABCDEF"), count))
    give(farm, "prunings.csv", rows.to_csv(index=False))
    blocks = rows[["block"]].drop_duplicates().assign(lat=50, lon=7, system="tall-spindle")
    give(farm, "blocks.csv", blocks.to_csv(index=False))
    with writing(farm.database) as conn:
        book = Casebook.read(conn)
        standings = pd.DataFrame({"pruning_id": book.prunings.index, "season": [x.year for x in book.prunings.day]})
        standings = standings.assign(
            stamp=stamps_of(farm, book, block_methods(conn, farm)).to_numpy(),
            verdict=rng.choice(DECIDED, count),
            score=rng.random(count),
            measures=[[]] * count,
            digests=[bytes(480)] * count,
            why="Made up. " * 15,
            **dict.fromkeys(("light", "angle", "microclimate"), "pass"),
            **dict.fromkeys(("rules_only", "rests_on_air", "learned"), False),
            **{"days": 60, "sensed": True, "scored_s": 0, "first_s": 0, "end_s": 0},
        )
        insert_rows(conn, StandingRow, standings)


def time_views(page: Page, folder: Path, count: int, port: int) -> dict[str, dict[str, float]]:
    """The first visit after the server starts, and the median of three later ones."""
    if not folder.exists():
        plant(Farm(folder), count)
    start = time.process_time()
    rescore_now(Farm(folder))
    unchanged = {"Re-score with nothing changed, processor": time.process_time() - start}
    with serving(folder, port):
        page.goto(f"http://127.0.0.1:{port}/settings")
        first, *later = ({view[1]: timed(page, *view) for view in VIEWS} for _ in range(4))
    return {"first": first | unchanged, "later": {name: median(each[name] for each in later) for name in first}}


def main(count: int = 50_000, port: int = 8599, keep: Path | None = None) -> None:
    """`--keep FOLDER` saves the made-up farms there."""
    figures: dict[tuple[int, str], dict[str, float]] = {}
    with sync_playwright() as playwright, TemporaryDirectory() as scratch:
        page = chromium(playwright).new_page(viewport={"width": 1440, "height": 900})
        for size in (count // 100, count):
            seconds = time_views(page, Path(keep or scratch) / str(size), size, port)
            figures |= {(size, visit): each for visit, each in seconds.items()}
    table = pd.DataFrame(figures)
    print(table.assign(ratio=table[count, "later"] / table[count // 100, "later"]).round(2).to_string())


if __name__ == "__main__":
    typer.run(main)
