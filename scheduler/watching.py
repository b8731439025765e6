"""Tell when the files in a folder have finished arriving."""

import os
import re
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

SETTLE_S = 3.0
PATIENCE_S = 30.0  # for an empty file to fill, and for the rest of files that were dropped together
FOLLOW_S = 3600.0
PASSING = re.compile(
    r"[.~].*|.*(~|#|\.(tmp|temp|part|partial|filepart|crdownload|download|swp|lock|!sync))|thumbs\.db|desktop\.ini"
    r"|__MACOSX|@eaDir",
    re.IGNORECASE,
)

Mark = tuple[int, int]


def files_in(folder: Path, leave: Collection[str] = ()) -> list[Path]:
    """At any depth, less links, and hidden and temporary files."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in leave and not PASSING.fullmatch(name)]
        found += [Path(parent, name) for name in names if not PASSING.fullmatch(name)]
    return sorted(path for path in found if path.is_file() and not path.is_symlink())


def _mark(path: Path) -> Mark | None:
    with suppress(OSError):
        return (now := path.stat()).st_size, now.st_mtime_ns
    return None


@dataclass
class Watch:
    """It goes by its own clock, since a copy can bring an old time with it, and a file server's can be wrong."""

    seen: dict[Path, tuple[Mark | None, float]] = field(default_factory=dict)  # and since when it has been so
    moved: dict[Path, tuple[Path, Mark | None, float]] = field(default_factory=dict)

    def settled(self, paths: list[Path]) -> list[Path]:
        now, marks = time.monotonic(), {path: _mark(path) for path in paths}
        self.seen = {
            path: self.seen[path] if path in self.seen and self.seen[path][0] == mark else (mark, now)
            for path, mark in marks.items()
        }
        still_s = {path: now - since for path, (_, since) in self.seen.items() if since < inf}
        wait_s = SETTLE_S if min(still_s.values(), default=0) >= SETTLE_S else PATIENCE_S
        return [
            path
            for path, age_s in still_s.items()
            if (mark := marks[path]) and age_s >= (wait_s if mark[0] else PATIENCE_S)
        ]

    def has_changed(self, path: Path) -> bool:
        return _mark(path) != self.seen[path][0]

    def pass_over(self, path: Path) -> None:
        """Until it changes."""
        self.seen[path] = _mark(path), inf

    def follow(self, origin: Path, moved: Path) -> None:
        self.moved[moved] = origin, _mark(moved), time.monotonic()

    def bring_back_grown(self) -> None:
        """A copy that had only stalled goes on writing to the file, wherever that was moved."""
        for path, (origin, mark, since) in list(self.moved.items()):
            if (now := _mark(path)) is None or mark is None or time.monotonic() - since > FOLLOW_S:
                del self.moved[path]
            elif now[0] > mark[0] and not origin.exists():
                with suppress(OSError):
                    path.rename(origin)
