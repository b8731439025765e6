"""Add, change and remove accounts."""

import os
import unicodedata
from pathlib import Path
from typing import Any

from argon2 import PasswordHasher
from sqlalchemy import Connection, Row

from db import accounts
from db.connect import writing
from engine.errors import PomariumError
from scheduler.access.acting import Role, doing
from scheduler.farm import Farm

FIRST_PASSWORD, FIRST_NAME = "POMARIUM_ADMIN_PASSWORD_FILE", "admin"
SHORTEST_PASSWORD, LONGEST_PASSWORD, LONGEST_NAME = 10, 256, 80

hasher = PasswordHasher()  # Argon2id, with RFC 9106's second recommended settings: 64 MiB and 3 passes


def normal(text: str) -> bytes:
    """Keyboards differ in how they compose an accent."""
    return unicodedata.normalize("NFKC", text).encode(errors="replace")


def key_of(name: str) -> str:
    return " ".join(normal(name).decode().replace("\0", "").casefold().split())


def listed(farm: Farm) -> dict[str, str]:
    with farm.database.connect() as conn:
        return accounts.all_accounts(conn)


def add(farm: Farm, name: str, password: str, role: Role) -> None:
    name = " ".join(name.split())
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise PomariumError(f"A name needs from 1 to {LONGEST_NAME} printable characters.")
    hashed = _hashed(password)
    with doing(f"Added the {role} {name}"), writing(farm.database) as conn:
        if accounts.find_account(conn, key_of(name)):
            raise PomariumError(f"There is already an account called {name}. `pomarium user password` changes it.")
        accounts.add_account(conn, name=name, key=key_of(name), role=role, password_hash=hashed)


def change_password(farm: Farm, name: str, password: str) -> None:
    """It is signed out everywhere."""
    hashed = _hashed(password)
    with doing(f"Changed the password of {name}"), writing(farm.database) as conn:
        accounts.update_account(conn, account_id := _named(conn, name).id, password_hash=hashed)
        accounts.delete_logins(conn, account_id)


def change_role(farm: Farm, name: str, role: Role) -> None:
    with doing(f"Gave {name} the role of {role}"), writing(farm.database) as conn:
        accounts.update_account(conn, _named(conn, name).id, role=role)


def remove(farm: Farm, name: str) -> None:
    with doing(f"Removed the account of {name}"), writing(farm.database) as conn:
        accounts.delete_account(conn, _named(conn, name).id)


def require_account(farm: Farm, why: str) -> None:
    """A container's first start takes one from a secret file. Later starts do not read it."""
    if listed(farm):
        return
    if not (file := os.environ.get(FIRST_PASSWORD)):
        raise PomariumError(
            f"{why}, so it needs a login, and there is no account yet. Run `pomarium user add NAME`, "
            f"or set {FIRST_PASSWORD} to a file that holds a password for the editor `{FIRST_NAME}`."
        )
    try:
        add(farm, FIRST_NAME, Path(file).read_text("utf-8-sig").rstrip("\r\n"), Role.EDITOR)
    except OSError as error:  # The variable's value is left out, in case it is the password itself.
        raise PomariumError(f"{FIRST_PASSWORD} names no file that can be read: {error.strerror}.") from None
    except UnicodeError:
        raise PomariumError(f"The file that {FIRST_PASSWORD} names is not text. Save it as UTF-8.") from None
    except PomariumError as error:
        raise PomariumError(f"{file}: {error}") from error


def _named(conn: Connection, name: str) -> Row[*tuple[Any, ...]]:
    if (account := accounts.find_account(conn, key_of(name))) is None:
        raise PomariumError(f"There is no account called {name}. `pomarium user list` shows those that there are.")
    return account


def _hashed(password: str) -> str:
    if not (SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD) or "\n" in password:
        raise PomariumError(
            f"A password needs from {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters, on one line. "
            "A few unrelated words make a good one."
        )
    return hasher.hash(normal(password))
