"""Middleware that lets a request in, as someone, or answers it with a refusal."""

import logging
from functools import partial
from urllib.parse import urlencode

from anyio import to_thread
from sqlalchemy.exc import SQLAlchemyError
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dashboard.guard import identity
from dashboard.guard.reach import Reach, refusal, safety_headers
from dashboard.guard.sign_in import COOKIE, LOGIN
from dashboard.guard.sockets import WatchedSocket
from db.outages import first_line
from scheduler.access.acting import Actor, NotAllowedError, Role, acting
from scheduler.access.logins import signed_in
from scheduler.farm import Farm

HEALTH, UPLOADS = "/_stcore/health", "/_stcore/upload_file/"
MOST_UPLOAD_MB, MOST_OTHER_BYTES = 2000, 16_384
AT_THIS_MACHINE = Actor("Someone at this machine", Role.EDITOR)

log = logging.getLogger(__name__)


class Gate:
    """Every path is closed but those named here, so a route that is added later is guarded too."""

    def __init__(self, app: ASGIApp, accounts: Farm, reach: Reach) -> None:
        self.app, self.accounts, self.reach = app, accounts, reach

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        send = partial(_send_safely, send, request)
        match await self._judge(request):
            case Response() if scope["type"] == "websocket":
                await send({"type": "websocket.close", "code": 1008})
            case Response() as refused:
                await refused(scope, receive, send)
            case Actor() as who:
                if scope["type"] == "websocket" and self.reach.why_login:
                    watched = WatchedSocket(receive, send, who, partial(self._who, request))
                    receive, send = watched.receive, watched.send
                with acting(who):
                    await self.app(identity.marked(scope, who), receive, send)
            case None:
                await self.app(scope, receive, send)

    async def _judge(self, request: HTTPConnection) -> Response | Actor | None:
        """None for what is open to all."""
        if refused := refusal(request, self.reach):
            return refused
        if request.scope["type"] == "http" and self._is_open(request.scope["method"], request.scope["path"]):
            return _too_large(request)
        try:
            who = await self._who(request)
        except SQLAlchemyError as error:
            log.error("A login could not be checked: %s", first_line(error))
            return PlainTextResponse("The records cannot be reached. Try again soon.", 503, {"Retry-After": "10"})
        if who is None:
            return _to_sign_in(request)
        if who.role != Role.EDITOR and request.scope.get("method", "GET") not in ("GET", "HEAD"):
            return PlainTextResponse(str(NotAllowedError()), 403)
        return _too_large(request) or who

    def _is_open(self, method: str, path: str) -> bool:
        if path == LOGIN and self.reach.why_login:
            return method in ("GET", "HEAD", "POST")
        return path == HEALTH and method in ("GET", "HEAD")

    async def _who(self, request: HTTPConnection) -> Actor | None:
        if not self.reach.why_login:
            return AT_THIS_MACHINE
        token = request.cookies.get(COOKIE)
        return await to_thread.run_sync(signed_in, self.accounts, token) if token else None


def _to_sign_in(request: HTTPConnection) -> Response:
    if request.scope.get("method") == "GET" and "text/html" in request.headers.get("accept", ""):
        query = request.scope["query_string"].decode("latin-1")
        return RedirectResponse(
            f"{LOGIN}?{urlencode({'next': request.scope['path'] + f'?{query}' * bool(query)})}", 303
        )
    return PlainTextResponse(f"Sign in first, at {LOGIN}.", 401)


def _too_large(request: HTTPConnection) -> Response | None:
    """By its stated length, which the HTTP parser holds it to. None of the body has been read yet."""
    if "transfer-encoding" in request.headers:
        return PlainTextResponse("State the Content-Length.", 411)
    upload, length = request.scope["path"].startswith(UPLOADS), int(request.headers.get("content-length", 0))
    if upload and length > MOST_UPLOAD_MB << 20:
        return PlainTextResponse(f"An upload can be {MOST_UPLOAD_MB:,} MB. Use the inbox or `pomarium import`.", 413)
    return PlainTextResponse("That request is too large.", 413) if not upload and length > MOST_OTHER_BYTES else None


async def _send_safely(send: Send, request: HTTPConnection, message: Message) -> None:
    if message["type"] == "http.response.start":
        headers = MutableHeaders(scope=message)
        for name, value in safety_headers(request).items():
            headers.setdefault(name, value)
    await send(message)
