"""Refuse viewers where the writing happens, so that no page has to remember to."""

import os
import re
import sys
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, event

from scheduler.access.acting import NotAllowedError, may_edit

READS = re.compile(r"[\s(]*(select|with|begin|pragma|set|show)\b", re.IGNORECASE)
WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# Python's audit events, and how many of their first arguments are paths.
FILE_EVENTS = dict.fromkeys(("open", "os.mkdir", "os.remove", "os.rmdir", "os.truncate", "shutil.rmtree"), 1)
FILE_EVENTS |= dict.fromkeys(("os.rename", "os.link", "os.symlink"), 2)


def refuse_viewers(*folders: Path) -> None:
    """For the rest of this process: in any database, and in these folders."""
    kept = [folder.resolve() for folder in folders]

    def check_files(name: str, arguments: tuple[Any, ...]) -> None:
        if name not in FILE_EVENTS or (name == "open" and not arguments[2] & WRITING_FLAGS) or may_edit():
            return
        paths = [Path(os.fsdecode(x)).resolve() for x in arguments[: FILE_EVENTS[name]] if not isinstance(x, int)]
        if any(path.is_relative_to(folder) for path in paths for folder in kept):
            raise NotAllowedError

    sys.addaudithook(check_files)
    event.listen(Engine, "begin", _check_transaction)
    event.listen(Engine, "before_cursor_execute", _check_statement)


def _check_transaction(conn: Connection) -> None:
    if conn.get_execution_options().get("writes") and not may_edit():
        raise NotAllowedError


def _check_statement(conn: Connection, cursor: Any, statement: str, parameters: Any, context: Any, many: bool) -> None:
    if (not READS.match(statement) or getattr(context, "is_crud", False)) and not may_edit():
        raise NotAllowedError
