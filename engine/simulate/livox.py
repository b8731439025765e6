"""Drive a Livox-like LiDAR down both sides of a row, and put its sweeps together as imperfectly as SLAM does."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from engine.arrays import Floats, Ints
from engine.names import Part
from engine.simulate.plots import HEADLAND_M
from engine.simulate.rays import SKY, look
from engine.simulate.row import Row
from engine.simulate.shapes import Form, Shapes

STEP_RAD = 0.013  # between the rays that a sweep picks from
HALF_VIEW_RAD = 1.05
SWEEP_SHOTS = 16_000
PRISM_TURNS = (121.6, -77.7)  # in a sweep. They share no period, so the pattern never repeats.


def rosette(rng: Generator, shots: int = SWEEP_SHOTS) -> Floats:
    """(shots, 2) directions within the unit disc: the petals that two spinning prisms draw, densest in the middle."""
    phase = 2 * np.pi * (np.outer(np.linspace(0, 1, shots), PRISM_TURNS) + rng.random(2))
    return np.column_stack([np.cos(phase).mean(axis=1), np.sin(phase).mean(axis=1)])


def drive_past(rng: Generator, row: Row) -> tuple[Floats, Ints]:
    """(N, 3) returns, and the shape that each came from; negative for the ground."""
    row = replace(row, shapes=_as_the_beam_sees(row.shapes, rng.uniform(0.002, 0.012)))
    noise_m, drift_m, height_m = rng.uniform([0.008, 0.003, 0.6], [0.025, 0.03, 2])
    angles = np.arange(-HALF_VIEW_RAD, HALF_VIEW_RAD, STEP_RAD)
    returns = []
    for side in (-1, 1)[:: rng.choice([-1, 1])][: 1 if rng.random() < 0.08 else 2]:
        shift_m = rng.normal(0, drift_m, 3) * [1, 1, 0.4]
        for along_m in np.arange(-HEADLAND_M, row.length_m + HEADLAND_M + 0.5, rng.uniform(0.6, 1)):
            # Far stations stand for the sweeps that looked ahead, down the alley.
            origin_m = np.array([along_m, side * row.row_gap_m * rng.uniform(0.45, 0.85), height_m])
            bearings, elevations = angles + rng.uniform(0, STEP_RAD, (2, 1))
            view = look(row, origin_m, bearings, elevations)
            shot = tuple(np.rint((rosette(rng).T + 1) / 2 * (len(angles) - 1)).astype(int))
            hit, range_m = view.hit[shot], np.minimum(view.range_m[shot], 100) + rng.normal(0, noise_m, SWEEP_SHOTS)
            xyz_m = origin_m + view.direction[shot] * range_m[:, None]
            kept = (hit != SKY) & (np.abs(xyz_m[:, 1]) < row.row_gap_m / 2)
            kept &= np.abs(xyz_m[:, 0] - row.length_m / 2) < row.length_m / 2 + HEADLAND_M
            returns.append((xyz_m[kept] + shift_m + rng.normal(0, drift_m, 3) * [1, 1, 0.4], hit[kept]))
    return np.concatenate([xyz_m for xyz_m, _ in returns]), np.concatenate([hit for _, hit in returns])


def _as_the_beam_sees(shapes: Shapes, beam_m: float) -> Shapes:
    """A beam has width, so a wire echoes far more often than a ray would hit it. Dull twigs gain less."""
    radius_m = np.linalg.norm(shapes.axes_m[:, 0], axis=1)
    least_m = np.where(shapes.part == Part.POLE, beam_m, beam_m / 2) * (shapes.form == Form.TUBE)
    axes_m = shapes.axes_m.copy()
    axes_m[:, :2] *= np.maximum(least_m / radius_m, 1)[:, None, None]
    return replace(shapes, axes_m=axes_m)
