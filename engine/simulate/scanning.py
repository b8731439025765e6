"""Carry a scanner along a row, and label the points that it records."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from engine.arrays import Bools, Bytes, Floats, Ints, unit
from engine.names import Part
from engine.simulate.daylight import Daylight, draw_daylight, photograph
from engine.simulate.rays import GROUND, SKY, View, look
from engine.simulate.row import Row
from engine.simulate.sensors import Scanner
from engine.sparse.keys import first_in_each_cell

ASTRAY_M = 0.15  # a point this far from its surface is labelled "other"
FRUIT_ASTRAY_M = 0.035  # the same, from where the rest of its fruit appears
SLIVER_M2 = 0.0012  # less of a fruit than this, at the wrong depth, is only colour on something else


@dataclass(frozen=True, eq=False)
class Returns:
    """N recorded points in the row's frame."""

    xyz_m: Floats  # (N, 3)
    rgb: Bytes  # (N, 3)
    part: Ints  # (N,)
    tree_id: Ints  # (N,)
    fruit_id: Ints  # (N,)
    error_m: Floats  # (N, 3), from the true surface
    pictured_id: Ints  # (N,), the fruit whose colour the point has, wherever its depth has put it


def scan_row(rng: Generator, row: Row, scanner: Scanner, only_side: int = 0) -> Returns:
    light = draw_daylight(rng, row)
    standoff_m = row.row_gap_m * rng.uniform(0.42, 0.6)
    stations = max(round((row.length_m + 0.6) / scanner.station_gap_m), 1)
    first_side = rng.choice([-1, 1])
    views = []
    for side in [only_side] if only_side else (first_side, -first_side)[: 1 + scanner.both_sides]:
        side_shift_m = unit(rng.normal(size=3)) * scanner.side_shift_m / 2
        along_m = (np.arange(stations) + 0.5) * (row.length_m + 0.6) / stations - 0.3
        for x_m in along_m + rng.uniform(-0.15, 0.15, stations) * min(scanner.reach_m, 2):
            for height_m in scanner.heights_m:
                place_m = np.array([x_m, side * standoff_m])
                origin_m = np.append(place_m, place_m @ row.slope + height_m)
                shift_m = side_shift_m + rng.normal(0, scanner.drift_m, 3)
                views.append(record(rng, row, scanner, light, aim(rng, row, scanner, origin_m), shift_m))
    columns = [np.concatenate([getattr(view, field.name) for view in views]) for field in fields(Returns)]
    kept = first_in_each_cell(columns[0], scanner.merge_m) if scanner.merge_m else slice(None)
    return Returns(*(column[kept] for column in columns))


def aim(rng: Generator, row: Row, scanner: Scanner, origin_m: Floats) -> View:
    standoff_m = abs(origin_m[1])
    step = scanner.spacing_m / standoff_m
    beyond_m = 0.3 * row.row_gap_m
    left, right = np.arctan(
        np.clip([-beyond_m - origin_m[0], row.length_m + beyond_m - origin_m[0]], -scanner.reach_m, scanner.reach_m)
        / standoff_m
    )
    half_view = np.radians(scanner.half_view_deg)
    top = min(np.arctan((row.height_m + 0.3 - scanner.heights_m[0]) / (0.7 * standoff_m)), half_view)
    bearings = np.arange(left + rng.uniform(0, step), right, step)
    return look(row, origin_m, bearings, np.arange(-min(half_view, 1.0), max(top, 0.2), step))


def record(rng: Generator, row: Row, scanner: Scanner, light: Daylight, view: View, shift_m: Floats) -> Returns:
    range_m, returned = _measure(rng, view, scanner, farthest_m=abs(view.origin_m[1]) + 2.5 * row.row_gap_m)
    returned &= np.abs(view.origin_m[1] + view.direction[..., 1] * range_m) < row.row_gap_m / 2
    returned &= np.abs(view.origin_m[0] + view.direction[..., 0] * range_m - row.length_m / 2) < row.length_m / 2 + 2.5
    image = ndimage.gaussian_filter(photograph(rng, row, view, light), (0.5, 0.5, 0), radius=1)
    shift_px = np.rint(rng.normal(0, scanner.colour_shift_m / scanner.spacing_m / 1.5, 2)).astype(int)
    lines, columns = (
        np.clip(index + shift, 0, size - 1)
        for index, shift, size in zip(np.nonzero(returned), shift_px, returned.shape, strict=True)
    )
    colour = image[lines, columns]
    colour += 0.012 * rng.standard_normal(colour.shape, np.float32)

    hit, direction, range_m = view.hit[returned], view.direction[returned], range_m[returned]
    overshoot_m = range_m - np.minimum(view.range_m[returned], 100)
    part, tree_id, fruit_id = _labels(row, hit, overshoot_m, scanner.spacing_m)
    xyz_m = view.origin_m + shift_m + direction * range_m[:, None]
    x, y = xyz_m[hit == GROUND, :2].T
    xyz_m[hit == GROUND, 2] += 0.012 * np.sin(6 * x + 2 * np.sin(4 * y)) + 0.006 * np.sin(23 * y) * np.sin(19 * x)
    error_m = (shift_m + direction * overshoot_m[:, None]).astype(np.float32)
    pictured_id = row.shapes.fruit_id[view.hit[lines, columns]] * (view.hit[lines, columns] >= 0)
    rgb = (np.clip(colour, 0, 1) * 255).astype(np.uint8)
    return Returns(xyz_m, rgb, part, tree_id, fruit_id, error_m, pictured_id)


