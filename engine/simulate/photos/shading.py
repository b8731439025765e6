"""Turn the rays that meet shapes into the amount of each lit material in each pixel."""

from enum import IntEnum

import cv2
import numpy as np
from numpy.random import Generator

from engine.arrays import Bytes, Floats, unit
from engine.names import Part
from engine.simulate.rays import View, look
from engine.simulate.row import Row
from engine.simulate.shapes import Form, Shapes

FINE = 2  # rays along each side of a pixel, since a shoot is thinner than one
SHOOT_M = 0.0045  # thinner wood has the colour of last year's growth


class Material(IntEnum):
    COVER = 0  # the share of the pixel that hides what is behind
    BARK = 1
    SHOOT = 2
    SUNLIT = 3  # direct sun on either
    LEAF = 4
    FRUIT = 5
    POST = 6
    SOIL = 7
    GRASS = 8


def noise(rng: Generator, height: int, width: int, grain: tuple[float, float], rough: float = 0.6) -> Floats:
    """A cloudy pattern with a deviation near 1, whose largest blots are `grain` pixels high and wide."""
    total, weights = np.zeros((height, width), np.float32), []
    for octave in range(4):
        cells = [int(size / max(blot / 2.5**octave, 1)) + 2 for size, blot in zip((height, width), grain, strict=True)]
        weights.append(rough**octave)
        coarse = weights[-1] * rng.standard_normal(cells, np.float32)
        total += cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    return total / float(np.linalg.norm(weights))


def cast(shapes: Shapes, eye_m: Floats, corner: Floats, pixel: float, size: tuple[int, int], fine: int = 1) -> View:
    """Rays for `size` pixels of `pixel` radians, top line first, from a `corner` (bearing, elevation)."""
    down, across = ((np.arange(count * fine) + 0.5) * pixel / fine for count in size)
    row = Row(shapes, skeletons=[], length_m=0, row_gap_m=0, height_m=0, slope=np.zeros(2), bare_strip_m=0)
    view = look(row, eye_m, corner[0] + across, (corner[1] - down)[::-1])
    return View(eye_m, view.direction[::-1], view.range_m[::-1], view.hit[::-1])


def shade(rng: Generator, shapes: Shapes, view: View) -> Bytes:
    """(H, W, materials) from a view with FINE rays to a pixel, under a sun from a random side."""
    down, across = np.nonzero(view.hit >= 0)
    hit, ray = view.hit[down, across], view.direction[down, across].astype(np.float32)
    at_m = view.origin_m.astype(np.float32) + ray * view.range_m[down, across, None].astype(np.float32)
    pole, form = unit(shapes.axes_m[:, 2]).astype(np.float32)[hit], shapes.form[hit]
    out_m = at_m - shapes.centre_m.astype(np.float32)[hit]
    out_m -= pole * ((form == Form.TUBE) * np.einsum("ij,ij->i", out_m, pole))[:, None]
    normal = unit(np.where((form <= Form.TUBE)[:, None], out_m, pole + 8 * out_m))
    normal *= -np.sign(np.einsum("ij,ij->i", normal, ray))[:, None]
    pattern = noise(rng, 256, 256, (14, 14), 0.8)

    def blots(wide_m: float, high_m: float, slant: float = 0.0) -> Floats:
        x_m, z_m = at_m[:, 0] + 0.6 * at_m[:, 1], at_m[:, 2] + slant * at_m[:, 0]
        return pattern[(z_m * (14 / high_m)).astype(int) & 255, (x_m * (14 / wide_m)).astype(int) & 255]

    bearing = rng.normal(0, 1.1)
    sun = unit(np.array([np.sin(bearing), -np.cos(bearing), rng.uniform(0.15, 1)], np.float32))
    twig_shadows = np.clip(blots(0.15, rng.uniform(0.03, 0.1), rng.normal(0, 0.7)) * 2 + rng.uniform(0.8, 3.5), 0, 1)
    crown_shadows = np.clip(blots(1.5, 0.9) + rng.uniform(0, 1.2) + 0.25 * at_m[:, 2], 0, 1)
    direct = np.maximum(normal @ sun, 0) ** rng.uniform(0.7, 2) * twig_shadows * crown_shadows
    grain = np.exp(rng.uniform(0.05, 0.3) * blots(*rng.uniform(0.015, 0.09, 2)) + 0.15 * blots(0.3, 0.4))
    ambient = 0.45 * (1 + 0.45 * normal[:, 2] - 0.3 * normal[:, 1] + 0.2 * normal @ sun)

    wood = np.isin(shapes.part, (Part.TRUNK, Part.BRANCH))
    thin = np.linalg.norm(shapes.axes_m[:, 0], axis=1) < SHOOT_M
    kinds = (wood & thin, wood, shapes.part == Part.LEAF, shapes.part == Part.FRUIT)
    material = np.select(kinds, (Material.SHOOT, Material.BARK, Material.LEAF, Material.FRUIT), Material.POST)[hit]
    tone = shapes.colour.max(axis=1)[hit]
    other = np.where(material == Material.POST, grain**0.3, 1) * (0.6 * ambient + 0.7 * direct) * (0.4 + tone)
    height, width = (size // FINE for size in view.hit.shape)
    pixels, pixel = np.unique((down // FINE) * width + across // FINE, return_inverse=True)
    amounts = np.bincount(
        pixel * len(Material) + material, np.where(wood[hit], ambient * grain, other), len(pixels) * len(Material)
    ).reshape(-1, len(Material))
    amounts[:, Material.COVER] = np.bincount(pixel)
    amounts[:, Material.SUNLIT] = np.bincount(pixel, direct * grain * wood[hit])
    layer = np.zeros((height * width, len(Material)), np.uint8)
    layer[pixels] = np.minimum(amounts * (255 / FINE**2), 255)
    return layer.reshape(height, width, -1)
