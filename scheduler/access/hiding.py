"""Keep passwords and tokens out of logs and messages, whichever library writes them."""

import logging
import os
import re
import sys
import threading
import traceback
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import unquote

HIDDEN = "***"
SECRETS = ("POMARIUM_MQTT_PASSWORD", "POMARIUM_WEBHOOK_TOKEN", "PGPASSWORD")
ADDRESSES = ("POMARIUM_DATABASE_URL", "POMARIUM_MQTT_URL")
SHORTEST = 4  # Anything shorter is part of too many ordinary words.
ALIKE = re.compile(r"(://[^\s/:@]*:)\S+(?=@)|(password=|Bearer |\$argon2)[^\s&'\"]+")


def without_secrets(text: str) -> str:
    for secret in sorted(_secrets(), key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return ALIKE.sub(rf"\1\2{HIDDEN}", text)


def _secrets() -> set[str]:
    found = {os.environ.get(name, "").strip() for name in SECRETS}
    for address in (os.environ.get(name, "") for name in ADDRESSES):
        if password := re.search(r"//[^:/]*:(.+)@", address):
            # A driver takes what follows a stray @ for the host, and names that in its errors.
            found |= {address, password[1], unquote(password[1]), *password[1].split("@")}
    return {secret for secret in found if len(secret) >= SHORTEST}


@cache
def hide_secrets() -> None:
    """For the rest of this process: in every log record, and in the traceback of a crash."""
    make = logging.getLogRecordFactory()

    def cleaned(*args: Any, **more: Any) -> logging.LogRecord:
        record = make(*args, **more)
        with suppress(TypeError, ValueError):  # A faulty call is for logging itself to report.
            if (shown := without_secrets(message := record.getMessage())) != message:
                record.msg, record.args = shown, None
        if isinstance(record.exc_info, tuple) and record.exc_info[1]:
            record.exc_text = _traceback(record.exc_info[1])
        return record

    logging.setLogRecordFactory(cleaned)
    sys.excepthook = lambda kind, error, _: print(_traceback(error), file=sys.stderr)
    threading.excepthook = lambda crash: print(_traceback(crash.exc_value), file=sys.stderr)


def _traceback(error: BaseException | None) -> str:
    return without_secrets("".join(traceback.format_exception(error)).rstrip())
