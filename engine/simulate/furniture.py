"""What stands in a row and is not a tree. Heights are above level ground; the row adds its slope."""

import numpy as np
from numpy.random import Generator

from engine.arrays import Floats
from engine.names import Part
from engine.simulate.canopy import Cultivar
from engine.simulate.shapes import Form, Paint, Shapes, oriented, tubes
from engine.simulate.skeleton import UP

GRASS = Paint((45, 125), (0.25, 0.8), (0.25, 0.7))
SOIL = Paint((15, 45), (0.1, 0.55), (0.2, 0.75))
POST = Paint((20, 50), (0, 0.4), (0.3, 0.85))
WIRE = Paint((0, 360), (0, 0.1), (0.5, 0.9))
ROTTEN = Paint((15, 35), (0.4, 0.7), (0.2, 0.5))
PLASTIC = Paint((-30, 230), (0.5, 1), (0.6, 1))
WHITE = Paint((0, 360), (0, 0.08), (0.8, 1))


def lines(start_m: Floats, end_m: Floats, step_m: float = 0.25) -> Floats:
    nodes = int(np.linalg.norm(end_m - start_m, axis=1).max() / step_m) + 2
    return np.linspace(start_m, end_m, nodes, axis=1)


def posts(rng: Generator, feet_m: Floats, height_m: float, lean_deg: float) -> list[Shapes]:
    """Round timber or square concrete; on a V trellis, a leaning pair at each foot."""
    radius_m, colour = rng.uniform(0.03, 0.06), POST.draw(rng)
    leans = np.tan(np.radians([lean_deg, -lean_deg] if lean_deg else [0]))
    tops_m = np.concatenate([feet_m + height_m * np.array([0, lean, 1]) for lean in leans])
    tops_m[:, :2] += rng.normal(0, 0.04, (len(tops_m), 2))
    timber = tubes(lines(np.tile(feet_m, (len(leans), 1)), tops_m), radius_m, colour, Part.POLE)
    if rng.random() < 0.6:
        return [timber]
    return [
        Shapes.of(
            timber.centre_m + sign * timber.axes_m[:, face],
            timber.axes_m[:, [1 - face, 2, face]],
            Form.BOARD,
            colour,
            Part.POLE,
        )
        for face in (0, 1)
        for sign in (1, -1)
    ]


def wires(rng: Generator, start_m: float, end_m: float, height_m: float, lean_deg: float) -> list[Shapes]:
    """Trellis wires, and often a black drip line."""
    z_m = np.linspace(0.6, height_m - 0.1, rng.integers(4, 7))
    y_m = 0.04 + z_m * np.tan(np.radians(lean_deg))
    across_m = np.column_stack([y_m, z_m])
    if lean_deg:
        across_m = np.concatenate([across_m, across_m * [-1, 1]])
    across_m = np.vstack([across_m, [0.07, rng.uniform(0.03, 0.5)]])
    lines_m = lines(np.insert(across_m, 0, start_m, axis=1), np.insert(across_m, 0, end_m, axis=1))
    drip = [tubes(lines_m[-1:], 0.009, (0.1, 0.1, 0.1), Part.POLE)] if rng.random() < 0.5 else []
    return [tubes(lines_m[:-1], 0.00125, WIRE.draw(rng), Part.POLE), *drip]


def stakes(rng: Generator, bases_m: Floats, height_m: float) -> Shapes:
    """A cane or thin pole beside each trunk."""
    feet_m = bases_m + rng.choice([-1, 1], bases_m.shape) * rng.uniform(0.03, 0.08, bases_m.shape) * [1, 1, 0]
    return tubes(lines(feet_m, feet_m + height_m * UP), rng.uniform(0.006, 0.02), POST.draw(rng), Part.POLE)


def grass(rng: Generator, start_m: float, end_m: float, half_width_m: float, bare_m: float) -> Shapes:
    """Tufts in the alleys, and a few weeds in the bare strip."""
    tufts = int((end_m - start_m) * 2 * half_width_m * rng.uniform(10, 60))
    tuft_m = rng.uniform([start_m, -half_width_m, 0], [end_m, half_width_m, 0], (tufts, 3))
    tuft_m = tuft_m[(np.abs(tuft_m[:, 1]) > bare_m / 2) | (rng.random(tufts) < 0.08)]
    foot_m = np.repeat(tuft_m, 8, axis=0)
    count = len(foot_m)
    foot_m[:, :2] += rng.normal(0, 0.03, (count, 2))
    half_m = rng.uniform(0.025, 0.15) * rng.uniform(0.4, 1.1, count)
    heading = UP + rng.normal(0, 0.4, (count, 3)) * [1, 1, 0]
    half_sizes_m = np.column_stack([0.002 + rng.exponential(0.004, count), half_m, 0.15 * half_m])
    axes_m = oriented(np.cross(heading, rng.normal(size=(count, 3))), heading, half_sizes_m)
    return Shapes.of(
        foot_m + 0.8 * axes_m[:, 1], axes_m, Form.SADDLE, GRASS.narrowed(rng).draw(rng, count), Part.GROUND
    )


def windfalls(rng: Generator, bases_m: Floats, cultivar: Cultivar, count: int) -> Shapes:
    """Fallen fruit, which is labelled as ground because it is not crop."""
    radius_m = cultivar.fruit_diameter_mm / 2000 * rng.normal(0.95, 0.1, count)
    centre_m = rng.choice(bases_m, count) + rng.normal(0, 0.45, (count, 3))
    centre_m[:, 2] = radius_m * rng.uniform(0.6, 1.2, count)
    colour = np.where(rng.random((count, 1)) < 0.25, ROTTEN.draw(rng, count), cultivar.skin.draw(rng, count))
    return Shapes.of(centre_m, np.eye(3) * radius_m[:, None, None], Form.BALL, colour, Part.GROUND)


def markers(rng: Generator, spots_m: Floats) -> list[Shapes]:
    """Tags, strips of tape and white survey spheres: bright or round, and not fruit."""
    kind = rng.choice(3, len(spots_m), p=[0.35, 0.4, 0.25])
    tags_m, ribbons_m, spheres_m = (spots_m[kind == k] for k in range(3))
    ribbons_m = (ribbons_m[:, None] - np.arange(4)[:, None] * 0.07 * UP).reshape(-1, 3)
    striped = np.where(np.arange(len(ribbons_m))[:, None] % 2, WHITE.draw(rng), PLASTIC.draw(rng, len(ribbons_m)))

    def hanging(at_m: Floats, half_sizes_m: Floats, colour: Floats) -> Shapes:
        axes_m = oriented(rng.normal(size=at_m.shape) * [1, 1, 0.3], UP, half_sizes_m)
        return Shapes.of(at_m, axes_m, Form.BOARD, colour, Part.OTHER)

    radius_m = rng.uniform(0.025, 0.075, (len(spheres_m), 1, 1))
    return [
        hanging(tags_m, rng.uniform(0.012, 0.045, tags_m.shape), PLASTIC.draw(rng, len(tags_m))),
        hanging(ribbons_m, np.full(ribbons_m.shape, [rng.uniform(0.008, 0.025), 0.037, 0.01]), striped),
        Shapes.of(spheres_m, np.eye(3) * radius_m, Form.BALL, WHITE.draw(rng, len(spheres_m)), Part.OTHER),
    ]
