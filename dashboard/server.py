"""The web server: the pages, the data behind their maps, and the worker that counts uploads."""

import sys
from functools import partial
from threading import Thread

import pyarrow as pa
import streamlit as st
from starlette.middleware import Middleware

from dashboard.app import show_app
from dashboard.crop_data import warm_up
from dashboard.guard import identity
from dashboard.guard.gate import MOST_UPLOAD_MB, Gate
from dashboard.guard.reach import reach_of
from dashboard.guard.sign_in import login_route
from dashboard.layer_data import layer_routes
from dashboard.plans.needs import needs_route
from dashboard.refreshes import TimelyRefreshes
from dashboard.scores.score_map import score_route
from engine.tilework.memory import share_freed_memory
from scheduler.access import acting
from scheduler.access.accounts import require_account
from scheduler.access.changes import record_changes
from scheduler.access.writes import refuse_viewers
from scheduler.clock import running_clock
from scheduler.farm import Farm, own_farm
from scheduler.inbox import inbox_folder
from scheduler.sensors.live import given_token
from scheduler.sensors.mqtt import listening
from scheduler.sensors.webhook import Webhook
from scheduler.supervisor import running_worker

SWITCH_S = 0.001  # Python's 5 ms is how long each query or delivery would wait while another page is being made.
SETTINGS = {
    "browser.gatherUsageStats": False,
    "client.allowedOrigins": [],  # No page that frames this one may steer it.
    "client.toolbarMode": "minimal",
    "client.showErrorDetails": "type",  # The rest goes to the log, which hides secrets.
    "client.showErrorLinks": False,
    "logger.enableRich": False,  # It would print tracebacks past the log.
    "logger.hideWelcomeMessage": True,  # It would look up the machine's public address.
    "logger.level": "warning",
    "runner.postScriptGC": False,  # A full collection after every rerun would hold up the next.
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.maxUploadSize": MOST_UPLOAD_MB,
    "theme.base": "light",
    "theme.primaryColor": "#2f6b3c",
    "theme.backgroundColor": "#fcfcf8",
    "theme.secondaryBackgroundColor": "#f0f2e8",
    "theme.textColor": "#22291f",
}


def run_server(farm: Farm, host: str, port: int) -> None:
    """Serve until interrupted."""
    _suit_many_threads()
    reach, accounts = reach_of(host, port), own_farm()  # The demo opens to the farm's own accounts.
    farm.database.connect().close()  # Any fault in the records is told now, in the terminal.
    given_token(farm)
    routes = [*layer_routes(farm), score_route(farm), needs_route(farm)]
    if reach.why_login:
        require_account(accounts, reach.why_login)
        refuse_viewers(accounts.folder, inbox_folder(farm))
        routes.append(login_route(accounts))
    acting.lookups.append(identity.page_actor)
    record_changes()
    guards = [Middleware(Webhook, farm), Middleware(Gate, accounts, reach), Middleware(TimelyRefreshes)]
    app = st.App(partial(show_app, farm, login=bool(reach.why_login)), routes=routes, middleware=guards)
    shown = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    print(f"pomarium is at http://{shown}:{port}  (Ctrl-C stops it)", flush=True)
    Thread(target=warm_up, args=(farm,), daemon=True).start()
    with listening(farm), running_worker(farm), running_clock(farm):
        app.run(config=SETTINGS | identity.SETTINGS | {"server.address": host, "server.port": port})


def _suit_many_threads() -> None:
    sys.setswitchinterval(SWITCH_S)
    share_freed_memory()
    pa.set_memory_pool(pa.system_memory_pool())  # Arrow's own also keeps memory for each thread.
