"""Write a scan with its labels as LAS 1.4."""

from collections.abc import Iterable
from pathlib import Path

import laspy
import numpy as np

from engine.arrays import Ints
from engine.scan.cloud import Labels, Scan

CHUNK_POINTS = 1_000_000
STEP_M = 0.0001
LABEL_TYPES = {"part": np.uint8, "tree_id": np.uint32, "fruit_id": np.uint32}


def write_labelled(path: Path, scan: Scan, labels: Labels, more: dict[str, Ints] | None = None) -> None:
    """Every point, in order and in the frame of the file it came from. `more` holds further dimensions."""
    more = more or {}
    with _writer(path, scan, {name: values.dtype for name, values in more.items()}) as writer:
        _write(writer, scan, vars(labels) | more)


def write_pieces(path: Path, like: Scan, pieces: Iterable[tuple[Scan, Labels]]) -> None:
    with _writer(path, like, {}) as writer:
        for scan, labels in pieces:
            _write(writer, scan, vars(labels))


def _writer(path: Path, scan: Scan, more: dict[str, np.dtype]) -> laspy.LasWriter:
    frame = scan.frame
    header = laspy.LasHeader(version="1.4", point_format=6 if scan.rgb is None else 7)
    header.generating_software = "pomarium"
    header.add_extra_dims([laspy.ExtraBytesParams(name, kind) for name, kind in (LABEL_TYPES | more).items()])
    header.scales, header.offsets = frame.las_grid or (STEP_M / np.linalg.norm(frame.to_metres, axis=1), frame.origin)
    if frame.crs is not None:
        header.add_crs(frame.crs)
    return laspy.open(path, "w", header=header)


def _write(writer: laspy.LasWriter, scan: Scan, extra: dict[str, Ints]) -> None:
    for start in range(0, len(scan.xyz_m), CHUNK_POINTS):
        chunk = slice(start, start + CHUNK_POINTS)
        xyz = scan.frame.to_file(scan.xyz_m[chunk])
        points = laspy.ScaleAwarePointRecord.zeros(len(xyz), header=writer.header)
        points.x, points.y, points.z = xyz.T
        points.return_number[:] = points.number_of_returns[:] = 1
        if scan.rgb is not None:
            points.red, points.green, points.blue = scan.rgb[chunk].T * np.uint16(257)
        for name, values in extra.items():
            points[name] = values[chunk]
        writer.write_points(points)
