"""Insert many rows through the driver. SQLAlchemy's own way takes three times as long."""

from collections.abc import Iterable
from math import nan
from typing import Any

from sqlalchemy import Connection

from db.connect import is_sqlite

MOST_PARAMETERS = 999  # any SQLite takes this many


def target_of(conn: Connection, table: str, names: Iterable[str]) -> str:
    quote = conn.dialect.identifier_preparer.quote
    return f"{quote(table)} ({', '.join(map(quote, names))})"


def insert_cells(conn: Connection, table: str, names: list[str], cells: list[Any], ending: str = "") -> int:
    """`cells` runs row after row, in values that the driver takes. Returns the number of rows that went in."""
    mark, step, added = "%s", len(names), 0
    if is_sqlite(conn):  # Its driver is slow at each statement, and at None. NaN is stored as NULL too.
        mark, step = "?", MOST_PARAMETERS - MOST_PARAMETERS % len(names)
        cells = [nan if cell is None else cell for cell in cells]
    row, whole = f"({', '.join([mark] * len(names))})", len(cells) - len(cells) % step
    for size, starts in (step, range(0, whole, step)), (len(names), range(whole, len(cells), len(names))):
        if starts:
            values = ", ".join([row] * (size // len(names)))
            statement = f"INSERT INTO {target_of(conn, table, names)} VALUES {values} {ending}"
            added += conn.exec_driver_sql(statement, [tuple(cells[at : at + size]) for at in starts]).rowcount
    return added
