"""Tell a fault that will pass, such as a full disk or a restarting server, from a fault in the work."""

import errno
import sqlite3

from sqlalchemy import exc

FULL = "the disk is full"
SQLITE = {
    sqlite3.SQLITE_FULL: FULL,
    sqlite3.SQLITE_BUSY: "the database is busy",
    sqlite3.SQLITE_IOERR: "the disk is full or failing",
    sqlite3.SQLITE_CANTOPEN: "the database cannot be opened",
}
POSTGRES = {"53100": "the database server's disk is full", "55P03": "the database is busy"}
POSTGRES_AWAY = ("08", "53", "57", "58")  # SQLSTATE classes: connection, resources, shutdown and system


def outage(error: BaseException) -> str | None:
    """Its cause in a few words, or None if trying again later would not help."""
    cause = getattr(error, "orig", None) or error
    if isinstance(cause, OSError):
        return FULL if cause.errno in (errno.ENOSPC, errno.EDQUOT) else None
    if isinstance(cause, sqlite3.Error):
        return SQLITE.get(getattr(cause, "sqlite_errorcode", 0) & 0xFF)
    if isinstance(cause, exc.TimeoutError):
        return "the database is busy"
    if hasattr(cause, "sqlstate") and hasattr(cause, "pgconn"):
        from psycopg import OperationalError

        state = cause.sqlstate or "08" * isinstance(cause, OperationalError)
        return POSTGRES.get(state, "the database server does not answer" if state[:2] in POSTGRES_AWAY else None)
    return None


def is_refusal(error: BaseException) -> bool:
    """Whether the database would not take a value, or a row that breaks one of its rules."""
    cause = getattr(error, "orig", None) or error
    return any(kind.__name__ in ("DataError", "IntegrityError") for kind in type(cause).__mro__)  # of either driver


def first_line(error: BaseException) -> str:
    """The driver's own words, without the statement and its values."""
    return (str(getattr(error, "orig", None) or error).strip() or type(error).__name__).splitlines()[0]