def _measure(rng: Generator, view: View, scanner: Scanner, farthest_m: float) -> tuple[Floats, Bools]:
    """The range that the scanner reports for each ray, and whether it reports one."""
    solid = view.range_m < farthest_m
    true_m = np.where(solid, view.range_m, farthest_m).astype(np.float32)
    swell_px = round(2 * scanner.swell_m / scanner.spacing_m) + 1
    true_m = ndimage.minimum_filter(true_m, swell_px)
    solid = solid if swell_px == 1 else true_m < np.float32(farthest_m)
    smear_px = scanner.smear_m / scanner.spacing_m
    echo = solid / true_m**3  # near surfaces outshine far ones
    mixed_m = ndimage.gaussian_filter(echo * true_m, smear_px) / np.maximum(
        ndimage.gaussian_filter(echo, smear_px), 1e-12
    )
    smeared = rng.random(solid.shape, np.float32) < scanner.smeared_share
    range_m = np.where(smeared, mixed_m, true_m)
    returned = solid
    if scanner.least_cover:
        returned = ndimage.gaussian_filter(solid.astype(np.float32), smear_px) > scanner.least_cover
        slope = np.hypot(*np.gradient(range_m)) / scanner.spacing_m
        returned &= slope < scanner.steepest * (1 + 0.3 * _blotches(rng, solid.shape, 2))
    if scanner.dropout:
        patches = _blotches(rng, solid.shape, rng.uniform(0.005, 0.025) / scanner.spacing_m)
        returned = returned & (patches > np.quantile(patches[::4, ::4], scanner.dropout))
    if scanner.fills_gaps:
        cover = ndimage.gaussian_filter(solid.astype(np.float32), 3 * smear_px)
        skin_m = ndimage.gaussian_filter(solid * range_m, 3 * smear_px) / np.maximum(cover, 1e-6)
        range_m = np.where(returned, range_m, skin_m + 0.15 * (1 - cover))
        returned = returned | (cover > rng.uniform(0.02, 0.3))
    error_m = scanner.noise_m * rng.standard_normal(solid.shape, np.float32)
    if scanner.ripple_m:
        error_m += scanner.ripple_m * _blotches(rng, solid.shape, 1 + 1.5 * smear_px)
    return range_m + error_m * np.clip(range_m / abs(view.origin_m[1]), 0.5, 2), returned


def _blotches(rng: Generator, shape: tuple[int, ...], size_px: float) -> Floats:
    """Smooth noise with a standard deviation of 1."""
    noise = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), size_px, truncate=2.5)
    return noise / noise.std()


def _labels(row: Row, hit: Ints, overshoot_m: Floats, spacing_m: float) -> tuple[Ints, Ints, Ints]:
    shapes, on_shape = row.shapes, hit >= 0
    part = np.where(on_shape, shapes.part[hit], Part.GROUND).astype(np.uint8)
    tree_id, fruit_id = shapes.tree_id[hit] * on_shape, shapes.fruit_id[hit] * on_shape
    astray = (hit == SKY) | (np.abs(overshoot_m) > ASTRAY_M)
    on_fruit = np.flatnonzero((fruit_id > 0) & ~astray)
    if len(on_fruit):
        seen, which = np.unique(fruit_id[on_fruit], return_inverse=True)
        usual_m = np.asarray(ndimage.median(overshoot_m[on_fruit], which, np.arange(len(seen))))
        sliver = (np.bincount(which) * spacing_m**2 < SLIVER_M2) & (np.abs(usual_m) > FRUIT_ASTRAY_M)
        astray[on_fruit] = sliver[which] | (np.abs(overshoot_m[on_fruit] - usual_m[which]) > FRUIT_ASTRAY_M)
    return part * ~astray, tree_id * ~astray, fruit_id * ~astray
