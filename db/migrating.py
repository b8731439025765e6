"""Which version the tables are at, and bringing them up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from sqlite3 import IntegrityError

from alembic import command
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine

from db.connect import is_sqlite, migration_config, writing


def known_revisions() -> list[str]:
    """Newest first."""
    return [each.revision for each in ScriptDirectory.from_config(migration_config(None)).walk_revisions()]


def revision_of(conn: Connection) -> str | None:
    """None for a database with no tables yet."""
    return MigrationContext.configure(conn).get_current_revision()


def upgrade(conn: Connection, revision: str = "head") -> None:
    command.upgrade(migration_config(conn), revision)


@contextmanager
def rebuilding(database: Engine) -> Iterator[Connection]:
    """One transaction in which tables may be dropped and made anew.

    That is how SQLite alters one, and with foreign keys on it would delete every row that refers to it.
    """
    with writing(database.execution_options(unlinked=True)) as conn:
        yield conn
        if is_sqlite(conn) and (broken := conn.exec_driver_sql("PRAGMA foreign_key_check").first()):
            raise IntegrityError(f"a row of {broken[0]} refers to one that {broken[2]} lacks")
