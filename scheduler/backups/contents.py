"""What a backup holds: a zip of `tables/NAME.jsonl`, `stored/...` and, written last, `manifest.json`.

Each line of a table is a list of rows. A backup that pomarium takes by itself holds no stored files: they lie beside
it, in a folder `stored` that it shares with the others, under their SHA-256.
"""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from zipfile import ZipFile

FORMAT, MANIFEST, STORED = 1, "manifest.json", "stored"
LONGEST_LINE, LARGEST_MANIFEST = 32 << 20, 256 << 20  # bytes; that is a million files
GIVEN = "files"  # These never change, and are named by their SHA-256.
FARM_ID = "farm-id"
IDENTITY = FARM_ID, "mqtt-client-id"
# All else in a farm's folder is the database, the demo, the inbox, backups or scratch.
KEPT = re.compile(rf"{GIVEN}|previews|weights|[\w-]+\.safetensors|{'|'.join(IDENTITY)}")
PLAIN = re.compile(r"\w[\w.-]{0,200}(/\w[\w.-]{0,200}){0,3}", re.ASCII)  # It cannot lead out of a folder.


@dataclass(frozen=True)
class SavedTable:
    columns: list[str]
    rows: int
    last_id: int


@dataclass(frozen=True)
class SavedFile:
    sha256: str
    size: int
    member: str | None  # its name in the zip; None if it lies beside it


@dataclass(frozen=True)
class Manifest:
    format: int
    revision: str
    made_utc: str
    tables: dict[str, SavedTable]
    files: dict[str, SavedFile]  # by their paths from the farm's folder

    @classmethod
    def read(cls, archive: ZipFile) -> Self:
        with archive.open(MANIFEST) as file:
            said = json.loads(file.read(LARGEST_MANIFEST))
        if said["format"] != FORMAT:
            return cls(said["format"], "", "", {}, {})
        tables = {name: SavedTable(**each) for name, each in said["tables"].items()}
        files = {name: SavedFile(**each) for name, each in said["files"].items()}
        for name, each in files.items():
            if not (is_kept(name) and re.fullmatch("[0-9a-f]{64}", each.sha256) and each.size >= 0):
                raise ValueError(f"it names a file that is no part of a farm, {name[:80]!r}")
        return cls(FORMAT, said["revision"], str(said["made_utc"]), tables, files)

    def in_words(self) -> str:
        return f"{sum(each.rows for each in self.tables.values()):,} rows and {len(self.files):,} files"


def table_member(name: str) -> str:
    return f"tables/{name}.jsonl"


def is_kept(name: str) -> bool:
    top, _, rest = name.partition("/")
    in_its_place = bool(rest) == (top in (GIVEN, "previews", "weights"))
    return bool(PLAIN.fullmatch(name) and KEPT.fullmatch(top)) and in_its_place and not name.endswith(".part")


def kept_entries(folder: Path) -> list[Path]:
    return sorted(each for each in folder.iterdir() if KEPT.fullmatch(each.name))


def kept_files(folder: Path) -> list[str]:
    """Their paths from the farm's folder."""
    found = []
    for top in kept_entries(folder):
        found += [top.name] * top.is_file()
        for parent, _, names in os.walk(top, onerror=_unless_gone):
            within = Path(parent).relative_to(folder).as_posix()
            found += [f"{within}/{name}" for name in names]
    return sorted(filter(is_kept, found))


def _unless_gone(error: OSError) -> None:
    """A folder that cannot be read must not pass for an empty one."""
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error
