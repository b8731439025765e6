import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import typer
from playwright.sync_api import sync_playwright

from benchmarks.breadth.commands import time_commands
from benchmarks.breadth.farms import SIZES, write_files
from benchmarks.breadth.served import time_map, time_pages, time_uploads, time_webhook
from benchmarks.browser import chromium, serving


def time_farm(folder: Path, size: str, seed: int, port: int, pages: bool) -> Iterator[tuple[str, str, float]]:
    os.environ["POMARIUM_DATA"] = str(folder / "farm")
    if not folder.exists():
        tables = write_files(folder / "files", SIZES[size], seed)
        yield from (("command", *each) for each in time_commands(folder / "files", tables))
    if not pages:
        return
    with sync_playwright() as playwright, serving(folder / "farm", port) as address:
        page = chromium(playwright).new_page(viewport={"width": 1440, "height": 900})
        page.goto(f"{address}/settings")
        for visit in ("page, first visit", "page"):
            yield from ((visit, *each) for each in time_pages(page))
        yield from (("page", *each) for each in time_map(page, address))
        yield from (("webhook", *each) for each in time_webhook(port))
        yield from (("page", *each) for each in time_uploads(page, address, folder / "files" / "tile.laz"))


def main(seed: int | None = None, port: int = 8599, keep: Path | None = None, pages: bool = True) -> None:
    """The seed is a fresh one unless given. `--keep FOLDER` saves the farms, and a later run times only their pages."""
    seed = 10_000_000 + secrets.randbelow(10**6) if seed is None else seed
    for name in [name for name in os.environ if name.startswith("POMARIUM_")]:  # Never into real records.
        del os.environ[name]
    os.environ["POMARIUM_WEBHOOK_TOKEN"], times = secrets.token_hex(), []
    with TemporaryDirectory() as scratch:
        for size in SIZES:
            for door, step, seconds in time_farm(Path(keep or scratch) / size, size, seed, port, pages):
                typer.echo(f"{size}, {door}, {step}: {seconds:.2f} s", err=True)
                times.append((door, step, size, seconds))
    table = pd.DataFrame(times, columns=["door", "step", "size", "seconds"])
    table = table.pivot_table("seconds", ["door", "step"], "size", sort=False).reindex(columns=list(SIZES))
    print(f"Seconds, with seed {seed}:\n{table.assign(ratio=table.large / table.small).round(3).to_string()}")


typer.run(main)
