"""Whole tables out of one database and into another, as values that JSON can hold.

Tables are read from the database and not from the models, since a backup may be of an older version.
"""

import base64
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import date, datetime
from itertools import chain
from typing import Any

from sqlalchemy import Connection, MetaData, Table, column, func, inspect, literal, select, table, text
from sqlalchemy.schema import AddConstraint, DropConstraint

from db.bulk import insert_cells, target_of
from db.connect import is_sqlite

Rows = Sequence[Sequence[Any]]
ROWS, ROWS_WITH_BYTES = 2000, 20  # held at once
NO_RECORDS = {"jobs", "settings"}  # A server that was only started has these.
SEQUENCES = table("sqlite_sequence", column("name"), column("seq"))
Ways = dict[type, Callable[[Any], Any]]
AS_TEXT = bytes, date, datetime
# From and to what either driver has: SQLite's knows days only as text, and truth only as numbers.
TO_JSON: Ways = {bytes: lambda value: base64.b64encode(value).decode(), date: str, datetime: str, bool: bool}
FROM_JSON: Ways = {
    bytes: lambda value: base64.b64decode(value, validate=True),
    date: lambda value: date.fromisoformat(value).isoformat(),
    datetime: lambda value: datetime.fromisoformat(value).isoformat(" ", "microseconds"),  # as SQLAlchemy spells it
    bool: int,
}


def our_tables(conn: Connection) -> list[Table]:
    """Parents first. A server's database may hold another program's too, whose keys are not named as ours are."""
    keys, found = inspect(conn).get_multi_pk_constraint(), MetaData()
    ours = (name for (_, name), key in keys.items() if is_sqlite(conn) or key["name"] == f"pk_{name}")
    found.reflect(conn, only=[name for name in ours if name != "alembic_version"])
    return found.sorted_tables


def holds_records(conn: Connection, tables: Iterable[Table]) -> bool:
    return any(conn.scalar(select(literal(1)).select_from(x).limit(1)) for x in tables if x.name not in NO_RECORDS)


def dump(conn: Connection, source: Table) -> Iterator[Rows]:
    kinds, driver = [each.type.python_type for each in source.c], conn.connection
    with closing(driver.cursor() if is_sqlite(conn) else driver.cursor("dump")) as cursor:  # A named one streams.
        cursor.execute(str(select(source).order_by(*source.primary_key).compile(conn)))
        while rows := cursor.fetchmany(ROWS_WITH_BYTES if bytes in kinds else ROWS):
            if not TO_JSON.keys().isdisjoint(kinds):
                _convert(cells := list(chain.from_iterable(rows)), kinds, TO_JSON)
                rows = list(_in_rows(cells, len(kinds)))
            yield rows


def load(conn: Connection, target: Table, names: list[str], parts: Iterable[Rows]) -> int:
    """Returns the number of rows. ValueError if they do not fit the table."""
    if sorted(names) != sorted(target.c.keys()):
        raise ValueError(f"{target.name} has other columns")
    kinds, width, count = [target.c[name].type.python_type for name in names], len(names), 0
    for rows in parts:
        if set(map(len, rows)) != {width}:
            raise ValueError(f"a row of {target.name} has other columns")
        cells, count = list(chain.from_iterable(rows)), count + len(rows)
        for at, kind in enumerate(kinds):
            cells[at::width] = _of_kind(kind, cells[at::width])
        _convert(cells, kinds, FROM_JSON)
        if is_sqlite(conn):
            insert_cells(conn, target.name, names, cells)
        else:
            with conn.connection.cursor().copy(f"COPY {target_of(conn, target.name, names)} FROM STDIN") as copy:
                for row in _in_rows(cells, width):
                    copy.write_row(row)
    return count


def _of_kind(kind: type, cells: list[Any]) -> list[Any]:
    """SQLite would take anything. It also keeps a fraction among whole numbers, which PostgreSQL rounds."""
    if not (others := set(map(type, cells)) - {type(None), str if kind in AS_TEXT else kind}):
        return cells
    if kind is int and others == {float}:
        return [None if cell is None else round(cell) for cell in cells]
    raise ValueError(f"a column of {kind.__name__} holds another kind of value")


def _convert(cells: list[Any], kinds: list[type], ways: Ways) -> None:
    """In place, and each distinct value once. `cells` runs row after row."""
    for at, kind in enumerate(kinds):
        if kind in ways:
            own = cells[at :: len(kinds)]
            cells[at :: len(kinds)] = map({cell: ways[kind](cell) for cell in set(own) - {None}}.get, own)


def _in_rows(cells: list[Any], width: int) -> Iterator[tuple[Any, ...]]:
    return zip(*[iter(cells)] * width, strict=True)


@contextmanager
def loading(conn: Connection, tables: list[Table]) -> Iterator[None]:
    """Within `rebuilding`. Foreign keys are checked at the end, which is quicker and lets rows come in any order."""
    links = [] if is_sqlite(conn) else [link for each in tables for link in each.foreign_key_constraints]
    for link in links:
        conn.execute(DropConstraint(link))
    yield
    if not is_sqlite(conn):
        conn.execute(text(f"ANALYZE {', '.join(map(conn.dialect.identifier_preparer.format_table, tables))}"))
    for link in links:
        conn.execute(AddConstraint(link))


def drop_all(conn: Connection) -> None:
    for each in reversed(our_tables(conn)):
        each.drop(conn)
    conn.execute(text("DROP TABLE IF EXISTS alembic_version"))


def last_id(conn: Connection, source: Table) -> int:
    """The highest that it ever gave, which may be of a row that is gone."""
    if is_sqlite(conn):
        return conn.scalar(select(SEQUENCES.c.seq).where(SEQUENCES.c.name == source.name)) or 0
    if "id" not in source.c:
        return 0
    return conn.scalar(select(func.pg_sequence_last_value(func.pg_get_serial_sequence(source.name, "id")))) or 0


def go_on_from(conn: Connection, target: Table, last: int) -> None:
    """New rows get ids above this, and above those that were loaded."""
    if "id" not in target.c or target.c.id.type.python_type is not int:
        return
    if not (last := max(last, conn.scalar(select(func.max(target.c.id))) or 0)):
        return
    if is_sqlite(conn):
        conn.execute(SEQUENCES.delete().where(SEQUENCES.c.name == target.name))
        conn.execute(SEQUENCES.insert().values(name=target.name, seq=last))
    else:
        conn.execute(select(func.setval(func.pg_get_serial_sequence(target.name, "id"), last)))
