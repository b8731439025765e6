"""The colour of each material in one picture, or its spectrum in one cube."""

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from engine.arrays import Floats
from engine.simulate.canopy import LEAF
from engine.simulate.photos.shading import Material
from engine.simulate.shapes import Paint

SKY = slice(len(Material), None)  # A palette has a row for each material, then the zenith, the horizon and cloud.


def colours(rng: Generator) -> Floats:
    """(materials + 3, 3) red, green and blue, in sunshine or under cloud."""
    sunny = rng.random() < 0.7
    bark = Paint((-10, 70), (0, 0.45), (0.12, 0.5) if sunny else (0.2, 0.85)).draw(rng)[0]
    shoot = rng.uniform(0.5, 1) * (bark + Paint((-50, 35), (0.1, 0.6), (0.15, 0.55)).draw(rng)[0]) / 2
    sunlit = Paint((20, 55), (0, rng.choice([0.3, 0.75])), (0.45, 1) if sunny else (0, 0.2)).draw(rng)[0] * 1.15
    others = (
        LEAF,
        Paint((-15, 90), (0.4, 0.9), (0.5, 1)),
        Paint((0, 260), (0, 0.25), (0.3, 1)),
        Paint((0, 50), (0, 0.55), (0.2, 0.9)) if rng.random() < 0.95 else Paint((200, 230), (0, 0.1), (0.9, 1)),
        Paint((35, 115), (0.15, 0.7), (0.25, 0.9)),
    )
    blue = Paint((205, 228), (0.35, 0.75), (0.6, 1)), Paint((180, 220), (0.05, 0.45), (0.85, 1))
    grey = Paint((190, 240), (0, 0.2), (0.6, 1)), Paint((0, 240), (0, 0.12), (0.75, 1))
    sky = (*(blue if sunny else grey), Paint((200, 240), (0, 0.15), (0.7, 1)))
    palette = np.vstack([np.zeros(3), bark, shoot, sunlit, *(paint.draw(rng) for paint in (*others, *sky))])
    palette[Material.LEAF] *= 1.5
    palette[[Material.BARK, Material.SHOOT]] *= 1 + sunny * rng.uniform(0, 0.25) * np.array([-1, 0, 1])  # skylight
    return palette.astype(np.float32)


def spectra(rng: Generator, wavelengths_nm: Floats) -> Floats:
    """(materials + 3, bands) reflectance from 400 to 1000 nm.

    Green tissue has a peak at 550 nm, a red edge near 715 nm and a dip for water at 970 nm. Bark and soil climb
    steadily; young bark keeps a weak red edge.
    """
    nm = np.asarray(wavelengths_nm, float)
    ramp, edge = (nm - 400) / 600, expit((nm - rng.uniform(705, 725)) / 13)
    green_peak, water = np.exp(-(((nm - 550) / 35) ** 2)), 1 - 0.1 * np.exp(-(((nm - 970) / 30) ** 2))

    def green(plateau: float) -> Floats:
        return (rng.uniform(0.03, 0.06) + rng.uniform(0.05, 0.13) * green_peak + plateau * edge) * water

    bark = rng.uniform(0.04, 0.14) + rng.uniform(0.1, 0.3) * ramp + rng.uniform(0.03, 0.15) * edge
    shoot = rng.uniform(0.03, 0.07) + 0.12 * ramp + rng.uniform(0.15, 0.3) * edge
    fruit = (0.06 + 0.4 * expit((nm - 610) / 15) + 0.25 * edge) * water
    soil = rng.uniform(0.04, 0.14) + rng.uniform(0.1, 0.3) * ramp**0.8
    flat, blue_sky = np.ones_like(nm), rng.uniform(0.3, 0.8) * (nm / 450) ** -rng.uniform(1, 3.5)
    rows = (0 * flat, bark, shoot, bark * rng.uniform(0.2, 1.5), green(rng.uniform(0.4, 0.55)), fruit)
    rows_behind = (rng.uniform(0.15, 0.5) * flat, soil, green(0.35), blue_sky, blue_sky / 2 + 0.3, 0.8 * flat)
    return np.array([*rows, *rows_behind], np.float32)
