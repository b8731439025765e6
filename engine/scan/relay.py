"""The process that unpacks a large LAS or LAZ file. A thread would not do: lazrs holds the GIL while it works."""

import signal
import socket
from contextlib import suppress
from pathlib import Path

import laspy
import numpy as np
from laspy import DecompressionSelection as Layers

from engine.scan.cloud import Frame

XYZ_RGB = Layers.base() | Layers.Z | Layers.RGB  # LAZ 1.4 packs each field apart, so the rest can be left packed.


def relay_blocks(path: Path, blocks: list[slice], frame: Frame, colour_bits: int, out: socket.socket) -> None:
    """Send each block's local metres, then its colour bytes. Anything unexpected just ends the stream.

    The receiver then reads the file the plain way, which copes with it or names the cause.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with out, suppress(Exception), laspy.open(path, decompression_selection=XYZ_RGB) as reader:
        for block in blocks:
            reader.seek(block.start)
            points = reader.read_points(block.stop - block.start)
            colour = las_colour(points)
            if len(points) < block.stop - block.start or bits_of(colour) > colour_bits:
                return
            out.sendall(np.ascontiguousarray(frame.to_local(las_xyz(points)), np.float32).data)
            if colour_bits:
                out.sendall((colour >> colour_bits - 8).astype(np.uint8).data)


def las_xyz(points: laspy.ScaleAwarePointRecord) -> np.ndarray:
    return np.array([points.x, points.y, points.z]).T


def las_colour(points: laspy.ScaleAwarePointRecord) -> np.ndarray:
    has_colour = "red" in points.point_format.dimension_names
    return np.column_stack([points.red, points.green, points.blue]) if has_colour else np.zeros((1, 3), np.uint16)


def bits_of(colour: np.ndarray) -> int:
    """8 or 16; or 0 for one value throughout, which means that no colour was recorded."""
    return 0 if not (colour[1:] != colour[:-1]).any() else 16 if colour.max() > 255 else 8
