"""How a scan file is understood, even one that could not be counted."""

from pathlib import Path
from typing import Any

import numpy as np

from engine.names import Scale, Up
from engine.scan.bearings.patch import sample_rows
from engine.scan.formats import read_chunks
from engine.scan.framing import Framing
from engine.scan.read import colour_bytes
from engine.scan.sampling import Sampler


def describe_scan(path: Path, units: Scale | None = None, up: Up | None = None) -> dict[str, Any]:
    """`min` and `max` are in the file's frame and units. What neither it nor its points settle is None."""
    sampler = Sampler()
    for chunk in read_chunks(path):
        sampler.add(chunk)
    raw = sampler.sample(path)
    rgb, sample = colour_bytes(raw.colour, raw.colour), raw.xyz[:, sample_rows(raw.xyz.shape[1])].T
    framing, crs = Framing(units, up, raw.crs, raw.unit_m), raw.crs and raw.crs.to_2d()
    crs = crs.source_crs if crs and crs.is_bound else crs  # With its shift to WGS 84, it has no code.
    bearings = framing.bearings(sample)
    heights_m = framing.frame(np.median(sample, axis=0), bearings).to_local(sample)[:, 2]
    return {
        "kind": "scan",
        "points": sampler.points,
        "skipped_points": sampler.skipped,
        "min": sampler.low.tolist(),
        "max": sampler.high.tolist(),
        "has_colour": rgb is not None,
        "mean_rgb": None if rgb is None else rgb.mean(axis=0).round(1).tolist(),
        "epsg": crs and crs.to_epsg(),
        "crs_name": crs and crs.name,
        "units": bearings.units,
        "up": bearings.up,
        "levelled": bearings.level is not None,
        "height_m": np.ptp(np.quantile(heights_m, [0.001, 0.999])).round(3) if bearings.units and bearings.up else None,
    }
