"""One frame from a depth camera, with the fruit that each of its pixels shows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.random import Generator

from engine.arrays import Floats
from engine.names import FruitColour, Part, Sensor
from engine.simulate.daylight import draw_daylight
from engine.simulate.mixture import mixed_plan
from engine.simulate.row import is_windfall, plant_row
from engine.simulate.scanning import Returns, aim, record
from engine.simulate.sensors import draw_scanner
from engine.simulate.shapes import Shapes
from engine.simulate.truth import fruit_table


@dataclass(frozen=True, eq=False)
class Snapshot:
    returns: Returns
    place_m: Floats  # (3,), of the camera
    centre_m: Floats  # (F, 3), where fruit 1, 2, ... really hang
    fruit: pd.DataFrame  # as a simulated scan's, with centres where the scan shows them


def take_snapshot(seed: int) -> Snapshot:
    rng = np.random.default_rng([seed, 2])
    plan = mixed_plan(rng)
    plan = replace(plan, dormant=False, saplings=False, size=max(plan.size, 0.7), trees=min(plan.trees, 2))
    if rng.random() < 0.3 and (plan.fruit_diameter_mm or 0) > 55:  # Cameras are mostly taken out near harvest.
        plan = replace(plan, colour=FruitColour.RED)
    row = plant_row(rng, replace(plan, crop=1.4 * plan.crop, foliage=1.15 * plan.foliage))
    # Windfalls are told by their height, later. Taught here, fine foliage would pass for the grass under them.
    row = replace(row, shapes=_roughened(rng, row.shapes.only(~is_windfall(row.shapes))))
    scanner = draw_scanner(rng, rng.choice([Sensor.DEPTH_CAMERA, Sensor.STEREO_CAMERA]))
    scanner = replace(scanner, reach_m=0.8, half_view_deg=36, spacing_m=rng.uniform(0.003, 0.006))
    hanging = row.shapes.only(row.shapes.fruit_id > 0)
    standoff_m = np.quantile(np.abs(row.shapes.centre_m[row.shapes.tree_id > 0, 1]), 0.8) + rng.uniform(0.9, 2.3)
    place_m = np.array([rng.uniform(0, row.length_m), rng.choice([-1, 1]) * standoff_m, scanner.heights_m[0]])
    view = aim(rng, row, scanner, place_m)
    light = draw_daylight(rng, row)
    returns = record(rng, row, scanner, replace(light, sun=light.sun * rng.uniform(1, 2)), view, np.zeros(3))
    return Snapshot(returns, place_m, hanging.centre_m, fruit_table(row, returns))


def _roughened(rng: Generator, shapes: Shapes) -> Shapes:
    """Up close, leaves differ far more in size, and in how they catch the light, than a survey shows."""
    leaf, count = (shapes.part == Part.LEAF)[:, None], len(shapes.part)
    size = np.where(leaf, rng.uniform(0.45, 1.05) * rng.lognormal(0, 0.15, (count, 1)), 1)
    glow = rng.lognormal(0, rng.uniform(0, 0.5) * np.where(leaf, 1, 0.6))
    glow = glow * np.where(shapes.part == Part.FRUIT, rng.uniform(0.6, 1.1), 1)[:, None]
    glow = glow * np.where(leaf, [1.5, 1.05, 0.7], 1) ** (rng.random() * (rng.random() < 0.35))  # autumn
    colours = {name: getattr(shapes, name) * glow for name in ("colour", "second_colour")}
    return replace(shapes, axes_m=shapes.axes_m * size[..., None], **colours)
