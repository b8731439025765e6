"""Column types that hold the same values, in the same order, on SQLite and on PostgreSQL."""

import json
from typing import Any

from sqlalchemy import BigInteger, Dialect, Double, Integer, String, TypeDecorator


def storable(text: str) -> str:
    """PostgreSQL cannot hold a NUL."""
    return text.replace("\0", "\ufffd")


class Text(TypeDecorator[str]):
    """Sorted by code point, whatever the server's language."""

    impl = String().with_variant(String(collation="C"), "postgresql")
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None or value != value else storable(str(value))


class Json(TypeDecorator[Any]):
    """As text, since PostgreSQL's own type refuses NaN."""

    impl = String
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else json.dumps(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)


class _PlainDouble(TypeDecorator[float]):
    """As SQLite does by itself, this stores NaN as NULL and -0 as 0."""

    impl = Double
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> float | None:
        return None if value is None or value != value else float(value) + 0.0


WHOLE = BigInteger().with_variant(Integer(), "sqlite")  # 64 bits on both
REAL: Double[float] = Double().with_variant(_PlainDouble(), "postgresql")
