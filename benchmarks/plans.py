"""How long a tree's plan takes to follow a click on a limb, on the demo's dormant block."""

import io
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import typer
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from benchmarks.browser import chromium, serving, timed
from dashboard.plans.skeleton import CUT, KEPT
from engine.pruning.choosing import Mark
from scheduler.demo.winter import simulate_winter
from scheduler.farm import Farm
from scheduler.plans.listing import planned_trees
from scheduler.plans.marking import mark_limb, open_plan
from scheduler.worker import plan_now

UNDO = "Undo my choices"
# From the release of the button until the page shows the new plan, all timed within the page.
WATCH = """sign => {
    const shown = () => document.body.textContent.includes(sign), was = shown(), now = Date.now();
    window.clock ??= Date.now;
    Date.now = () => now;
    window.taken = new Promise(done => addEventListener("pointerup", async () => {
        const start = performance.now();
        while (shown() == was) await new Promise(next => setTimeout(next, 5));
        Date.now = window.clock;
        done((performance.now() - start) / 1000);
    }, {once: true, capture: true}));
}"""


def point_at_limb(page: Page, colour: tuple[int, int, int], words: str) -> None:
    """Hover over a limb that is drawn in a colour, and whose tooltip has some words."""
    canvas, rng = page.get_by_test_id("stDeckGlJsonChart"), np.random.default_rng(0)
    for _ in range(60):
        image = np.asarray(Image.open(io.BytesIO(canvas.screenshot())).convert("RGB"), int)
        if len(pixels := np.argwhere(np.abs(image - colour).max(axis=2) < 25)) and (box := canvas.bounding_box()):
            line, column = rng.choice(pixels).tolist()
            page.mouse.move(box["x"] + column, box["y"] + line)
        time.sleep(0.7)
        if words in "".join(page.locator(".deck-tooltip:visible").all_inner_texts()):
            return
    raise LookupError(f"No limb in {colour} says '{words}'.")


def click_s(page: Page, colour: tuple[int, int, int], words: str) -> float:
    point_at_limb(page, colour, words)
    page.evaluate(WATCH, UNDO)
    page.mouse.down()
    time.sleep(2)  # deck.gl finds the limb on the press, by drawing them all again.
    page.mouse.up()
    return float(page.evaluate("() => window.taken"))


def tab_s(page: Page) -> float:
    timed(page, "tab", "Tree", "Drag to turn it")
    return timed(page, "tab", "Rules", "Back to the defaults")


def processor_s(farm: Farm, tree_id: int, skeleton: str) -> float:
    """To store a mark, and to work out the figures that the page shows."""
    limb_id = int(open_plan(farm, tree_id, skeleton).plan.cuts.limb_id.iloc[0])
    start = time.process_time()
    for mark in (Mark.KEEP, None):
        mark_limb(farm, tree_id, skeleton, limb_id, mark)
        open_plan(farm, tree_id, skeleton).plan.summary()
    return (time.process_time() - start) / 2


def main(port: int = 8599, keep: Path | None = None) -> None:
    """`--keep FOLDER` saves the farm there."""
    with sync_playwright() as playwright, TemporaryDirectory() as scratch:
        if not (farm := Farm(keep or Path(scratch) / "farm")).folder.exists():
            simulate_winter(farm, {"year": 2025}, lambda share: None)
        plan_now(farm)
        with farm.database.connect() as conn:
            trees = planned_trees(conn, 1).query("row == '3' and cuts > 0")
        times_s = {"Processor": [processor_s(farm, *tree) for tree in trees.skeleton.items()]}
        page = chromium(playwright).new_page(viewport={"width": 1200, "height": 1150})
        with serving(farm.folder, port):
            page.goto(f"http://127.0.0.1:{port}/plan?tab=Tree&tree={trees.index[0]}")
            clicks = [(CUT, "the limit is"), (KEPT, "Marked to be kept")] * 3
            times_s["Click to new figures, in Chromium"] = [click_s(page, *click) for click in clicks]
            times_s["A tab that plans nothing, beside it"] = [tab_s(page) for _ in range(3)]
    for name, each_s in times_s.items():
        print(f"{name}: median {median(each_s):.2f} s, slowest {max(each_s):.2f} s")


if __name__ == "__main__":
    typer.run(main)
