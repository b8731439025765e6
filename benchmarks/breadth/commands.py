"""Each command as a whole process. Together they fill the farm that the pages then show."""

import os
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.timing import run_pomarium
from engine.names import Export
from scheduler.exporting.registry import PRODUCTS

SYSTEM = ("--system", "tall-spindle")
NEED_MORE = {Export.GAPS, Export.OBSTACLES, Export.AUDITS, Export.PHOTO_CUTS}  # records that these farms lack


def time_commands(files: Path, tables: list[Path]) -> Iterator[tuple[str, float]]:
    out, row, bare = files / "out", files / "row.laz", files / "bare.laz"
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(files / "compiled")):
        yield "segment, first run after install", run_pomarium("segment", row, "--out", out, "--no-cloud").seconds
    commands: dict[str, tuple[object, ...]] = {
        "--help": ("--help",),
        "inspect a scan": ("inspect", row),
        "segment --no-cloud": ("segment", row, "--out", out / "counts", "--no-cloud"),
        "segment": ("segment", row, "--out", out),
        "prune a bare scan": ("prune", bare, *SYSTEM, "--out", out),
        "prune a photo": ("prune", files / "photo.jpg", *SYSTEM, "--out", out),
        "inspect readings": ("inspect", files / "readings.csv"),
        **{f"import {table.stem}": ("import", table) for table in tables},
        "import a scan": ("import", row, "--block", "Scanned", "--date", "2025-08-20"),
        "import a bare scan, and plan it": (
            "import",
            bare,
            "--block",
            "Block 1",
            "--date",
            "2025-12-01",
            "--row",
            "99",
        ),
        "rescore, with nothing new": ("rescore",),
        "learn": ("learn",),
    }
    for what, product in PRODUCTS.items():
        for suffix in product.suffixes[: 9 if what is Export.TREES else 1] * (what not in NEED_MORE):
            commands[f"export {what} {suffix}"] = ("export", what, "--out", out / f"{what}{suffix}")
    commands["backup"] = ("backup", "--out", out / "backup.zip")
    for name, arguments in commands.items():
        yield name, run_pomarium(*arguments, may_refuse=True).seconds
    with patch.dict(os.environ, POMARIUM_DATA=str(files / "restored")):
        yield "restore", run_pomarium("restore", out / "backup.zip").seconds
