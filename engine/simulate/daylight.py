"""The colour image of a view: sun, shade, gloss, and what a camera makes of them."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.random import Generator
from scipy import ndimage

from engine.arrays import Floats, Ints, unit
from engine.simulate.furniture import GRASS, SOIL
from engine.simulate.rays import GROUND, SKY, View
from engine.simulate.row import Row
from engine.simulate.shapes import QUADRICS, Form, Paint

SKY_PAINT = Paint((200, 235), (-0.5, 0.55), (0.85, 1))  # half of all skies are burnt out to white
BALL, TUBE, BOARD = int(Form.BALL), int(Form.TUBE), int(Form.BOARD)


@dataclass(frozen=True, eq=False)
class Daylight:
    sun: Floats  # (3,), towards the sun, as long as the sun is strong
    gloss: float
    shade: Floats  # (P,), the share of skylight that reaches each shape
    sky: Floats  # (3,)
    soil: Floats  # (3,)
    sward: Floats  # (3,)
    gain: Floats  # (3,), exposure and white balance
    haze: float  # glare from the sky, strongest at the top of the image
    hollows: float  # the share of light that they lose


def draw_daylight(rng: Generator, row: Row) -> Daylight:
    shapes = row.shapes
    height = np.clip((shapes.centre_m[:, 2] - shapes.centre_m[:, :2] @ row.slope) / row.height_m, 0, 1)
    openness = np.clip(0.25 + 0.5 * height + 0.6 * np.abs(shapes.centre_m[:, 1]), 0, 1)
    depth = rng.uniform(0.1, 0.75)
    sky = np.clip(SKY_PAINT.draw(rng)[0], 0, 1)
    return Daylight(
        sun=unit(np.append(rng.normal(size=2), rng.uniform(0.2, 1.5))) * rng.uniform(0, 1) * (rng.random() < 0.7),
        gloss=rng.uniform(0, 0.5),
        shade=(1 - depth * (1 - openness)) * rng.uniform(1 - 0.5 * depth, 1, len(height)),
        sky=np.maximum(sky, sky[2]) if sky[0] > sky[2] else sky,
        soil=SOIL.draw(rng)[0],
        sward=GRASS.draw(rng)[0],
        gain=rng.lognormal(0.1, 0.2) * np.exp(rng.normal(0, 0.1) * np.array([1, 0, -1]) + rng.normal(0, 0.03, 3)),
        haze=rng.uniform(0, 0.55) * (rng.random() < 0.45),
        hollows=float(depth),
    )


def photograph(rng: Generator, row: Row, view: View, light: Daylight) -> Floats:
    """(H, W, 3) colours; over 1 where the image is burnt out."""
    shapes = row.shapes
    xyz_m = view.origin_m + view.direction * np.minimum(view.range_m, 50)[..., None]
    image = np.empty(xyz_m.shape, np.float32)
    image[:] = light.sky * 1.3
    ground = view.hit == GROUND
    image[ground] = _ground_colour(rng, xyz_m[ground], row.bare_strip_m, light)
    _shade(
        image.reshape(-1, 3),
        xyz_m.reshape(-1, 3),
        view.direction.reshape(-1, 3),
        view.hit.ravel(),
        (shapes.centre_m, shapes.axes_m, shapes.colour, shapes.second_colour, shapes.blush, light.shade),
        shapes.form,
        light.sun,
        light.gloss,
    )
    # What lies deeper than its surroundings gets less of the sky, which puts dark seams between leaves.
    near_m = np.minimum(view.range_m, 8).astype(np.float32)
    sunk = np.clip((near_m - ndimage.minimum_filter(near_m, 9) - 0.03) / 0.3, 0, 1) * (view.hit >= 0)
    image *= (1 - light.hollows * sunk[..., None]) * light.gain.astype(np.float32)
    if light.haze:
        lines, columns = view.hit.shape
        step = 8  # glare is smooth, so a small image serves
        nearby_sky = ndimage.gaussian_filter((view.hit[::step, ::step] == SKY).astype(np.float32), 3)
        glare = np.repeat(np.repeat(nearby_sky, step, axis=0), step, axis=1)[:lines, :columns]
        glare = light.haze * (0.25 + glare) * np.linspace(0.1, 1.1, len(image), dtype=np.float32)[:, None] ** 2
        image += glare[..., None] * (light.sky * [0.9, 0.9, 1.15] - 0.5 * image).astype(np.float32)
    return image


def _ground_colour(rng: Generator, xyz_m: Floats, bare_strip_m: float, light: Daylight) -> Floats:
    x, y = xyz_m[:, 0], xyz_m[:, 1]
    mottle = np.sin(7 * x + 3 * np.sin(5 * y)) * np.sin(9 * y + 2 * np.sin(11 * x))
    bare = np.abs(y) + 0.15 * mottle < bare_strip_m / 2
    return np.where(bare[:, None], light.soil, light.sward) * rng.normal(0.8 + 0.2 * mottle, 0.1)[:, None]


@njit(cache=True, nogil=True, fastmath=True)
def _shade(
    image: Floats,
    xyz: Floats,
    direction: Floats,
    hit: Ints,
    surfaces: tuple[Floats, Floats, Floats, Floats, Floats, Floats],
    forms: Ints,
    sun: Floats,
    gloss: float,
) -> None:
    centres, axes, colour, second_colour, blush, shade = surfaces
    local, normal = np.empty(3), np.empty(3)
    strength = np.sqrt((sun * sun).sum()) + 1e-6
    for i in range(len(hit)):
        shape = hit[i]
        if shape < 0:
            continue
        form = forms[shape]
        normal[:] = 0
        for a in range(3):
            along = size = 0.0
            for c in range(3):
                along += (xyz[i, c] - centres[shape, c]) * axes[shape, a, c]
                size += axes[shape, a, c] ** 2
            local[a] = along / size
            gradient = 2 * QUADRICS[form, a] * local[a] + (QUADRICS[form, 3] if a == 2 else 0.0)
            for c in range(3):
                normal[c] += gradient * axes[shape, a, c] / size
        length = np.sqrt(normal[0] ** 2 + normal[1] ** 2 + normal[2] ** 2) + 1e-9
        towards = sunward = backlit = 0.0
        for c in range(3):
            towards -= normal[c] * direction[i, c] / length
            sunward += normal[c] * sun[c] / length
            backlit += direction[i, c] * sun[c]
        seen_side = 1.0 if towards > 0 else -1.0
        towards, sunward, upward = towards * seen_side, sunward * seen_side, normal[2] / length * seen_side

        x, y, z = xyz[i, 0], xyz[i, 1], xyz[i, 2]
        dapple = np.sin(23 * x + 9 * z) + np.sin(19 * y - 15 * z) + np.sin(31 * z + 13 * x - 7 * y)
        dapple += 0.8 * np.sin(83 * x + 51 * z + shape) * np.sin(71 * z - 47 * y)  # the shadows of single leaves
        sunlit = min(max(2 * dapple + 8 * shade[shape] - 6, 0.0), 1.0)
        light = shade[shape] * (0.68 + 0.17 * upward + 0.15 * towards) + sunlit * max(sunward, -0.3 * sunward)
        mirrored = max((2 * towards * sunward + backlit) / strength, 0.0)
        sheen = gloss * (2 * sunlit * strength * mirrored**12 + 0.35 * shade[shape] * max(upward, 0.0) ** 2)
        second = 1.0 if seen_side > 0 else 0.0
        if form == BALL:
            streak = 0.15 * np.sin(9 * local[1] + shape)
            second = min(max(0.5 + 1.5 * (local[0] + streak - (2.8 * blush[shape] - 1.3)), 0.0), 1.0)
            light *= 0.45 if abs(local[2]) > 0.975 else 1.0  # stalk and eye
            light *= 1 + (0.25 + 0.2 * np.sin(3.0 * shape)) * (1.3 * (towards - 0.7) + 0.8 * upward)  # its own shade
        elif form == TUBE:
            light *= 1 + 0.15 * np.sin(140 * z + 60 * x) * np.sin(170 * y + 50 * z)
            sheen *= 0.3
        elif form != BOARD:  # a leaf: folded along its midrib, blotchy, and often pale at the rim
            light *= 1 + 0.18 * np.sin(shape) * np.sign(local[0]) + 0.12 * np.sin(5 * local[1] + 3 * local[0] + shape)
            sheen += 0.22 * shade[shape] * max(np.sin(7.0 * shape), 0.0) * (local[0] ** 2 + local[1] ** 2) ** 3
        for c in range(3):
            image[i, c] = (colour[shape, c] * (1 - second) + second_colour[shape, c] * second) * light + sheen
