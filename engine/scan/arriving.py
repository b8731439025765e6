"""A scan that is read in the background, from one end of the row to the other, so that work can start early."""

import multiprocessing
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

import laspy
import numpy as np

from engine.names import Scale, Up
from engine.scan import sizes
from engine.scan.bearings.patch import sample_rows
from engine.scan.cloud import Scan
from engine.scan.formats import DAMAGE
from engine.scan.formats.las import las_crs, las_unit_m, open_las
from engine.scan.formats.raw import CHUNK_POINTS
from engine.scan.framing import Framing, check_settled
from engine.scan.read import MAX_REACH_M, read_scan
from engine.scan.relay import bits_of, las_colour, las_xyz, relay_blocks
from engine.tilework.memory import warm_memory

LEAST_BLOCKS = 3  # A smaller file is read in less time than a process takes to start.
PROBE_POINTS = 2000
WORKING_BYTES = 1_700_000_000  # a little less than counting such a file will take


class SurpriseError(Exception):
    """The file is not what its probes suggested, so work that began early must be done again."""


@dataclass(frozen=True, eq=False)
class Sweep:
    """The order of reading. A block's `start_m` is about where it begins along the axis."""

    scan: Scan  # filled in as the blocks arrive
    axis: int
    blocks: list[slice]
    start_m: list[float]
    colour_bits: int
    framing: Framing  # What it leaves open is taken to be metres and z, until the whole scan shows otherwise.


class Arriving:
    def __init__(self, path: Path, units: Scale | None, up: Up | None, block_points: int) -> None:
        self.source = path, units, up
        self._arrived: SimpleQueue[bool] = SimpleQueue()
        self._taken = 0
        self._checked: Scan | None = None
        self.sweep: Sweep | None = None
        with suppress(OSError, *DAMAGE):
            self.sweep = _probe(path, units, up, block_points)

    def blocks(self) -> Iterator[int]:
        """The number of each block of the sweep, once its points are in the scan."""
        while self.sweep and self._taken < len(self.sweep.blocks):
            if not self._arrived.get():
                self.sweep = None
                raise SurpriseError
            self._taken += 1
            yield self._taken - 1
        if self.sweep and self._checked is None:
            self._checked = _in_true_frame(self.source[0], self.sweep)
            if self._checked is not self.sweep.scan:
                self.sweep = None
                raise SurpriseError

    def whole(self) -> Scan:
        with suppress(SurpriseError):
            list(self.blocks())
        return self._checked or read_scan(*self.source)

    def receive(self, sweep: Sweep, source: socket.socket) -> None:
        scan = sweep.scan
        with suppress(OSError):
            for block in sweep.blocks:
                parts = [column[block] for column in (scan.xyz_m, scan.rgb) if column is not None]
                # One call a block: each further one would queue for the GIL.
                whole = all(source.recv_into(part.data, 0, socket.MSG_WAITALL) == part.nbytes for part in parts)
                if not (whole and np.abs(parts[0]).max() <= MAX_REACH_M):
                    break
                self._arrived.put(True)
        self._arrived.put(False)


@contextmanager
def start_reading(
    path: Path, units: Scale | None = None, up: Up | None = None, block_points: int = CHUNK_POINTS
) -> Iterator[Arriving]:
    """Large LAS and LAZ files begin to arrive at once. Others are read when they are asked for."""
    arriving = Arriving(path, units, up, block_points)
    with ExitStack() as stack:
        if sweep := arriving.sweep:
            ours, theirs = socket.socketpair()
            stack.enter_context(ours)
            task = path, sweep.blocks, sweep.scan.frame, sweep.colour_bits, theirs
            relay = multiprocessing.get_context("spawn").Process(target=relay_blocks, args=task, daemon=True)
            with theirs:
                relay.start()
            receiver = Thread(target=arriving.receive, args=(sweep, ours), daemon=True)
            receiver.start()
            warm_memory(WORKING_BYTES)
            for end in (receiver.join, relay.join, relay.kill):
                stack.callback(end)
        yield arriving


def _probe(path: Path, units: Scale | None, up: Up | None, block_points: int) -> Sweep | None:
    """A few points from both ends of every block settle the frame, the depth of colour and the order."""
    with open_las(path, laspy.LazBackend.Lazrs) as reader:  # The parallel one unpacks whole chunks.
        header, probes = reader.header, []
        count = header.point_count
        if not LEAST_BLOCKS * block_points <= count <= sizes.HELD_POINTS:
            return None
        for start in [*range(0, count, block_points), max(count - PROBE_POINTS, 0)]:
            reader.seek(start)
            probes.append(reader.read_points(PROBE_POINTS))
    if not all(map(len, probes)):
        return None
    places = np.array([np.median(las_xyz(probe), axis=0) for probe in probes])
    framing = Framing(units, up, las_crs(header), las_unit_m(header), (header.scales, header.offsets))
    frame = framing.frame(np.median(places, axis=0), framing.known)
    places_m = frame.to_local(places)[:, :2]
    axis = int(np.ptp(places_m, axis=0).argmax())
    start_m = np.minimum(places_m[:-1, axis], places_m[1:, axis])
    order = np.argsort(start_m, kind="stable")
    blocks = [slice(start, min(start + block_points, count)) for start in (order * block_points).tolist()]
    bits = bits_of(np.vstack([las_colour(probe) for probe in probes]))
    scan = Scan(np.empty((count, 3), np.float32), np.empty((count, 3), np.uint8) if bits else None, frame)
    return Sweep(scan, axis, blocks, start_m[order].tolist(), bits, framing)


def _in_true_frame(path: Path, sweep: Sweep) -> Scan:
    """The sweep's own scan, if it was read in the right units and the right way up."""
    scan, rows = sweep.scan, sample_rows(len(sweep.scan.xyz_m))
    sample = scan.frame.to_file(scan.xyz_m[rows])
    bearings = sweep.framing.bearings(sample)
    check_settled(path, bearings, sample, None if scan.rgb is None else scan.rgb[rows])
    frame = sweep.framing.frame(scan.frame.origin, bearings)
    if np.array_equal(frame.to_metres, scan.frame.to_metres):
        return scan
    change = np.linalg.solve(scan.frame.to_metres, frame.to_metres).astype(np.float32)
    return replace(scan, xyz_m=np.einsum("ni,ij->nj", scan.xyz_m, change), frame=frame)
