"""The route that signs people in and out."""

import hmac
import logging
import math
import re
from typing import Any
from urllib.parse import parse_qsl

from anyio import Lock, sleep, to_thread
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from dashboard.guard.login_page import login_page
from scheduler.access import logins
from scheduler.access.accounts import key_of
from scheduler.access.guessing import Guesses, network_of
from scheduler.farm import Farm
from scheduler.words import counted

LOGIN, COOKIE, SEEN_COOKIE = "/login", "pomarium_login", "pomarium_seen"
SEEN_S = 365 * 86_400
WRONG_PAUSE_S = 0.5

log = logging.getLogger(__name__)


def login_route(farm: Farm) -> Route:
    guesses = Guesses()
    # One check at a time bounds the memory, and the guesses from many addresses. Known browsers have their own queue.
    turns = {True: Lock(), False: Lock()}

    async def answer(request: Request) -> Response:
        token = request.cookies.get(COOKIE, "")
        who = await to_thread.run_sync(logins.signed_in, farm, token)
        if request.method != "POST":
            return _onward(request) if who else login_page()
        form = dict(parse_qsl((await request.body()).decode(errors="replace")))
        if "sign_out" not in form:
            return await attempt(request, form.get("name", ""), form.get("password", ""))
        if who:
            await to_thread.run_sync(logins.sign_out, farm, token)
        (response := RedirectResponse(LOGIN, 303)).delete_cookie(COOKIE, **_flags(request))
        return response

    async def attempt(request: Request, name: str, password: str) -> Response:
        mark = await to_thread.run_sync(logins.browser_mark, farm, name)
        known = hmac.compare_digest(request.cookies.get(SEEN_COOKIE, "").encode(), mark.encode())
        address = network_of(request.client.host if request.client else "")
        guesser = f"a browser of {key_of(name)}" if known else address
        if wait_s := math.ceil(guesses.begin(guesser)):
            refused = login_page(f"Too many wrong tries. Wait {counted(wait_s, 'second')}.", name, 429)
            refused.headers["Retry-After"] = str(wait_s)
            return refused
        async with turns[known]:
            if (token := await to_thread.run_sync(logins.sign_in, farm, name, password)) is None:
                log.warning("A sign-in from %s failed.", address)  # Not the name, where people type passwords too.
                await sleep(WRONG_PAUSE_S)
                return login_page("That name and password do not match.", name, 401)
        guesses.forgive(guesser)
        response = _onward(request)
        response.set_cookie(COOKIE, token, int(logins.LASTS.total_seconds()), **_flags(request))
        response.set_cookie(SEEN_COOKIE, mark, SEEN_S, path=LOGIN, **_flags(request))
        return response

    return Route(LOGIN, answer, methods=["GET", "POST"])


def _onward(request: Request) -> Response:
    """To the page that was asked for, if it is one of ours."""
    wanted = request.query_params.get("next", "")
    return RedirectResponse(wanted if re.fullmatch(r"/[a-z]*(\?[!-~]*)?", wanted) and wanted != LOGIN else "/", 303)


def _flags(request: Request) -> dict[str, Any]:
    """The browser's own Origin tells whether a proxy speaks HTTPS to it."""
    secure = request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:")
    return {"httponly": True, "samesite": "lax", "secure": secure}
