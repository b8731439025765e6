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
    System.TALL_SPINDLE: 0.44,
    System.FRUITING_WALL: 0.27,
    System.CENTRAL_LEADER: 0.11,
    System.UFO: 0.12,
    System.OPEN_VASE: 0.06,
}
SENSOR_SHARES = {
    Sensor.LASER: 0.54,
    Sensor.DEPTH_CAMERA: 0.18,
    Sensor.STEREO_CAMERA: 0.1,
    Sensor.PHOTOGRAMMETRY: 0.08,
    Sensor.PHONE: 0.07,
    Sensor.MOBILE_LIDAR: 0.03,
}
COLOUR_SHARES = {FruitColour.RED: 0.42, FruitColour.GREEN: 0.44, FruitColour.YELLOW: 0.14}
TREES = {System.CENTRAL_LEADER: 2, System.UFO: 2, System.OPEN_VASE: 1}


def mixed_visit(seed: int) -> Visit:
    rng = np.random.default_rng([seed, 1])
    plan, sensor = mixed_plan(rng), _pick(rng, SENSOR_SHARES)
    if plan.dormant and rng.random() < 0.5:  # An older time-of-flight camera, in daylight
        return Visit(plan, Sensor.DEPTH_CAMERA, seed, rng.uniform(0.004, 0.009), noise_m=rng.uniform(0.004, 0.025))
    return Visit(plan, sensor, seed, rng.uniform(0.0042, 0.008) if sensor is Sensor.LASER else None)


def mixed_plan(rng: Generator) -> RowPlan:
    system, season, saplings = _pick(rng, SYSTEM_SHARES), rng.random(), rng.random() < 0.11
    cherries, fruitlets = system is System.UFO and rng.random() < 0.5, rng.random() < 0.13
    diameter_mm = rng.uniform(25, 55) if fruitlets else rng.uniform(50, 92)
    return RowPlan(
        system=System.TALL_SPINDLE if saplings else system,
        trees=3 if saplings else TREES.get(system, 3),
        colour=FruitColour.RED if cherries else FruitColour.GREEN if fruitlets else _pick(rng, COLOUR_SHARES),
        dormant=season < (0.85 if saplings else 0.08),
        fruit_diameter_mm=None if cherries and not saplings else diameter_mm,
        size=0.5 if saplings else min(rng.uniform(0.6, 1.5), 1),
        crop=rng.uniform(0.5, 1.6) * (rng.random() < 0.97),
        foliage=rng.uniform(0.5, 2.3),
        markers_per_tree=rng.uniform(0, 1 if saplings else 6),
        post_gap_m=rng.uniform(2, 6),
        saplings=saplings,
        bloom=season > 0.97,
        tufts=rng.random() < 0.65,
    )


def _pick(rng: Generator, shares: Mapping[T, float]) -> T:
    return list(shares)[rng.choice(len(shares), p=list(shares.values()))]
