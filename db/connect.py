"""Connect to SQLite or PostgreSQL, and write to either."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from alembic.config import Config
from sqlalchemy import URL, Connection, Engine, QueuePool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

BUSY_TIMEOUT_S = 60
POOL: dict[str, Any] = {"poolclass": QueuePool, "pool_size": 8, "max_overflow": 40}  # Each open page may hold two.
MIGRATIONS = Path(__file__).with_name("migrations")
# A commit is on the disk when it returns, on macOS too. A log that a long backup let grow shrinks again.
PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "foreign_keys=ON", f"journal_size_limit={64 << 20}")

# These come out of DataFrames, and would be sent as bytes.
sqlite3.register_adapter(np.int64, int)
sqlite3.register_adapter(np.int32, int)
sqlite3.register_adapter(np.uint32, int)
sqlite3.register_adapter(np.float32, float)


def connect(url: str | URL) -> Engine:
    """Its tables are left as they are. See `db.migrating`."""
    url = make_url(url)
    if url.get_backend_name() in ("postgresql", "postgres"):
        from db.postgres import postgres_engine  # Its driver takes 0.1 s to load.

        return postgres_engine(url, BUSY_TIMEOUT_S, **POOL)
    if url.get_backend_name() != "sqlite":
        raise ArgumentError("the address must start with postgresql:// or sqlite://")
    database = create_engine(url, **POOL)
    event.listen(database, "connect", _set_up_sqlite)
    event.listen(database, "begin", _begin_on_sqlite)
    return database


def migration_config(conn: Connection | None) -> Config:
    config = Config(attributes={"connection": conn})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


@contextmanager
def writing(database: Engine) -> Iterator[Connection]:
    """One transaction. It takes the database's one write lock first, so what it reads cannot go stale."""
    with database.execution_options(writes=True).begin() as conn:
        if not is_sqlite(conn):
            from db.postgres import take_write_lock

            take_write_lock(conn)
        yield conn


def is_sqlite(conn: Connection | Engine) -> bool:
    return conn.dialect.name == "sqlite"


def utc_now() -> datetime:
    """Without its zone, as the tables hold it."""
    return datetime.now(UTC).replace(tzinfo=None)


def later_than(last_s: float | None) -> float:
    """A stamp for a change: now, unless the clock has been set back."""
    return max(time.time(), (last_s or 0) + 0.001)


def _set_up_sqlite(connection: Any, _: Any) -> None:
    connection.isolation_level = None  # The driver would begin transactions late, and never for a migration.
    for pragma in (f"busy_timeout={1000 * BUSY_TIMEOUT_S}", *PRAGMAS):
        connection.execute(f"PRAGMA {pragma}")


def _begin_on_sqlite(conn: Connection) -> None:
    options = conn.get_execution_options()
    if options.get("unlinked"):
        conn.detach()  # No one else may get it from the pool.
        conn.exec_driver_sql("PRAGMA foreign_keys=OFF")
    conn.exec_driver_sql("BEGIN IMMEDIATE" if options.get("writes") else "BEGIN")
