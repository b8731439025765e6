"""What browser tests do again and again."""

import io
import time

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from engine.orchard.previews import POINT

DARKEST, RING = (68, 1, 84), (255, 0, 200)  # the top of the colour scale; the mark round a fruit


def wait_for_colour(page, colour):
    """The middle, on the page, of the pixels that the deck.gl canvas draws in a colour."""
    canvas = page.get_by_test_id("stDeckGlJsonChart")
    for _ in range(120):
        if box := canvas.bounding_box():  # A rerun may replace the canvas at any moment, so the page is pictured.
            image = np.asarray(Image.open(io.BytesIO(page.screenshot(clip=box))).convert("RGB"), int)
            lines, columns = np.nonzero(np.abs(image - colour).max(axis=2) < 25)
            if len(lines) > 50:
                return box["x"] + np.median(columns), box["y"] + np.median(lines)
        time.sleep(0.5)
    raise AssertionError(f"Nothing was drawn in {colour}.")


def tap(page):
    page.evaluate("() => { const now = Date.now(); Date.now = () => now }")  # Software drawing is too slow for a tap.
    page.mouse.down()
    page.mouse.up()


def give_previews(farm):
    """Made-up scans have no clouds of their own."""
    for path in (farm.folder / "previews").glob("*.npz"):
        if path.name.endswith("-branches.npz"):  # a photo's
            continue
        arrays = dict(np.load(path)) | {f"points_{n}": np.zeros(3, POINT) for n in range(30)}
        np.savez(path, **arrays, **{f"fruit_{n}": np.ones((1, 4)) for n in range(30)})


def upload(page, path):
    page.locator("input[type=file]").set_input_files(path)
    expect(page.get_by_test_id("stFileChipDeleteBtn")).to_be_visible()
    expect(page.get_by_test_id("stFileChipIconSpinner")).to_have_count(0)
    page.get_by_role("button", name="Count the fruit").click()


def metric(page, label):
    return page.get_by_test_id("stMetric").filter(has_text=label).get_by_test_id("stMetricValue")
