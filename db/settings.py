"""The farm's settings."""

from typing import Any

from sqlalchemy import Connection, delete, insert, select

from db.models.system import SettingRow


def all_settings(conn: Connection) -> dict[str, Any]:
    return {name: value for name, value in conn.execute(select(SettingRow.name, SettingRow.value))}  # noqa: C416


def remove(conn: Connection, name: str) -> None:
    conn.execute(delete(SettingRow).where(SettingRow.name == name))


def put(conn: Connection, name: str, value: Any) -> None:
    remove(conn, name)
    conn.execute(insert(SettingRow).values(name=name, value=value))
