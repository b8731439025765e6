"""The way that the rows run at each tree. A farm's blocks may each have their own."""

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Floats, unit

NEIGHBOURS = 14
IN_LINE_M = 0.3


def headings(place_m: Floats) -> Floats:
    """(T, 2) unit vectors along the rows: the way in which most trees nearby see most others in line."""
    if len(place_m) < 2:
        return np.tile([1.0, 0.0], (len(place_m), 1))
    near = KDTree(place_m).query(place_m, range(1, min(NEIGHBOURS, len(place_m)) + 1))[1]
    steps_m = place_m[near[:, 1:]] - place_m[:, None]
    off_line_m = along_and_across(steps_m[:, None], unit(steps_m)[:, :, None])[1]
    in_line = np.exp(-((off_line_m / IN_LINE_M) ** 2)).sum(axis=2) - 0.01 * np.linalg.norm(steps_m, axis=2)
    step_m = steps_m[np.arange(len(near)), in_line.argmax(axis=1)]
    doubled = np.exp(2j * np.arctan2(step_m[:, 1], step_m[:, 0]))[near]  # A step and its reverse then agree.
    agreeing = np.abs(doubled[:, :, None] - doubled[:, None]) < 0.6
    angle = np.angle((doubled * agreeing[np.arange(len(near)), agreeing.sum(axis=2).argmax(axis=1)]).sum(axis=1)) / 2
    return np.column_stack([np.cos(angle), np.sin(angle)])


def along_and_across(offset_m: Floats, heading: Floats) -> tuple[Floats, Floats]:
    x, y = offset_m[..., 0], offset_m[..., 1]
    return x * heading[..., 0] + y * heading[..., 1], y * heading[..., 0] - x * heading[..., 1]
