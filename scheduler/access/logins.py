"""Sign in and out. A login is a row, so it ends at once when that row or its account goes."""

import hashlib
import hmac
import secrets
from datetime import timedelta

from argon2.exceptions import VerificationError

from db import accounts
from db.connect import utc_now, writing
from scheduler.access.accounts import hasher, key_of, normal
from scheduler.access.acting import Actor, Role
from scheduler.farm import Farm

LASTS = timedelta(days=30)


def sign_in(farm: Farm, name: str, password: str) -> str | None:
    """The browser's token, if the password is right."""
    with farm.database.connect() as conn:
        account = accounts.find_account(conn, key_of(name))
    if account is None:
        hasher.hash(normal(password))  # As slow as a real check, so that the time does not tell which names exist.
        return None
    try:
        hasher.verify(account.password_hash, normal(password))
    except VerificationError:
        return None
    token = secrets.token_urlsafe(32)
    with writing(farm.database) as conn:
        if accounts.find_account(conn, account.key) != account:  # It was changed during the check.
            return None
        accounts.add_login(conn, _digest(token), account.id, utc_now() + LASTS)
    return token


def signed_in(farm: Farm, token: str) -> Actor | None:
    with farm.database.connect() as conn:
        found = accounts.logged_in(conn, _digest(token))
    return Actor(found.name, Role(found.role)) if found else None


def sign_out(farm: Farm, token: str) -> None:
    with writing(farm.database) as conn:
        accounts.delete_login(conn, _digest(token))


def browser_mark(farm: Farm, name: str) -> str:
    """Shows that a browser has known this account's present password. It lets nobody in."""
    with farm.database.connect() as conn:
        account = accounts.find_account(conn, key_of(name))
    return hmac.new(account.password_hash.encode() if account else secrets.token_bytes(), b"seen", "sha256").hexdigest()


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
