from contextlib import ExitStack
from threading import Event, Thread
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from scheduler.worker import run_next
from tests.serving import chromium_options, free_port, serving

expect.set_options(timeout=120_000)  # A first count compiles its kernels.
PORT = free_port()  # One address for every test, so that the browser fetches and compiles Streamlit's scripts once.


@pytest.fixture
def start(farm):
    """Start `pomarium serve` or `pomarium demo` on the test's farm, and return its address.

    With `jobs`, this process does the workers' work, since it has torch loaded already.
    """
    with ExitStack() as running:
        stop = Event()

        def work():
            while not stop.wait(0.2):
                run_next(farm)

        def run(command="serve", *, jobs=False, workers=False):
            server = running.enter_context(serving(command, PORT, workers))
            if jobs:
                (worker := Thread(target=work)).start()
                running.callback(worker.join)
                running.callback(stop.set)
            return server.address

        yield run


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """A tablet-sized Chromium, whose cache lasts from one module to the next."""
    profile, size = tmp_path_factory.getbasetemp() / "chromium", {"width": 820, "height": 1180}
    options = chromium_options() | {"viewport": size, "reduced_motion": "reduce"}
    with sync_playwright() as playwright, playwright.chromium.launch_persistent_context(profile, **options) as context:
        context.set_default_timeout(120_000)
        yield context


@pytest.fixture
def page(start, browser):
    """The test fails if a page asks anything of another machine, or tries what the server's policy forbids."""
    hosts, said = set(), []
    with browser.new_page() as tab:
        tab.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        tab.on("console", lambda message: said.append(message.text))
        yield tab
    assert hosts <= {"127.0.0.1", None}
    assert not [text for text in said if "Content Security Policy" in text]
