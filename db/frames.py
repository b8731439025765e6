"""Between tables and DataFrames."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import Boolean, Connection, Float, Integer, Select, String, bindparam, insert, update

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


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """With NULL for what is unknown."""
    columns = [column.astype(object).where(column.notna(), None).tolist() for _, column in table.items()]
    names = table.columns.tolist()
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def insert_rows(conn: Connection, model: type[Base], rows: pd.DataFrame) -> None:
    """Columns that the table lacks are left out."""
    if len(rows):
        conn.execute(insert(model), records(rows.filter(model.__table__.columns.keys())))


def update_rows(conn: Connection, model: type[Base], rows: pd.DataFrame) -> None:
    """`rows` is indexed by id."""
    if len(rows):
        change = update(model).where(model.__table__.c.id == bindparam("wanted"))
        conn.execute(change, records(rows.assign(wanted=rows.index)))


def among(column: Any, ids: Iterable[int]) -> Any:
    """Written into the statement, since a block has more trees than a database takes parameters."""
    return column.in_(bindparam(None, [int(each) for each in ids], Integer, expanding=True, literal_execute=True))
