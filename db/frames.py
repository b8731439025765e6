"""Between tables and DataFrames."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import Boolean, Connection, Float, Integer, Select, String, bindparam, update

from db.bulk import insert_cells
from db.models.base import Base
from db.models.types import Text

KINDS = ((Boolean, "bool"), (Integer, "Int64"), (Float, "float64"), (String, "str"), (Text, "str"))


def read(conn: Connection, query: Select[*tuple[Any, ...]]) -> pd.DataFrame:
    """Each column has its own type, even with no rows, or nothing but NULL.

    Give the query a full order wherever that could show: the two databases each have their own otherwise.
    """
    with conn.execute(query) as result:  # The driver's own tuples: SQLAlchemy's rows take three times as long.
        names, rows = list(result.keys()), result.cursor.fetchall()
    values = np.fromiter(chain.from_iterable(rows), object, len(rows) * len(names)).reshape(-1, len(names)).T
    columns = (_typed(conn, column, cells) for column, cells in zip(query.selected_columns, values, strict=True))
    return pd.DataFrame(dict(zip(names, columns, strict=True)), copy=False)


def _typed(conn: Connection, column: Any, values: NDArray[Any]) -> Any:
    match next((kind for stored, kind in KINDS if isinstance(column.type, stored)), None):
        case "Int64" if getattr(column, "nullable", True):
            numbers = np.array(values, float)
            return pd.arrays.IntegerArray(np.nan_to_num(numbers).astype(np.int64), np.isnan(numbers))
        case "str":
            return pd.array(values, "str")
        case None:
            convert = column.type.dialect_impl(conn.dialect).result_processor(conn.dialect, None)
            return pd.Series(np.frompyfunc(convert, 1, 1)(values) if convert else values, dtype=object)
        case kind:
            return np.array(values, kind.lower())


def python_values(column: pd.Series) -> list[Any]:
    """With None for what is unknown."""
    return column.to_numpy(object, na_value=None).tolist()


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    names, columns = table.columns.tolist(), [python_values(column) for _, column in table.items()]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def insert_rows(conn: Connection, model: type[Base], rows: pd.DataFrame) -> None:
    """Columns that the table lacks are left out. Those that the rows lack get their defaults."""
    columns: list[Any] = [each for each in model.__table__.columns if each.name in rows or each.default]
    cells: list[Any] = [None] * (len(rows) * len(columns))
    for at, column in enumerate(columns if len(rows) else []):
        values = python_values(rows[column.name]) if column.name in rows else [column.default.arg] * len(rows)
        convert = column.type.dialect_impl(conn.dialect).bind_processor(conn.dialect)
        cells[at :: len(columns)] = map(convert, values) if convert else values
    if cells:
        insert_cells(conn, model.__tablename__, [column.name for column in columns], cells)


def update_rows(conn: Connection, model: type[Base], rows: pd.DataFrame) -> None:
    """`rows` is indexed by id."""
    if len(rows):
        change = update(model).where(model.__table__.c.id == bindparam("wanted"))
        conn.execute(change, records(rows.assign(wanted=rows.index)))


def among(column: Any, ids: Iterable[int]) -> Any:
    """Written into the statement, since a block has more trees than a database takes parameters."""
    return column.in_(bindparam(None, [int(each) for each in ids], Integer, expanding=True, literal_execute=True))
