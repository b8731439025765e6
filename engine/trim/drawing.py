"""A plan as pictures: its masks, and the photo with numbered cuts and their reasons."""

import textwrap
from pathlib import Path

import cv2
import numpy as np
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont

from engine.arrays import Bools, Bytes, Floats
from engine.pruning.rules import quantity
from engine.pruning.wording import Quantity, reason
from engine.trim.found import Found
from engine.trim.plans import PhotoPlan

KEPT, CUT, INK = (0, 220, 255), (255, 60, 0), (25, 25, 25)  # The first two differ to colour-blind eyes as well.
LEAST_HEIGHT = 1100  # of an overlay, so that its words can be read
ACTIONS = {"remove": "Remove at the collar", "stub": "Cut to a stub", "shorten": "Shorten"}
NO_CUTS = "No cuts are planned from this picture."
KEY = "Red wood is cut off at its numbered mark. Blue wood stays."


def mask_at(chance: Floats, size: tuple[int, int], within: Bools | None = None) -> Bytes:
    """0 or 255 at the given width and height, with edges finer than the pixels of `chance`."""
    levels = (255 * (chance if within is None else chance * within)).astype(np.uint8)
    return np.asarray(cv2.threshold(cv2.resize(levels, size), 127, 255, cv2.THRESH_BINARY)[1])


def marked(rgb: Bytes, found: Found, plan: PhotoPlan | None) -> Image.Image:
    """The photo with its wood tinted, and a numbered mark at each cut."""
    grow = max(min(LEAST_HEIGHT / len(rgb), 2 * LEAST_HEIGHT / rgb.shape[1]), 1)
    size = round(rgb.shape[1] * grow), round(len(rgb) * grow)
    image = Image.fromarray(cv2.resize(rgb, size, interpolation=cv2.INTER_CUBIC))
    image.paste(KEPT, mask=Image.fromarray(mask_at(found.chance, size) // 255 * 120))
    if plan is None:
        return image
    image.paste(CUT, mask=Image.fromarray(mask_at(found.chance, size, plan.taken)))
    pen, radius = ImageDraw.Draw(image), max(size[1] / 55, 12)
    spots = plan.cuts[["across", "down"]].to_numpy() * size
    labels: list[Floats] = []
    for spot, side in zip(spots, plan.cuts.side, strict=True):
        labels.append(_free_place(spot, -1 if side == "left" else 1, [*spots, *labels], radius, size))
        pen.line([*spot, *labels[-1]], "white", 3)
        pen.circle(tuple(spot), radius / 3, INK, "white", 3)
    for number, label in enumerate(labels, 1):
        pen.circle(tuple(label), radius, "white", CUT, 3)
        pen.text(tuple(label), str(number), INK, _font(1.15 * radius), anchor="mm")
    return image


def _free_place(spot: Floats, side: int, used: list[Floats], radius: float, size: tuple[int, int]) -> Floats:
    """Beside the cut, where a number hides no other."""
    turns = np.outer([3.5, 6, 8.5], np.exp(1j * np.radians([35, 70, 0, -40, 145, 215]))).ravel()
    places = np.clip(
        spot + radius * np.column_stack([side * turns.real, turns.imag]), radius, np.subtract(size, radius)
    )
    room = np.linalg.norm(places[:, None] - np.array(used), axis=2).min(axis=1)
    return places[np.minimum(room, 2.3 * radius).argmax()]


def reasons(plan: PhotoPlan, write: Quantity = quantity) -> list[str]:
    """A picture's plan warns that every cut is to be checked at the tree, so no line repeats it."""
    return [
        f"{cut.number}. {ACTIONS[cut.action]}. {reason(cut.rule, cut.figure, cut.limit, write)}"
        for cut in plan.cuts.itertuples()
    ]


def overlay(rgb: Bytes, plan: PhotoPlan, write: Quantity = quantity) -> Image.Image:
    """The marked photo, with the reasons beside it."""
    photo = marked(rgb, plan.found, plan)
    letter = max(photo.height, LEAST_HEIGHT) // 55
    said = [KEY, *reasons(plan, write)] if len(plan.cuts) else [NO_CUTS]
    lines = [line for part in (*said, *plan.plan.warnings) for line in (*textwrap.wrap(part, 46), "")]
    tops = letter + np.cumsum([0, *(1.3 * letter if line else 0.6 * letter for line in lines)])
    sheet = Image.new("RGB", (photo.width + 28 * letter, max(photo.height, int(tops[-1]))), "white")
    sheet.paste(photo)
    pen, font = ImageDraw.Draw(sheet), _font(letter)
    for line, top in zip(lines, tops, strict=False):
        pen.text((photo.width + letter, top), line, INK, font)
    return sheet


def _font(size: float) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf", size)


def write_plan(folder: Path, rgb: Bytes, size: tuple[int, int], plan: PhotoPlan) -> None:
    """Masks and the cuts' columns and rows are at `size`, the photo's own."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, within in (("branches.png", None), ("cuts.png", plan.taken)):
        (folder / name).write_bytes(cv2.imencode(".png", mask_at(plan.found.chance, size, within))[1].tobytes())
    overlay(rgb, plan).save(folder / "overlay.jpg", quality=90)
    cuts = plan.cuts.assign(column=(plan.cuts.across * size[0]).astype(int), row=(plan.cuts.down * size[1]).astype(int))
    cuts.drop(columns=["across", "down"]).to_csv(folder / "cuts.csv", index=False)
