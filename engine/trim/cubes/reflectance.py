"""From a camera's counts to reflectance: (raw − dark) / (white − dark)."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.arrays import Floats
from engine.errors import PomariumError
from engine.trim.cubes.read import Cube, open_cube

Frame = Callable[[slice], Floats]  # values to set against some lines of a cube


@dataclass(frozen=True)
class References:
    white: Path | None = None
    dark: Path | None = None
    target: tuple[int, int, int, int] | None = None  # left, top, width and height of a panel or sphere in view
    reflectance: float = 1.0  # of the white frame's panel, or of the target


@dataclass(frozen=True, eq=False)
class Reflectance:
    cube: Cube
    values: Frame  # (lines, samples, bands); NaN where there is no data, or the white is no brighter than the dark
    calibrated: bool

    def strips(self) -> Iterator[Floats]:
        return map(self.values, self.cube.strips())


def calibrate(cube: Cube, references: References) -> Reflectance:
    """With no references, a cube of fractions or with a scale factor is taken to hold reflectance already."""
    if references.white and references.target:
        raise PomariumError("Give a white frame or a target in view, not both.")
    dark = _frame(cube, references.dark) if references.dark else lambda lines: np.zeros(1, np.float32)
    if references.white:
        white = _frame(cube, references.white)
    elif references.target:
        level = _target(cube, dark, *references.target)
        white = lambda lines: dark(lines) + level  # noqa: E731
    else:
        stated = cube.dtype.kind == "f" or cube.scale != 1
        return Reflectance(cube, lambda lines: (cube.values(lines) - dark(lines)) / np.float32(cube.scale), stated)

    def span(lines: slice) -> Floats:
        between = white(lines) - dark(lines)
        return np.where(between > 0, between / np.float32(references.reflectance), np.nan)

    if np.isnan(span(cube.strips()[0])).mean() > 0.5:
        raise PomariumError(
            f"{references.white or cube.path}: the white reference is no brighter than the dark. "
            "Check that the two are not swapped."
        )
    return Reflectance(cube, lambda lines: (cube.values(lines) - dark(lines)) / span(lines), True)


def _frame(cube: Cube, path: Path) -> Frame:
    """Pixel by pixel if it has the cube's size; otherwise, as from a line scanner, the mean of its lines."""
    frame = open_cube(path)
    if frame.shape[1:] != cube.shape[1:]:
        raise PomariumError(
            f"{path}: it has {frame.shape[1]} samples and {frame.shape[2]} bands, and the cube has {cube.shape[1]} "
            f"and {cube.shape[2]}. Use a reference that was taken with the same camera settings."
        )
    if frame.shape == cube.shape:
        return frame.values
    mean = _mean(map(frame.values, frame.strips()), (0,))
    return lambda lines: mean


def _target(cube: Cube, dark: Frame, left: int, top: int, width: int, height: int) -> Floats:
    if min(left, top, width - 1, height - 1, cube.shape[1] - left - width, cube.shape[0] - top - height) < 0:
        raise PomariumError(
            f"{cube.path}: the target is not inside its {cube.shape[1]} samples and {cube.shape[0]} lines. "
            "Give its left, top, width and height in pixels."
        )
    lines = (slice(line, line + 1) for line in range(top, top + height))
    return _mean(((cube.values(line) - dark(line))[:, left : left + width] for line in lines), (0, 1))


def _mean(strips: Iterator[Floats], axes: tuple[int, ...]) -> Floats:
    total, count = np.zeros(1), np.zeros(1)
    for strip in strips:
        total, count = total + np.nansum(strip, axes, float), count + np.isfinite(strip).sum(axes)
    with warnings.catch_warnings(action="ignore"):  # A dead pixel has no mean.
        return (total / count).astype(np.float32)
