"""The record of who changed what. Its line is stored in the transaction that makes the change."""

import getpass
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import pandas as pd
from sqlalchemy import Connection, Engine, event

from db import accounts
from db.connect import writing
from db.models import Base
from scheduler.access.acting import Actor, Role, acting, actor, deed, doing
from scheduler.access.hiding import without_secrets
from scheduler.farm import Farm
from scheduler.words import printable

WRITE = re.compile(r'\s*(?:insert\s+into|update|delete\s+from)\s+"?(\w+)', re.IGNORECASE)
TOUCHED = "tables_touched"
UNRECORDED = {"changes", "logins"}
MOST_LETTERS = 2000


@cache
def record_changes() -> None:
    """For the rest of this process, in any database."""
    event.listen(Engine, "begin", lambda conn: conn.info.pop(TOUCHED, None))
    event.listen(Engine, "after_cursor_execute", _note_table)
    event.listen(Engine, "commit", _record)


@contextmanager
def commanding(arguments: Sequence[str]) -> Iterator[None]:
    """A command is recorded as it was typed, under the name of the system's user."""
    record_changes()
    with acting(Actor(_system_user(), Role.EDITOR, "command")), doing(f"Ran: pomarium {shlex.join(arguments)}"):
        yield


def record(farm: Farm, words: str) -> None:
    """For a change that is made to files alone."""
    if who := actor():
        with writing(farm.database) as conn:
            _add(conn, who, words)


def all_changes(farm: Farm) -> pd.DataFrame:
    with farm.database.connect() as conn:
        return accounts.changes(conn)


def _system_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under a number that has no name.
        return "unnamed user"


def _note_table(conn: Connection, cursor: Any, statement: str, parameters: Any, context: Any, many: bool) -> None:
    written = WRITE.match(statement)
    if written and (cursor.rowcount or cursor.description):  # With RETURNING, rows are counted only when fetched.
        conn.info.setdefault(TOUCHED, set()).add(written[1])


def _record(conn: Connection) -> None:
    tables = (conn.info.pop(TOUCHED, set()) & set(Base.metadata.tables)) - UNRECORDED
    if not tables or (who := actor()) is None:
        return
    if now := deed.get():
        if not now.recorded:
            _add(conn, who, now.words)
            now.recorded = True
    elif tables := tables - {"jobs"}:  # Nothing says what this is, but it does not go unrecorded.
        _add(conn, who, f"Changed the {', '.join(sorted(tables)).replace('_', ' ')}")


def _add(conn: Connection, who: Actor, words: str) -> None:
    accounts.add_change(conn, who.name, who.door, printable(without_secrets(words)[:MOST_LETTERS]))
