"""Where a farm's records are kept."""

import os
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from alembic.util import CommandError
from platformdirs import user_data_path
from sqlalchemy import URL, Engine
from sqlalchemy.exc import SQLAlchemyError

from db.connect import open_database
from engine.errors import PomariumError


@dataclass(frozen=True)
class Farm:
    folder: Path
    database_url: str | None = None  # in place of the folder's SQLite file
    is_demo: bool = False

    @property
    def database(self) -> Engine:
        return _opened(self)

    def given_file(self, sha256: str) -> Path:
        """A scan or a table, as it was given."""
        return self.folder / "files" / sha256

    def preview_file(self, sha256: str, model_version: str) -> Path:
        """A recount writes a new one, so the stored results always have theirs."""
        return self.folder / "previews" / f"{sha256}-{model_version[-8:]}.npz"

    def remove_files(self, sha256: str) -> None:
        for path in (self.given_file(sha256), *(self.folder / "previews").glob(f"{sha256}-*")):
            shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)


def own_farm() -> Farm:
    folder = Path(os.environ.get("POMARIUM_DATA") or user_data_path("pomarium", appauthor=False))
    return Farm(folder.expanduser().resolve(), os.environ.get("POMARIUM_DATABASE_URL") or None)


def demo_farm() -> Farm:
    """A folder and a database of its own, so that simulated trees never enter real totals."""
    return Farm(own_farm().folder / "demo", is_demo=True)


@cache
def _opened(farm: Farm) -> Engine:
    sqlite = URL.create("sqlite", database=str(farm.folder / "pomarium.db"))
    try:
        farm.folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # A farm's records are private to its user.
        for name in ("files", "previews"):
            (farm.folder / name).mkdir(exist_ok=True)
        return open_database(farm.database_url or sqlite)
    except CommandError as error:
        raise PomariumError(
            f"{farm.folder}: these records are from another version of pomarium, and were left untouched. "
            "Install that version, or set POMARIUM_DATA to a new folder."
        ) from error
    except (OSError, SQLAlchemyError, ImportError) as error:
        cause = str(getattr(error, "orig", error)).splitlines()[0]
        raise PomariumError(
            f"{farm.folder}: the records cannot be opened ({cause}). Check POMARIUM_DATA and POMARIUM_DATABASE_URL."
        ) from error
