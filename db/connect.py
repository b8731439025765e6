"""Open the database, bringing its tables up to date."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from alembic import command
from alembic.config import Config
from sqlalchemy import URL, Connection, Engine, create_engine, event

BUSY_TIMEOUT_S = 60

sqlite3.register_adapter(np.int64, int)  # Ids come out of DataFrames, and would be sent as bytes that match nothing.


def open_database(url: str | URL) -> Engine:
    database = create_engine(url)
    if database.dialect.name == "sqlite":
        event.listen(database, "connect", _set_up_sqlite)
        event.listen(database, "begin", _begin_on_sqlite)
    with writing(database) as conn:
        command.upgrade(migration_config(conn), "head")
    return database


def migration_config(conn: Connection) -> Config:
    config = Config(attributes={"connection": conn})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    return config


@contextmanager
def writing(database: Engine) -> Iterator[Connection]:
    """One transaction. On SQLite it takes the write lock first, so what it reads cannot go stale."""
    with database.execution_options(writes=True).begin() as conn:
        yield conn


def utc_now() -> datetime:
    """Without its zone, as the tables hold it."""
    return datetime.now(UTC).replace(tzinfo=None)


def _set_up_sqlite(connection: Any, _: Any) -> None:
    connection.isolation_level = None  # The driver would begin transactions late, and never for a migration.
    for pragma in (f"busy_timeout={1000 * BUSY_TIMEOUT_S}", "journal_mode=WAL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_on_sqlite(conn: Connection) -> None:
    conn.exec_driver_sql("BEGIN IMMEDIATE" if conn.get_execution_options().get("writes") else "BEGIN")
