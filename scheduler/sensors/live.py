"""Store a live uplink, from the webhook or from MQTT, and keep the webhook's token."""

import hashlib
import hmac
import os
import secrets
from collections.abc import Sequence
from typing import Any

from db import settings, sources
from db.connect import writing
from engine.errors import PomariumError
from scheduler.farm import Farm
from scheduler.loggers.uplinks import MAX_MESSAGE_BYTES, Uplink, read_uplink, uplink_rows
from scheduler.sensors.readings import store_readings

NO_PAYLOAD = "No decoded payload. Give the device a payload decoder on the network server."
NO_TIME = "No sound time. Check the network server's clock."
TOKEN_SETTING, TOKEN_VARIABLE = "webhook_token_sha256", "POMARIUM_WEBHOOK_TOKEN"
SHORTEST_TOKEN = 16


def receive(farm: Farm, message: bytes, door: str) -> None:
    """Returns once it is stored. A PomariumError means that no retry will help."""
    if refusal := receive_all(farm, [message], door)[0]:
        raise refusal


def receive_all(farm: Farm, messages: Sequence[bytes], door: str) -> list[PomariumError | None]:
    """In one transaction. Returns why each was refused, if it was."""
    read, facts = [_read(message) for message in messages], dict[str, dict[str, Any]]()
    for message, found in zip(messages, read, strict=True):
        if isinstance(found, PomariumError):
            facts[_digest(message)] = {"device": "", "fault": str(found), "raw": message[:MAX_MESSAGE_BYTES]}
        elif found:
            fault = NO_PAYLOAD if found.fields is None else NO_TIME if found.time is None else None
            facts[found.id] = {"device": found.device, "fault": fault, "raw": message if fault else None}
    uplinks = {found.id: found for found in read if isinstance(found, Uplink)}
    with writing(farm.database) as conn:
        if new := [uplinks[key] for key in sources.add_uplinks(conn, facts, door) if key in uplinks]:
            store_readings(conn, uplink_rows(new))
    return [found if isinstance(found, PomariumError) else None for found in read]


def _read(message: bytes) -> Uplink | PomariumError | None:
    try:
        return read_uplink(message)
    except PomariumError as error:
        return error


def given_token(farm: Farm) -> str | None:
    """The environment's, which wins over one that was made on the page."""
    token = "" if farm.is_demo else os.environ.get(TOKEN_VARIABLE, "").strip()
    if 0 < len(token) < SHORTEST_TOKEN:
        raise PomariumError(f"{TOKEN_VARIABLE} is too short to be safe. Give at least {SHORTEST_TOKEN} characters.")
    return token or None


def token_digest(farm: Farm) -> str | None:
    """None while the webhook is off."""
    if token := given_token(farm):
        return _digest(token.encode())
    with farm.database.connect() as conn:
        return settings.all_settings(conn).get(TOKEN_SETTING)


def is_token(offered: bytes, digest: str) -> bool:
    return hmac.compare_digest(_digest(offered), digest)


def new_token(farm: Farm) -> str:
    """It replaces any other. Only its digest is kept."""
    token = secrets.token_urlsafe(32)
    with writing(farm.database) as conn:
        settings.put(conn, TOKEN_SETTING, _digest(token.encode()))
    return token


def remove_token(farm: Farm) -> None:
    with writing(farm.database) as conn:
        settings.put(conn, TOKEN_SETTING, None)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
