"""The work that `benchmarks.kills` cuts off, and how it tells what a farm then holds."""

import hashlib
import io
import json
import shutil
from collections.abc import Callable
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch
from zipfile import ZipFile

import pandas as pd
from sqlalchemy import select

from db import connect, jobs
from db.connect import writing
from db.migrating import known_revisions
from db.models import Base
from engine.scan.write import write_labelled
from engine.simulate.row import RowPlan
from engine.simulate.truth import Visit, simulate
from scheduler.backups.contents import STORED, Manifest, kept_files
from scheduler.backups.daily import BACK_UP
from scheduler.backups.restoring import restore
from scheduler.backups.saving import save_backup, sha256_of
from scheduler.details import Details
from scheduler.farm import Farm
from scheduler.importing import take_in
from scheduler.sensors import readings
from scheduler.sensors.live import receive
from scheduler.worker import rescore_now, see_through

Acknowledge = Callable[[], object]
STORED_FARM = max((Path(__file__).parents[1] / "tests" / "storage" / "farms").glob("????.zip"))
UPLINKS = 15
# Queues and caches, and what is different each time. An import that was taken back leaves its sensors' names.
PASSING_TABLES = {"jobs", "settings", "arrivals", "hourly", "changes", "sensors"}
PASSING_COLUMNS = "_at", "_id", "revision", "changed_s", "scored_s"
NEXT_VERSION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9999", "{}"


def upgrade():
    op.execute("UPDATE hand_counts SET hand_count = hand_count + 1")
    with op.batch_alter_table("trees", table_kwargs={{"sqlite_autoincrement": True}}) as batch:
        batch.add_column(sa.Column("planted", sa.Date()))
        batch.alter_column("name", nullable=True)
"""


def prepare(farm: Farm) -> None:
    """The stored farm, with a logger's file and a pruning that is yet to be scored."""
    restore(farm, STORED_FARM)
    _give(farm, _logger("old"), "old.csv", timezone="UTC")
    _give(farm, b"block,tree,date\nNorth,R1-T4,2025-07-12", "prunings.csv")
    farm.close()


def _give(farm: Farm, content: bytes, name: str, **details: Any) -> None:
    with patch.multiple(readings, BATCH=500, PAUSE_S=0, TURN_S=0.002):  # Several transactions, as for years of them.
        if job_id := take_in(farm, io.BytesIO(content), Details(name, **details)).job_id:
            see_through(farm, job_id, lambda share: None)


@cache
def _logger(sensor: str) -> bytes:
    times = pd.date_range("2025-05-01", periods=2000, freq="10min")
    return pd.DataFrame({"time": times, "sensor": sensor, "air_temperature": times.hour}).to_csv(index=False).encode()


def import_scan(farm: Farm, acknowledge: Acknowledge) -> None:
    if not (path := farm.folder.with_name("tree.laz")).exists():
        truth = simulate(Visit(RowPlan(trees=1, size=0.5), seed=900_001, spacing_m=0.008)).truth
        write_labelled(path, truth.scan, truth.labels)
    _give(farm, path.read_bytes(), path.name, block="Young", day=date(2025, 8, 1), units="m", up="z", device="cpu")


def import_readings(farm: Farm, acknowledge: Acknowledge) -> None:
    _give(farm, _logger("new"), "new.csv", timezone="UTC")


def read_anew(farm: Farm, acknowledge: Acknowledge) -> None:
    _give(farm, _logger("old"), "old.csv", timezone="+02:00")


def import_counts(farm: Farm, acknowledge: Acknowledge) -> None:
    rows = (f"alder,R1-T{n},2025-08-09,{n}" for n in range(1, 30))
    _give(farm, "\n".join(["block,tree,date,fruit_count", *rows]).encode(), "counts.csv")


def take_uplinks(farm: Farm, acknowledge: Acknowledge) -> None:
    for minute in range(UPLINKS):
        event = {"deviceInfo": {"deviceName": "live"}, "time": f"2025-06-21T12:{minute:02}:00Z", "fPort": 1}
        receive(farm, json.dumps(event | {"object": {"temperature": minute}}).encode(), "webhook")
        acknowledge()


def rescore(farm: Farm, acknowledge: Acknowledge) -> None:
    rescore_now(farm)


def back_up(farm: Farm, acknowledge: Acknowledge) -> None:
    save_backup(farm, farm.folder / "out" / "farm.zip")


def back_up_daily(farm: Farm, acknowledge: Acknowledge) -> None:
    with writing(farm.database) as conn:
        job_id = jobs.enqueue(conn, BACK_UP, BACK_UP, "the daily backup", {})
    see_through(farm, job_id, lambda share: None)


def restore_over(farm: Farm, acknowledge: Acknowledge) -> None:
    restore(farm, STORED_FARM, replace=True)


def migrate(farm: Farm, acknowledge: Acknowledge) -> None:
    """Within `next_version`."""
    farm.database.connect().close()


def next_version(folder: Path) -> Any:
    """A context in which pomarium has one more migration, which rebuilds a table that many others refer to."""
    if not (scripts := folder / "migrations").exists():
        shutil.copytree(connect.MIGRATIONS, scripts)
        (scripts / "versions" / "9999_next.py").write_text(NEXT_VERSION.format(known_revisions()[0]))
    return patch.object(connect, "MIGRATIONS", scripts)


def holdings(farm: Farm) -> dict[str, Any]:
    """Each table's number of rows and their digest, and the names of the given files."""
    found: dict[str, Any] = {}
    with writing(farm.database) as conn:  # The server may still be committing for a client that is dead.
        for name, query in _QUERIES.items():
            rows = sorted(map(repr, conn.execute(query)))
            found[name] = len(rows), hashlib.sha256("".join(rows).encode()).hexdigest()[:8]
    found["files"] = sorted(path.name for path in (farm.folder / "files").iterdir())
    return found


_QUERIES = {
    table.name: select(*(x for x in table.c if x.name != "id" and not x.name.endswith(PASSING_COLUMNS)), 1).where(
        *([table.c.readings > 0] if table.name == "channels" else [])
    )
    for table in Base.metadata.sorted_tables
    if table.name not in PASSING_TABLES
}


def check_backups(farm: Farm) -> int:
    """Each that bears a backup's name must be whole. Returns their number."""
    for path in (paths := list(farm.folder.glob("*/*.zip"))):
        with ZipFile(path) as archive:
            assert archive.testzip() is None, f"{path.name} is damaged"
            for name, saved in Manifest.read(archive).files.items():
                assert saved.member or sha256_of(path.with_name(STORED) / saved.sha256) == saved.sha256, name
    return len(paths)


def files_left(farm: Farm) -> list[str]:
    """What is stored, and anything unfinished."""
    strays = (path for place in ("scratch/*", "tiles/*", "restoring", "**/*.part") for path in farm.folder.glob(place))
    return [*kept_files(farm.folder), *map(str, strays)]


CASES = (
    *(import_scan, import_readings, read_anew, import_counts, take_uplinks),
    *(rescore, back_up, back_up_daily, restore_over, migrate),
)
