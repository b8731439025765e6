"""Who can reach the server, and which of their requests come from its own pages."""

import errno
import ipaddress
import os
import re
import socket
from dataclasses import dataclass
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, Response

from dashboard.layer_data import satellite_tiles
from engine.errors import PomariumError

NAMES = "POMARIUM_HOST_NAMES"
OWN_NAMES = ("localhost", "127.0.0.1", "::1")
HOST = re.compile(r"(?:([\w.-]+)|\[([0-9a-f:.]+)\])(?::\d+)?", re.ASCII)
BY_PROXY = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip")


@dataclass(frozen=True)
class Reach:
    names: tuple[str, ...]  # that it answers to
    why_login: str | None  # None while only this machine can reach it


def reach_of(host: str, port: int) -> Reach:
    """It also makes sure that the address is free."""
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as trial:
            local = ipaddress.ip_address(trial.getsockname()[0]).is_loopback
    except OSError as error:
        fix = "Stop what is using it, or give another --port." if error.errno == errno.EADDRINUSE else "Check --host."
        raise PomariumError(f"Cannot listen on {host}:{port}: {error.strerror}. {fix}") from error
    given = os.environ.get(NAMES, "").lower().replace(",", " ").split()
    if wrong := [name for name in given if "/" in name or name.count(":") == 1]:
        raise PomariumError(f"{NAMES} holds {wrong[0]}. Give bare names, such as farm.example.org, with no port.")
    names = (host.lower(), *OWN_NAMES, *(name.strip("[]") for name in given))
    if not local:
        return Reach(names if given else ("*",), f"Other machines can reach {host}")
    return Reach(names, f"{NAMES} lets a proxy reach this server" if given else None)


def refusal(request: HTTPConnection, reach: Reach) -> Response | None:
    """For a request that another website has made, or that a proxy has brought to a server with no login."""
    headers = request.headers
    host = HOST.fullmatch(headers.get("host", "").lower())
    # Otherwise a website could point a name of its own at this machine, and read the farm through it.
    if not host or not any(fnmatchcase(host[1] or host[2], name) for name in reach.names):
        return PlainTextResponse(f"This server does not answer to that name. Add it to {NAMES}.", 400)
    # A bare nginx adds no header and gives this machine's own name, but speaks HTTP/1.0, as no browser does.
    if not reach.why_login and (any(name in headers for name in BY_PROXY) or request.scope["http_version"] == "1.0"):
        return PlainTextResponse(f"Behind a proxy this server needs a login. Set {NAMES}, and add an account.", 403)
    foreign = "origin" in headers and headers["origin"].lower().partition("://")[2] != host[0]
    by_link = request.scope.get("method") == "GET" and headers.get("sec-fetch-dest") == "document"
    if foreign or (headers.get("sec-fetch-site") in ("cross-site", "same-site") and not by_link):
        return PlainTextResponse("Other websites may not use this server. A proxy must pass on the Host header.", 403)
    return None


def safety_headers(request: HTTPConnection) -> dict[str, str]:
    """The browser lets no other site frame or embed an answer, and lets a page call no other host but for imagery."""
    host, tiles = request.headers.get("host", "").lower(), urlsplit(satellite_tiles()[0])
    sockets = f"ws://{host} wss://{host}" if HOST.fullmatch(host) else ""  # Older Safari leaves them out of 'self'.
    imagery = f"{tiles.scheme}://{tiles.netloc.rpartition('@')[2]}" if tiles.netloc else ""
    policy = (
        "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'",  # Streamlit and its charts need these.
        f"connect-src 'self' data: blob: {sockets} {imagery}",
        f"img-src 'self' data: blob: {imagery}",
        "form-action 'self'; base-uri 'self'; object-src 'none'; frame-ancestors 'none'",
    )
    return {
        "Content-Security-Policy": "; ".join(policy),
        "Cross-Origin-Opener-Policy": "same-origin",
        "Cross-Origin-Resource-Policy": "same-origin",
        "X-Frame-Options": "DENY",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "same-origin",
        "Cache-Control": "no-store",  # Streamlit's own scripts bring theirs.
    }
