"""Moves on the ground plan. A pose is a 3 × 3 matrix for [x, y, 1] @ pose, so `first @ second` does both."""

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Floats

EQUATOR_M, ECCENTRICITY2 = 6_378_137.0, 0.00669438  # WGS 84


def apply(pose: Floats, xy: ArrayLike) -> Floats:
    return np.asarray(xy, float) @ pose[:2, :2] + pose[2, :2]


def shift(by: ArrayLike) -> Floats:
    return np.vstack([np.eye(2, 3), np.append(by, 1)])


def turn(angle_rad: float, pivot: ArrayLike, onto: ArrayLike) -> Floats:
    """Turn anticlockwise round a pivot, and put the pivot onto another point."""
    cos, sin = np.cos(angle_rad), np.sin(angle_rad)
    return shift(-np.asarray(pivot)) @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) @ shift(onto)


def bearing_rad(vector: Floats) -> float:
    """Anticlockwise from the x axis."""
    return float(np.arctan2(vector[1], vector[0]))


def fit_rigid(start_m: Floats, end_m: Floats) -> Floats:
    """The turn and shift that best take (N, 2) points onto their partners."""
    moments = (start_m - start_m.mean(axis=0)).T @ (end_m - end_m.mean(axis=0))
    return turn(np.arctan2(moments[0, 1] - moments[1, 0], np.trace(moments)), start_m.mean(axis=0), end_m.mean(axis=0))


def fit_affine(start: Floats, end: Floats) -> Floats:
    """The same with any stretch, as from a map projection's metres to degrees."""
    linear = np.eye(3)
    linear[:2, :2] = np.linalg.lstsq(start - start.mean(axis=0), end - end.mean(axis=0))[0]
    return shift(-start.mean(axis=0)) @ linear @ shift(end.mean(axis=0))


def to_degrees(lon_lat: ArrayLike) -> Floats:
    """From metres east and north of a place to longitude and latitude. Over a farm, the Earth is flat enough."""
    latitude = np.radians(np.asarray(lon_lat)[1])
    squash = 1 - ECCENTRICITY2 * np.sin(latitude) ** 2
    radii_m = EQUATOR_M * np.array([np.cos(latitude) / squash**0.5, (1 - ECCENTRICITY2) / squash**1.5])
    return np.diag([*np.degrees(1 / radii_m), 1]) @ shift(lon_lat)


def flatten(lon_lat: ArrayLike) -> Floats:
    """(N, 2) degrees as metres east and north of the first of them."""
    places = np.asarray(lon_lat, float)
    return apply(np.linalg.inv(to_degrees(places[0])), places) if len(places) else np.zeros((0, 2))
