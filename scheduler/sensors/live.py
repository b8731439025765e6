"""Store a live uplink, from the webhook or from MQTT, and keep the webhook's token."""

import hashlib
import hmac
import os
import secrets

from db import settings, sources
from db.connect import writing
from engine.errors import PomariumError
from scheduler.farm import Farm
from scheduler.loggers.uplinks import MAX_MESSAGE_BYTES, read_uplink
from scheduler.sensors.readings import store_readings

NO_PAYLOAD = "No decoded payload. Give the device a payload decoder on the network server."
NO_TIME = "No sound time. Check the network server's clock."
TOKEN_SETTING, TOKEN_VARIABLE = "webhook_token_sha256", "POMARIUM_WEBHOOK_TOKEN"
SHORTEST_TOKEN = 16


def receive(farm: Farm, message: bytes, door: str) -> int:
    """Returns the number of new readings, once they are stored. A PomariumError means that no retry will help."""
    try:
        uplink = read_uplink(message)
    except PomariumError as error:
        with writing(farm.database) as conn:
            facts = {"door": door, "device": "", "fault": str(error), "raw": message[:MAX_MESSAGE_BYTES]}
            sources.add_uplink(conn, hashlib.sha256(message).hexdigest(), **facts)
        raise
    if uplink is None:
        return 0
    fault = NO_PAYLOAD if not uplink.has_payload else NO_TIME if uplink.time is None else None
    with writing(farm.database) as conn:
        raw = message if fault else None
        is_new = sources.add_uplink(conn, uplink.id, door=door, device=uplink.device, fault=fault, raw=raw)
        return store_readings(conn, uplink.rows) if is_new else 0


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


def _digest(token: bytes) -> str:
    return hashlib.sha256(token).hexdigest()
