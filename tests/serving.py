"""Real servers for tests. Each is forked from one process that has the dashboard imported, and so starts at once."""

import json
import multiprocessing
import os
import shutil
import socket
import sys
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["cli.main", "dashboard.server", "uvicorn", "tests.serving"])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def chromium_options():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("Chromium is not installed.")
    return {"executable_path": path, "args": ["--enable-unsafe-swiftshader"]}


@contextmanager
def serving(command="serve", port=None, workers=False, **variables):
    """Its worker processes take seconds to load torch, so it has none unless it is asked to."""
    port = port or free_port()
    with TemporaryDirectory() as folder:
        log, routes = Path(folder, "log"), Path(folder, "routes")
        log.touch()
        arguments = [command, "--port", str(port)], dict(os.environ) | variables, workers, log, routes
        (server := FORKS.Process(target=_serve, args=arguments)).start()
        try:
            while not routes.exists():
                assert server.is_alive()
                time.sleep(0.05)
            while not _listens(port):
                time.sleep(0.05)
            yield SimpleNamespace(port=port, address=f"http://127.0.0.1:{port}", log=log, routes=routes)
        finally:
            server.terminate()
            server.join()
            print(log.read_text())


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _serve(arguments, variables, workers, log, routes):
    """The command itself, which also writes down the routes of the app that Streamlit builds."""
    from starlette.applications import Starlette

    from cli.main import main
    from dashboard import server

    os.environ.clear()
    os.environ.update(variables)
    with log.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    build = Starlette.build_middleware_stack

    def listing(app):
        found = [[type(each).__name__, each.path, sorted(getattr(each, "methods", None) or [])] for each in app.routes]
        routes.write_text(json.dumps(found))
        return build(app)

    Starlette.build_middleware_stack = listing
    if not workers:
        server.running_worker = lambda farm: nullcontext()
    sys.argv = ["pomarium", *arguments]
    main()
