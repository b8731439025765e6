"""Give a simulated crop the light and the faults of a real photograph."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from engine.arrays import Bools, Floats, Ints

CROP_PX = 96


def polish(rng: Generator, rgb: Floats, on_disc: Floats, fruit: Ints) -> Floats:
    """Skin with bloom, wax and an eye, in hard light. The (N, 3) pixels lie at (N, 2) radii from their centres."""
    fruit = np.unique(fruit, return_inverse=True)[1]
    count = fruit.max(initial=0) + 1
    sunward = (rng.normal([-0.25, 0], 0.25) + rng.normal(0, 0.1, (count, 2)))[fruit]
    sun, wax, spot = (rng.uniform(0, most, count)[fruit] * rng.random() for most in (1.4, 1.2, 0.6))
    lit = np.tanh(5 * (on_disc * sunward).sum(axis=1)) - 0.6 * np.minimum(np.square(on_disc).sum(axis=1), 1) + 0.3
    lit = sun * lit - 1.5 * np.exp(-np.square(on_disc - rng.normal(0, 0.8, (count, 2))[fruit]).sum(axis=1) / 0.02)
    shine = wax * np.exp(-np.square(on_disc - sunward).sum(axis=1) / (0.12 + spot) ** 2)
    pale = rgb + (rgb.max(axis=1, keepdims=True) - rgb) * rng.uniform(-0.3, 0.6) * rng.random((count, 1))[fruit]
    skin = pale * np.exp(0.6 * lit)[:, None] * rng.lognormal(0, 0.04, (count, 3))[fruit]
    glint = rng.uniform([0.9, 0.65, 0.4], 1) * rng.uniform(100, 255)
    return np.clip(skin + shine[:, None] * glint, 0, 255)


def rephotographed(rng: Generator, rgb: Floats, seen: Bools) -> Floats:
    """(3, H, W) colours under other light and through another lens: shade, sun flecks, glare, sharpening and grain."""
    # No real outline is a true ellipse.
    warp = np.indices(seen.shape) + rng.uniform(0, 0.9) * np.stack([clouds(rng, 14), clouds(rng, 14)])
    weight, *channels = (ndimage.map_coordinates(x * seen, warp, np.float32, 1) for x in (1.0, *rgb.transpose(2, 0, 1)))
    rgb = np.where(weight > 0.05, np.stack(channels) / (weight + 1e-6), rgb.transpose(2, 0, 1))
    shade = np.tanh(rng.uniform(1, 5) * clouds(rng, rng.integers(3, 20))) * rng.uniform(0, 0.55)
    rgb = rgb * np.exp(shade * rng.normal(1, 0.2, (3, 1, 1)) + rng.uniform(0, 0.12) * clouds(rng, 40))
    rgb *= 1 + rng.random() * np.maximum(clouds(rng, rng.integers(20, 40)) - 0.5, 0) * rng.uniform(0.7, 1.3, (3, 1, 1))
    if rng.random() < 0.3:
        rgb += rng.uniform(0, 0.25, (3, 1, 1)) * np.maximum(0.5 + clouds(rng, 3), 0) * rng.random() * (1 - rgb)
    rgb = rgb * (rgb.mean(axis=0) / ((rgb * seen).mean() / seen.mean().clip(0.01) + 0.02)).clip(0.05) ** rng.uniform(
        -0.1, 0.6
    )
    soft = ndimage.uniform_filter(np.concatenate([rgb * seen, [seen]], dtype=np.float32), (1, 3, 3))
    detail = rgb - soft[:3] / np.maximum(soft[3], 1e-3)
    grey = detail.mean(axis=0)
    rgb += rng.uniform(-0.2, 2) * grey - rng.uniform(0, 0.8) * (detail - grey)  # Cameras blur colour, not light.
    return np.clip(rgb + rng.uniform(0, 0.012) * rng.standard_normal(rgb.shape, np.float32), 0, 1)


def clouds(rng: Generator, across: int) -> Floats:
    """Smooth noise with so many blotches across a crop."""
    weights = np.maximum(1 - np.abs(np.linspace(0, across - 1, CROP_PX)[:, None] - np.arange(across)), 0)
    return (weights @ rng.standard_normal((across, across)) @ weights.T).astype(np.float32)
