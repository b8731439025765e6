"""A server on a farm, and steps timed in Chromium."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, Playwright

from dashboard.app import PAGES, SECTIONS

# The click and the wait are both in the page, so that the time holds nothing of Playwright's own.
TIMED = """async ([control, sign]) => {
    const start = performance.now();
    control?.click();
    while (!document.body.textContent.includes(sign)) {
        if (performance.now() - start > 15000) throw new Error(`The page never showed: ${sign}`);
        await new Promise(done => setTimeout(done, 5));
    }
    return (performance.now() - start) / 1000;
}"""


def open_menu(page: Page, title: str) -> None:
    """The section of the navigation that holds a page."""
    section = next(section for section, names in SECTIONS.items() if title in (PAGES[name][1] for name in names))
    page.get_by_test_id("stTopNavSection").filter(has_text=section, visible=True).click()


def timed(page: Page, role: str, name: str, sign: str) -> float:
    time.sleep(3)  # Without a GPU, the browser is still drawing the last view.
    if role == "menuitem":
        open_menu(page, name)
    control = page.get_by_role(role, name=name).first  # type: ignore[arg-type]
    return float(page.evaluate(TIMED, [control.element_handle(), sign]))


@contextmanager
def serving(folder: Path, port: int) -> Iterator[str]:
    command = [sys.executable, "-m", "cli", "serve", "--port", str(port)]
    settings = os.environ | {"POMARIUM_DATA": str(folder), "POMARIUM_DATABASE_URL": ""}
    with subprocess.Popen(command, env=settings, stdout=subprocess.DEVNULL) as server:
        try:
            time.sleep(15)  # for the server and its workers to finish starting
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def chromium(playwright: Playwright) -> Browser:
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"])
