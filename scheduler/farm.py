"""Where a farm's records are kept."""

import os
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from threading import RLock

from platformdirs import user_data_path
from sqlalchemy import Engine

from scheduler.disk import move_for_good, remove

NEW_FILE = "new-file"  # a note in a scratch folder: the SHA-256 of what was moved from there into the records
TILES = "tiles"

_databases: dict["Farm", Engine] = {}
_opening = RLock()


@dataclass(frozen=True)
class Farm:
    folder: Path
    database_url: str | None = None  # in place of the folder's SQLite file
    is_demo: bool = False

    @property
    def database(self) -> Engine:
        """Opened on first use: brought up to this version, and cleared of what a killed process left half done."""
        with _opening:
            if self not in _databases:  # By name, since both work on a Farm.
                _databases[self] = resolve_name("scheduler.opening:open_records")(self)
                resolve_name("scheduler.leftovers:clear_up")(self)
            return _databases[self]

    def close(self) -> None:
        """Its next use opens it anew."""
        with _opening:
            if database := _databases.pop(self, None):
                database.dispose()

    def given_file(self, sha256: str) -> Path:
        """A scan or a table, as it was given."""
        return self.folder / "files" / sha256

    def keep_file(self, copy: Path, sha256: str) -> None:
        """From `copied_in`, within the transaction that records it. The note tells what to undo if that never ends."""
        if not self.given_file(sha256).exists():
            copy.with_name(NEW_FILE).write_text(sha256, "utf-8")
        move_for_good(copy, self.given_file(sha256))

    def preview_file(self, sha256: str, model_version: str) -> Path:
        """A recount writes a new one, so the stored results always have theirs."""
        return self.folder / "previews" / f"{sha256}-{model_version[-8:]}.npz"

    def tiles_folder(self, sha256: str, purpose: str) -> Path:
        """Unfinished work on a scan, from which a job that was cut off goes on."""
        return self.folder / TILES / f"{sha256[:32]}-{purpose}"

    def remove_files(self, sha256: str) -> None:
        for path in (self.given_file(sha256), *(self.folder / "previews").glob(f"{sha256}-*")):
            remove(path)


def own_farm() -> Farm:
    folder = Path(os.environ.get("POMARIUM_DATA") or user_data_path("pomarium", appauthor=False))
    return Farm(folder.expanduser().resolve(), os.environ.get("POMARIUM_DATABASE_URL") or None)


def demo_farm() -> Farm:
    """A folder and a database of its own, so that simulated trees never enter real totals."""
    return Farm(own_farm().folder / "demo", is_demo=True)
