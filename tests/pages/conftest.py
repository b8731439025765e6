import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=120_000)  # A first count compiles its kernels.


@pytest.fixture
def start():
    """Start `pomarium serve` or `pomarium demo` on the test's farm, and return its address."""
    with ExitStack() as servers:

        def run(command):
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
            server = servers.enter_context(
                subprocess.Popen([sys.executable, "-m", "cli", command, "--port", str(port)])
            )
            servers.callback(server.terminate)
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        return f"http://127.0.0.1:{port}"
                assert server.poll() is None
                time.sleep(0.1)

        yield run


@pytest.fixture
def page():
    """A tablet-sized Chromium. The test fails if a page asks anything of another machine."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("Chromium is not installed.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])
        tab, hosts = browser.new_page(viewport={"width": 820, "height": 1180}), set()
        tab.set_default_timeout(120_000)
        tab.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        yield tab
        browser.close()
    assert hosts <= {"127.0.0.1", None}
