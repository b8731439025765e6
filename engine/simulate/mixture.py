"""Short, varied rows to train on: every system, scanner, colour and season."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from engine.names import FruitColour, Sensor, System
from engine.simulate.row import RowPlan
from engine.simulate.truth import Visit

T = TypeVar("T")

SYSTEM_SHARES = {
    System.TALL_SPINDLE: 0.46,
    System.FRUITING_WALL: 0.22,
    System.CENTRAL_LEADER: 0.12,
    System.UFO: 0.13,
    System.OPEN_VASE: 0.07,
}
SENSOR_SHARES = {
    Sensor.LASER: 0.34,
    Sensor.DEPTH_CAMERA: 0.34,
    Sensor.STEREO_CAMERA: 0.15,
    Sensor.PHOTOGRAMMETRY: 0.07,
    Sensor.PHONE: 0.06,
    Sensor.MOBILE_LIDAR: 0.04,
}
COLOUR_SHARES = {FruitColour.RED: 0.55, FruitColour.GREEN: 0.28, FruitColour.YELLOW: 0.17}
TREES = {System.CENTRAL_LEADER: 2, System.UFO: 2, System.OPEN_VASE: 1}


def mixed_visit(seed: int) -> Visit:
    rng = np.random.default_rng([seed, 1])
    system, sensor = _pick(rng, SYSTEM_SHARES), _pick(rng, SENSOR_SHARES)
    cherries = system is System.UFO and rng.random() < 0.5
    diameter_mm = rng.uniform(35, 60) if rng.random() < 0.13 else rng.uniform(58, 90)
    plan = RowPlan(
        system=system,
        trees=TREES.get(system, 3),
        colour=FruitColour.RED if cherries else _pick(rng, COLOUR_SHARES),
        dormant=rng.random() < 0.1,
        fruit_diameter_mm=None if cherries else diameter_mm,
        size=min(rng.uniform(0.6, 1.5), 1),
        crop=rng.uniform(0.5, 1.6) * (rng.random() < 0.96),
        foliage=rng.uniform(0.5, 2.3),
        markers_per_tree=rng.uniform(0, 6),
        post_gap_m=rng.uniform(2, 6),
    )
    return Visit(plan, sensor, seed, rng.uniform(0.0042, 0.009) if sensor is Sensor.LASER else None)


def _pick(rng: Generator, shares: Mapping[T, float]) -> T:
    return list(shares)[rng.choice(len(shares), p=list(shares.values()))]
