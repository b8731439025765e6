"""The pages in Chromium, an upload and the webhook, on a running server."""

import os
import secrets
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
UNTIL = """const start = performance.now(), all = tag => [...document.querySelectorAll(tag)];
    const shows = text => document.body.textContent.includes(text), since = () => (performance.now() - start) / 1000;
    const press = async (tag, text) => (await until(() => all(tag).find(one => one.innerText.includes(text)))).click();
    const until = async find => {
        while (!find()) {
            if (since() > 60) throw new Error(`It never came: ${find}`);
            await new Promise(next => setTimeout(next, 25));
        }
        return find();
    };"""
# Stay until the Scans page shows the scan in 3D, and then press "Show on the map".
BY_THE_SCAN = f"""async ([name, _]) => {{ {UNTIL}
    await press("button", "Count the fruit");
    await until(() => all("input[type=text], input[role=combobox]").some(each => each.value.includes(name)));
    await press("button", "Show on the map");
    await until(() => shows("Tap a tree to open it"));
    return since();
}}"""
# Go to the map at once, and wait there until its total changes.
BY_THE_MENU = f"""async ([_, total]) => {{ {UNTIL}
    await press("button", "Count the fruit");
    await until(() => shows("Working on"));
    await press("[data-testid=stTopNavSection]", "Crop");
    await press("[role=menuitem]", "Yield map");
    await until(() => shows("Tap a tree to open it") && all("[data-testid=stMetricValue]")[0].textContent != total);
    return since();
}}"""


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


def time_uploads(page: Page, address: str, tile: Path) -> Iterator[tuple[str, float]]:
    """From the press of the button until the map shows the scan's trees, by each of two ways."""
    for way, script in {"the menu": BY_THE_MENU, "its 3D view": BY_THE_SCAN}.items():
        page.goto(address)
        total, name = page.get_by_test_id("stMetricValue").first.text_content(), f"{secrets.token_hex(4)}.laz"
        page.goto(f"{address}/scans")
        content = tile.read_bytes() + name.encode()  # The same file twice would not be counted again.
        page.locator("input[type=file]").set_input_files({"name": name, "mimeType": "", "buffer": content})
        page.get_by_role("combobox", name="Block").fill(name)
        page.keyboard.press("Enter")
        time.sleep(6)  # Without a GPU, the browser is still drawing the last scan.
        yield f"from uploading a four-tree tile to the map, by {way}", float(page.evaluate(script, [name, total]))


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
