"""The pages in Chromium, an upload and the webhook, on a running server."""

import os
import time
from collections.abc import Iterator
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from playwright.sync_api import Page

from benchmarks.browser import open_menu, timed
from benchmarks.doors import uplink
from dashboard.app import LINKED_ONLY, PAGES

DELIVERIES = 200
# From the click until the page's last change, all timed within the browser.
ANSWERED = """async control => {
    const app = document.querySelector("[data-testid=stApp]"), start = performance.now();
    let changed = start;
    const watch = new MutationObserver(() => changed = performance.now());
    watch.observe(app, {childList: true, characterData: true, subtree: true});
    control.click();
    do await new Promise(next => setTimeout(next, 50));
    while (app.dataset.testScriptState != "notRunning" || performance.now() - changed < 700);
    watch.disconnect();
    return (changed - start) / 1000;
}"""
# From the click until the scan is the one shown, and its "Show on the map" has opened the map.
UPLOADED = """async ([button, name]) => {
    const start = performance.now(), all = tag => [...document.querySelectorAll(tag)];
    const until = async find => {
        while (!find() && performance.now() - start < 60000) await new Promise(next => setTimeout(next, 10));
        return find();
    };
    button.click();
    await until(() => all("input[type=text], input[role=combobox]").some(each => each.value.includes(name)));
    (await until(() => all("button").find(each => each.textContent.includes("Show on the map")))).click();
    await until(() => document.body.textContent.includes("Tap a tree to open it"));
    return (performance.now() - start) / 1000;
}"""


def time_pages(page: Page) -> Iterator[tuple[str, float]]:
    """Each page and each of its tabs."""
    for name, (_, title, _) in PAGES.items():
        if name in LINKED_ONLY:
            continue
        open_menu(page, title)
        yield title, _answered(page, page.get_by_role("menuitem", name=title).first.element_handle())
        tabs = page.get_by_role("tab").all_inner_texts()
        for tab in tabs[1:] + tabs[:1]:
            yield f"{title}: {tab}", _answered(page, page.get_by_role("tab", name=tab).first.element_handle())


def time_map(page: Page, address: str) -> Iterator[tuple[str, float]]:
    page.goto(f"{address}/?view=2025")
    page.get_by_test_id("stDeckGlJsonChart").wait_for()
    yield "Yield map: another colour", timed(page, "radio", "Fruit size", "Fruit diameter, mm")


def _answered(page: Page, control: object) -> float:
    seconds = float(page.evaluate(ANSWERED, control))
    if page.get_by_test_id("stException").count():
        raise SystemExit(f"{page.url} failed.")
    return seconds


def time_upload(page: Page, address: str, scan: Path) -> float:
    """From the press of the button until the map shows the scan's trees."""
    page.goto(f"{address}/scans")
    page.locator("input[type=file]").set_input_files(scan)
    page.get_by_test_id("stFileChipDeleteBtn").wait_for()
    time.sleep(3)
    button = page.get_by_role("button", name="Count the fruit").element_handle()
    return float(page.evaluate(UPLOADED, [button, scan.name]))


def time_webhook(port: int) -> Iterator[tuple[str, float]]:
    def answer_s(path: str, message: bytes | None) -> float:
        start, client = time.perf_counter(), HTTPConnection("127.0.0.1", port)
        headers = {"Authorization": f"Bearer {os.environ['POMARIUM_WEBHOOK_TOKEN']}"}
        client.request("POST" if message else "GET", path, message, headers)
        if (status := client.getresponse().status) != 200:
            raise SystemExit(f"{path} answered {status}.")
        return time.perf_counter() - start

    yield "a delivery", median(answer_s("/uplinks", uplink()) for _ in range(DELIVERIES))
    yield "the health check, which stores nothing", median(answer_s("/_stcore/health", None) for _ in range(DELIVERIES))
