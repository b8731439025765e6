"""Everything in a scene is a stretched quadric: a ball, a tube, a curled blade or a board."""

from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Self

import numpy as np
from matplotlib.colors import hsv_to_rgb
from numpy.random import Generator
from numpy.typing import ArrayLike

from engine.arrays import Bools, Floats, Ints, unit
from engine.names import Part
from engine.simulate.systems import Range


class Form(IntEnum):
    BALL = 0
    TUBE = 1
    SADDLE = 2
    CUP = 3
    BOARD = 4


# a·x² + b·y² + c·z² + d·z + e = 0 in a shape's own axes, as (a, b, c, d, e) for each form.
QUADRICS = np.array([[1, 1, 1, 0, -1], [1, 1, 0, 0, -1], [1, -1, 0, -1, 0], [1, 1, 0, -1, 0], [0, 0, 0, -1, 0]], float)


@dataclass(frozen=True, eq=False)
class Shapes:
    """P shapes, each with its paint and its labels."""

    centre_m: Floats  # (P, 3)
    axes_m: Floats  # (P, 3, 3), three perpendicular half-axes
    form: Ints  # (P,)
    colour: Floats  # (P, 3), 0 to 1
    second_colour: Floats  # (P, 3): a fruit's unblushed cheek, a leaf's underside
    blush: Floats  # (P,), the share of a ball that has the first colour
    part: Ints  # (P,)
    tree_id: Ints  # (P,), 0 for none
    fruit_id: Ints  # (P,), 0 for none

    @classmethod
    def of(
        cls,
        centre_m: Floats,
        axes_m: Floats,
        form: ArrayLike,
        colour: ArrayLike,
        part: Part,
        *,
        second_colour: ArrayLike | None = None,
        blush: ArrayLike = 1.0,
        tree_id: int = 0,
        fruit_id: ArrayLike = 0,
    ) -> Self:
        """Shapes from values that are given once for all, or once for each."""
        count = len(centre_m)
        return cls(
            centre_m,
            axes_m,
            np.full(count, form, np.int8),
            np.full((count, 3), colour, float),
            np.full((count, 3), colour if second_colour is None else second_colour, float),
            np.full(count, blush, float),
            np.full(count, part, np.uint8),
            np.full(count, tree_id, np.uint32),
            np.full(count, fruit_id, np.uint32),
        )

    @classmethod
    def joined(cls, groups: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(group, field.name) for group in groups]) for field in fields(cls)))

    def only(self, kept: Bools) -> Self:
        return type(self)(*(getattr(self, field.name)[kept] for field in fields(self)))


def oriented(pole: Floats, hint: Floats, half_sizes_m: Floats) -> Floats:
    """(P, 3, 3) half-axes: the third along `pole`, the second as near to `hint` as it can be."""
    third = unit(pole)
    first = unit(np.cross(hint, third))
    return np.stack([first, np.cross(third, first), third], axis=1) * half_sizes_m[:, :, None]


def tubes(lines_m: Floats, radius_m: ArrayLike, colour: ArrayLike, part: Part, tree_id: int = 0) -> Shapes:
    """A tube for each step of the (A, S, 3) lines."""
    step_m = np.diff(lines_m, axis=1).reshape(-1, 3)
    radii_m = np.full(lines_m.shape[:2], radius_m)[:, :-1].ravel()
    half_m = np.linalg.norm(step_m, axis=1) / 2 + 0.3 * radii_m  # the overlap closes the bends
    axes_m = oriented(step_m, np.array([0.36, 0.8, 0.48]), np.column_stack([radii_m, radii_m, half_m]))
    centre_m = lines_m[:, :-1].reshape(-1, 3) + step_m / 2
    return Shapes.of(centre_m, axes_m, Form.TUBE, colour, part, tree_id=tree_id)


@dataclass(frozen=True)
class Paint:
    """A range of colours. Hue is in degrees; saturation and value run from 0 to 1."""

    hue_deg: Range
    saturation: Range
    value: Range

    def narrowed(self, rng: Generator, share: float = 0.45) -> "Paint":
        """The part of this range that one orchard shows."""
        lows = [(rng.uniform(low, high - share * (high - low)), high - low) for low, high in self._ranges]
        return Paint(*((low, low + share * width) for low, width in lows))

    def draw(self, rng: Generator, count: int = 1) -> Floats:
        """(count, 3) RGB colours from 0 to 1."""
        hue_deg, saturation, value = (rng.uniform(*limits, count) for limits in self._ranges)
        return hsv_to_rgb(np.column_stack([hue_deg % 360 / 360, saturation, value]))

    @property
    def _ranges(self) -> tuple[Range, Range, Range]:
        return self.hue_deg, self.saturation, self.value
