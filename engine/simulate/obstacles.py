"""What a tractor or robot meets between the trees. Each thing is built at the origin, on level ground."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from engine.arrays import Floats
from engine.names import Part
from engine.simulate.furniture import lines
from engine.simulate.shapes import Form, Shapes, tubes
from engine.simulate.skeleton import UP

GREY = (0.5, 0.5, 0.5)  # LiDAR sees no colour.


def rods(start_m: ArrayLike, end_m: ArrayLike, radius_m: float, part: Part) -> Shapes:
    starts_m, ends_m = np.broadcast_arrays(np.atleast_2d(start_m), np.atleast_2d(end_m))
    return tubes(lines(starts_m, ends_m), radius_m, GREY, part)


def _solid(form: Form, centre_m: ArrayLike, half_m: ArrayLike, part: Part) -> Shapes:
    return Shapes.of(np.atleast_2d(centre_m), np.diag(np.asarray(half_m, float))[None], form, GREY, part)


def _box(centre_m: Floats, half_m: Floats) -> Shapes:
    axes_m = np.array([np.roll(np.diag(half_m), turn, axis=0) for turn in range(3)] * 2)
    return Shapes.of(centre_m + axes_m[:, 2] * np.repeat([1, -1], 3)[:, None], axes_m, Form.BOARD, GREY, Part.OTHER)


def placed(thing: Shapes, at_m: Floats, turn_deg: float = 0.0) -> Shapes:
    turn = Rotation.from_euler("z", turn_deg, degrees=True).as_matrix().T
    return replace(thing, centre_m=thing.centre_m @ turn + at_m, axes_m=thing.axes_m @ turn)


def pot(radius_m: float, height_m: float) -> Shapes:
    wall = _solid(Form.TUBE, height_m / 2 * UP, (radius_m, radius_m, height_m / 2), Part.POT)
    return Shapes.joined([wall, _solid(Form.BALL, 0.9 * height_m * UP, (radius_m, radius_m, 0.03), Part.POT)])


def props(rng: Generator) -> Shapes:
    """Two to four stakes that lean against a young tree."""
    turns = rng.uniform(0, 7) + np.linspace(0, 2 * np.pi, rng.integers(2, 5), endpoint=False)
    outward = np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
    tops_m = 0.06 * outward + rng.uniform(0.9, 1.6) * UP
    return rods(rng.uniform(0.5, 0.9) * outward, tops_m, rng.uniform(0.015, 0.035), Part.POLE)


def person(rng: Generator) -> Shapes:
    """Standing, striding, stooping or crouching."""
    size, stout = rng.uniform(0.85, 1.1), rng.uniform(0.9, 1.3)
    hip_m = size * (0.45 if rng.random() < 0.15 else 0.9) * UP
    stoop = min(rng.exponential(0.2), 1.1)
    spine = np.array([np.sin(stoop), 0, np.cos(stoop)])
    neck_m, sides = hip_m + 0.58 * size * spine, np.array([[0, 1, 0], [0, -1, 0]])
    stride_m = np.outer([1, -1], [rng.uniform(-0.3, 0.3), 0, 0])
    shoulders_m = neck_m + 0.21 * stout * sides - 0.07 * spine
    reach = rng.normal(0, 0.45, (2, 3)) - UP + 0.2 * sides
    hands_m = shoulders_m + 0.6 * reach / np.linalg.norm(reach, axis=1, keepdims=True)
    torso_m = np.array([0.13 * stout * np.cross(sides[0], spine), 0.21 * stout * sides[0], 0.38 * size * spine])
    limbs = [
        rods(0.13 * sides + stride_m, hip_m + 0.09 * sides, 0.075 * stout, Part.PERSON),
        rods(shoulders_m, hands_m, 0.045 * stout, Part.PERSON),
        Shapes.of(((hip_m + neck_m) / 2)[None], torso_m[None], Form.BALL, GREY, Part.PERSON),
        _solid(Form.BALL, neck_m + 0.14 * spine, (0.1, 0.09, 0.12), Part.PERSON),
    ]
    return Shapes.joined(limbs)


def sign(rng: Generator) -> Shapes:
    """A board on one leg or two."""
    half_width_m, half_height_m, middle_m = rng.uniform([0.15, 0.12, 0.6], [0.5, 0.35, 1.8])
    axes_m = np.array([[[half_width_m, 0, 0], [0, 0, half_height_m], [0, 0.01, 0]]])
    feet_m = np.outer([-0.8, 0.8] if rng.random() < 0.35 else [0], [half_width_m, 0, 0]) + np.array([0, 0.03, 0])
    legs = rods(feet_m, feet_m + middle_m * UP, rng.uniform(0.012, 0.03), Part.SIGN)
    return Shapes.joined([Shapes.of(middle_m * UP[None], axes_m, Form.BOARD, GREY, Part.SIGN), legs])


def clutter(rng: Generator) -> Shapes:
    """A bin or a stack of crates, a barrel, a boulder, a ladder, a wall or a trailer."""
    match rng.integers(7):
        case 0 | 1:
            half_m = rng.uniform([0.2, 0.2, 0.15], [0.6, 0.55, 0.7])
            return _box(half_m[2] * UP, half_m)
        case 2:
            barrel = pot(rng.uniform(0.22, 0.4), rng.uniform(0.7, 1.1))
            return replace(barrel, part=np.full_like(barrel.part, Part.OTHER))
        case 3:
            return _solid(Form.BALL, 0.12 * UP, rng.uniform([0.25, 0.25, 0.25], [0.6, 0.5, 0.45]), Part.OTHER)
        case 4:
            feet_m, top_m = np.array([[0.4, 0.35, 0], [0.4, -0.35, 0], [-0.7, 0, 0]]), rng.uniform(1.6, 2.8) * UP
            left_m, right_m = (np.linspace(foot_m, top_m, 8)[1:-1] for foot_m in feet_m[:2])
            return Shapes.joined([rods(feet_m, top_m, 0.03, Part.OTHER), rods(left_m, right_m, 0.025, Part.OTHER)])
        case 5:
            half_m = rng.uniform([0.6, 0.02, 0.5], [1.2, 0.15, 1.5])
            return _box(half_m[2] * UP, half_m)
        case _:
            half_m = rng.uniform([0.6, 0.4, 0.15], [1, 0.6, 0.6])
            wheels = [_solid(Form.BALL, (0, y, 0.3), (0.3, 0.1, 0.3), Part.OTHER) for y in (-half_m[1], half_m[1])]
            return Shapes.joined([_box((0.45 + half_m[2]) * UP, half_m), *wheels])
