"""A Dask cluster. Its scheduler gives a dead worker's tiles to the others."""

import logging
import time
from concurrent.futures import CancelledError, wait
from contextlib import suppress
from functools import cache
from threading import Event

import dask
from distributed import Client, KilledWorker
from distributed.client import ClosedClientError
from distributed.utils import LoopRunner

from engine.arrays import Arrays
from engine.errors import ClusterAwayError, ClusterError
from engine.tilework.remote import Method, Weights, work_on_tile

CONNECT_S, NO_WORKERS_S, POLL_S = 10, 60, 1.0
MOST_TILES_OUT = 64  # Each takes about 30 MB here, and as much in Dask's scheduler.
RESUME = "Run this again, and it goes on from the tiles that were finished."


@cache
def _event_loop() -> LoopRunner:
    """One for the process. A client that fails to connect never stops its own, and a server tries again and again."""
    (runner := LoopRunner()).start()
    return runner


class Cluster:
    def __init__(self, address: str, device: str | None) -> None:
        self._address, self._device, self.stopping = address, device, Event()
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"})  # A tile's points go with its task.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # It gives a lost scheduler a traceback.
        try:
            self._client = Client(address, loop=_event_loop().loop, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClusterAwayError(
                f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` printed, such as "
                "tcp://server:8786, or count on this machine: leave out --cluster and POMARIUM_CLUSTER."
            ) from error
        self._executor = self._client.get_executor(pure=False)

    @property
    def tiles_at_once(self) -> int:
        """Enough that each worker has its next tile waiting."""
        return min(max(2 * self._threads(), 4), MOST_TILES_OUT)

    def run(self, method: Method, weights: Weights, tile: Arrays) -> Arrays:
        try:
            future = self._executor.submit(work_on_tile, method, weights, self._device, tile)
            manned_at = time.monotonic()
            while not wait([future], POLL_S).done and not self.stopping.is_set():
                manned_at = time.monotonic() if self._threads() else manned_at
                if time.monotonic() - manned_at > NO_WORKERS_S:
                    raise ClusterAwayError(f"The cluster has no workers. Start `dask worker {self._address}`. {RESUME}")
            return future.result(0)
        except KilledWorker as error:
            raise ClusterError(f"A tile killed its Dask workers. Give them more memory. {RESUME}") from error
        except (OSError, CancelledError, ClosedClientError) as error:
            raise self._silence() from error

    def close(self) -> None:
        self._client.close()

    def _threads(self) -> int:
        with suppress(OSError):
            if self._client.status == "running":
                return sum(self._client.nthreads().values())
        raise self._silence()

    def _silence(self) -> ClusterAwayError:
        return ClusterAwayError(f"The cluster at {self._address} stopped answering. {RESUME}")
