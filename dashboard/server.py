"""The web server: the pages, the data behind their maps, and the worker that counts uploads."""

import errno
import ipaddress
import os
import socket
from functools import partial
from threading import Thread

import streamlit as st
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from dashboard.app import show_app
from dashboard.crop_data import warm_up
from dashboard.layer_data import layer_routes
from dashboard.plans.needs import needs_route
from dashboard.scores.score_map import score_route
from engine.errors import PomariumError
from scheduler.clock import running_clock
from scheduler.farm import Farm
from scheduler.sensors.live import given_token
from scheduler.sensors.mqtt import listening
from scheduler.sensors.webhook import Webhook
from scheduler.supervisor import running_worker

SETTINGS = {
    "browser.gatherUsageStats": False,
    "client.toolbarMode": "minimal",
    "client.showErrorLinks": False,
    "logger.hideWelcomeMessage": True,  # It would look up the machine's public address.
    "logger.level": "warning",
    "runner.postScriptGC": False,  # A full collection after every rerun would hold up the next.
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.maxUploadSize": 2000,  # MB
    "theme.base": "light",
    "theme.primaryColor": "#2f6b3c",
    "theme.backgroundColor": "#fcfcf8",
    "theme.secondaryBackgroundColor": "#f0f2e8",
    "theme.textColor": "#22291f",
}


def run_server(farm: Farm, host: str, port: int) -> None:
    """Serve until interrupted."""
    local = _check_address(host, port)
    farm.database.connect().close()  # Any fault in the records is told now, in the terminal.
    given_token(farm)
    # Otherwise a web page could point a name of its own at this machine, and read the farm through it.
    names = [host, "localhost", "127.0.0.1"] if local else os.environ.get("POMARIUM_HOST_NAMES", "*").split(",")
    guards = [Middleware(Webhook, farm), Middleware(TrustedHostMiddleware, allowed_hosts=names)]
    app = st.App(
        partial(show_app, farm), routes=[*layer_routes(farm), score_route(farm), needs_route(farm)], middleware=guards
    )
    print(f"pomarium is at http://{host if local else 'localhost'}:{port}  (Ctrl-C stops it)", flush=True)
    Thread(target=warm_up, args=(farm,), daemon=True).start()
    with listening(farm), running_worker(farm), running_clock(farm):
        app.run(config=SETTINGS | {"server.address": host, "server.port": port})


def _check_address(host: str, port: int) -> bool:
    """Make sure that the address is free. True if only this machine can reach it."""
    try:
        with socket.create_server((host, port)) as trial:
            return ipaddress.ip_address(trial.getsockname()[0]).is_loopback
    except OSError as error:
        fix = "Stop what is using it, or give another --port." if error.errno == errno.EADDRINUSE else "Check --host."
        raise PomariumError(f"Cannot listen on {host}:{port}: {error.strerror}. {fix}") from error
