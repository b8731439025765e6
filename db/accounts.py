"""Queries on accounts, logins and the record of changes."""

from datetime import datetime
from typing import Any

import pandas as pd
from sqlalchemy import Connection, Row, delete, insert, select, update

from db.connect import utc_now
from db.frames import read
from db.models.accounts import AccountRow, ChangeRow, LoginRow


def all_accounts(conn: Connection) -> dict[str, str]:
    """Each name's role."""
    return {row.name: row.role for row in conn.execute(select(AccountRow).order_by(AccountRow.key))}


def find_account(conn: Connection, key: str) -> Row[*tuple[Any, ...]] | None:
    return conn.execute(select(AccountRow).where(AccountRow.key == key)).first()


def add_account(conn: Connection, **facts: str) -> None:
    conn.execute(insert(AccountRow).values(**facts))


def update_account(conn: Connection, account_id: int, **facts: str) -> None:
    conn.execute(update(AccountRow).where(AccountRow.id == account_id).values(**facts))


def delete_account(conn: Connection, account_id: int) -> None:
    conn.execute(delete(AccountRow).where(AccountRow.id == account_id))


def add_login(conn: Connection, digest: str, account_id: int, until: datetime) -> None:
    conn.execute(delete(LoginRow).where(LoginRow.until < utc_now()))
    conn.execute(insert(LoginRow).values(digest=digest, account_id=account_id, until=until))


def logged_in(conn: Connection, digest: str) -> Row[*tuple[Any, ...]] | None:
    """The account's name and role."""
    query = select(AccountRow.name, AccountRow.role).join(LoginRow)
    return conn.execute(query.where(LoginRow.digest == digest, LoginRow.until > utc_now())).first()


def delete_login(conn: Connection, digest: str) -> None:
    conn.execute(delete(LoginRow).where(LoginRow.digest == digest))


def delete_logins(conn: Connection, account_id: int) -> None:
    conn.execute(delete(LoginRow).where(LoginRow.account_id == account_id))


def add_change(conn: Connection, who: str, door: str, words: str) -> None:
    conn.execute(insert(ChangeRow).values(made_at=utc_now(), who=who, door=door, words=words))


def changes(conn: Connection, most: int | None = None, holding: str = "") -> pd.DataFrame:
    """Newest first. Columns: time_utc, who, door, change."""
    query = select(ChangeRow.made_at.label("time_utc"), ChangeRow.who, ChangeRow.door, ChangeRow.words.label("change"))
    if holding:
        query = query.where((ChangeRow.who + " " + ChangeRow.words).icontains(holding, autoescape=True))
    return read(conn, query.order_by(ChangeRow.id.desc()).limit(most))
