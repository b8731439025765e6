"""The webhook for The Things Stack and ChirpStack."""

import asyncio
import base64
import logging
import signal
import time
from contextlib import suppress

from anyio import BrokenWorkerProcess, fail_after, to_process, to_thread
from sqlalchemy.exc import SQLAlchemyError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from db.outages import first_line
from engine.errors import PomariumError
from scheduler.farm import Farm
from scheduler.loggers.uplinks import MAX_MESSAGE_BYTES
from scheduler.sensors import live
from scheduler.sensors.turns import Turns

PATH = "/uplinks"
A_SECOND, BURST = 1000, 10_000  # A network server sends its backlog at once after an outage.
MAX_WAITING = 1000
BODY_S = 20
PAUSE_S, LONGEST_PAUSE_S = 0.002, 0.02  # The busier it is, the longer it rests, which leaves others time to write.

log = logging.getLogger(__name__)


class Webhook:
    """Middleware that answers at PATH and below, where The Things Stack may add a path of its own.

    It goes before the check on host names: a proxy passes on a public name, and the token is the guard here.
    """

    def __init__(self, app: ASGIApp, farm: Farm) -> None:
        self.app, self.farm = app, farm
        self.allowance, self.counted_at = float(BURST), time.monotonic()
        self.digests = Turns[None, str | None](lambda _: to_thread.run_sync(live.token_digest, farm))
        self.transactions = Turns(self._store_all, lambda messages: min(PAUSE_S * (messages - 1), LONGEST_PAUSE_S))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            self._starting = asyncio.create_task(self._start_storing())
        if scope["type"] != "http" or not f"{scope['path']}/".startswith(f"{PATH}/"):
            await self.app(scope, receive, send)
            return
        try:
            response = await self._answer(Request(scope, receive))
        except (TimeoutError, ClientDisconnect):
            response = PlainTextResponse("The message did not arrive whole.", 408)
        except PomariumError as error:
            response = PlainTextResponse(str(error), 400)
        except SQLAlchemyError as error:
            _log_failure(error)
            response = _not_stored()
        await response(scope, receive, send)

    async def _start_storing(self) -> None:
        """Its process takes seconds to start, which is as long as a network server waits for an answer."""
        with suppress(SQLAlchemyError, PomariumError):  # The first delivery will say so.
            if (await self.digests.ask(None))[0]:
                await self._store_all([])

    async def _answer(self, request: Request) -> Response:
        if (digest := (await self.digests.ask(None))[0]) is None:
            return PlainTextResponse("The webhook is off. Make a token on the Sensors page.", 404)
        if not live.is_token(_offered(request), digest):
            return PlainTextResponse(
                "Send the header Authorization: Bearer TOKEN.", 401, {"WWW-Authenticate": "Bearer"}
            )
        if request.method != "POST":
            return PlainTextResponse("Send uplinks by POST.", 405, {"Allow": "POST"})
        if not self._has_allowance():
            return PlainTextResponse(f"The limit is {A_SECOND:,} a second. Send it again.", 429, {"Retry-After": "1"})
        message = bytearray()
        with fail_after(BODY_S):
            async for chunk in request.stream():
                message += chunk
                if len(message) > MAX_MESSAGE_BYTES:
                    return PlainTextResponse(f"The limit is {MAX_MESSAGE_BYTES >> 10} kB a message.", 413)
        if (event := request.query_params.get("event", "up")) != "up":  # ChirpStack sends every kind to one address.
            return PlainTextResponse(f"Only uplinks are stored, so this {event[:20]} event was not.")
        return await self._store(bytes(message))

    async def _store(self, message: bytes) -> Response:
        if len(self.transactions.waiting) >= MAX_WAITING:
            return _not_stored()
        refusals, place = await self.transactions.ask(message)
        if refusals is None:
            return _not_stored()
        return PlainTextResponse(str(refusals[place]), 400) if refusals[place] else PlainTextResponse("Stored.")

    async def _store_all(self, messages: list[bytes]) -> list[PomariumError | None] | None:
        """In a process of its own. A thread would queue behind the pages for the GIL at every row, holding the lock."""
        try:
            return await to_process.run_sync(_receive_apart, self.farm, messages)
        except (PomariumError, OSError, BrokenWorkerProcess) as error:
            _log_failure(error)
            return None

    def _has_allowance(self) -> bool:
        """Only holders of the token draw on it, so strangers cannot crowd them out."""
        now = time.monotonic()
        self.allowance, self.counted_at = min(BURST, self.allowance + (now - self.counted_at) * A_SECOND), now
        if allowed := self.allowance >= 1:
            self.allowance -= 1
        return allowed


def _receive_apart(farm: Farm, messages: list[bytes]) -> list[PomariumError | None]:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle. This process ends with it.
    try:
        return live.receive_all(farm, messages, "webhook")
    except SQLAlchemyError as error:  # It holds the statement's values, which may not be picklable.
        raise PomariumError(first_line(error)) from None


def _log_failure(error: Exception) -> None:
    log.error("An uplink could not be stored: %s", first_line(error))


def _not_stored() -> Response:
    return PlainTextResponse("It could not be stored. Send it again.", 503, {"Retry-After": "10"})


def _offered(request: Request) -> bytes:
    """A bearer token, or the password of basic authentication. Never from the address, which proxies log."""
    scheme, _, rest = request.headers.get("Authorization", "").strip().partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(rest).partition(b":")[2]
    return rest.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
