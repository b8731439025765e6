"""Where tiles are worked on, and where finished ones wait in case the job is cut off."""

import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Protocol
from zipfile import BadZipFile

import numpy as np

from engine.arrays import Arrays
from engine.errors import ScanError
from engine.tilework.memory import keep_freed_memory, return_freed_memory
from engine.tilework.remote import Method, Weights

if TYPE_CHECKING:
    from engine.tilework.cluster import Cluster

UNFINISHED = ".pomarium-unfinished"  # in a folder of results


class Loaded(Protocol):
    @property
    def version(self) -> str: ...
    @property
    def file(self) -> Path | None: ...


@dataclass(frozen=True)
class Runner:
    device: str | None = None  # on this machine
    cluster: "Cluster | None" = None
    folder: Path | None = None

    @property
    def facts(self) -> dict[str, str]:
        """For a summary, in place of what this machine's copy of the network would say."""
        return {"device": "cluster", "backend": "each worker's own"} if self.cluster else {}

    @contextmanager
    def threads(self, wanted: int) -> Iterator[ThreadPoolExecutor]:
        """From which to `run` tiles. With a cluster they only wait, and their number bounds the tiles that are out."""
        if self.cluster is None:
            from engine.threads import network_threads  # It loads torch, while a scan is already being read.

            with network_threads(wanted) as pool:
                yield pool
            return
        pool = ThreadPoolExecutor(self.cluster.tiles_at_once)
        try:
            yield pool
        finally:
            self.cluster.stopping.set()
            pool.shutdown(cancel_futures=True)
            self.cluster.stopping.clear()

    def run(self, method: Method, model: Loaded, name: str | None, tile: Callable[[], Arrays]) -> Arrays:
        """The result for a tile. One with a name is kept, and the name must change if its points do."""
        kept = self.folder and name and self.folder / f"{name}-{model.version[-8:]}-{version('pomarium')}.npz"
        if kept:
            with suppress(FileNotFoundError, BadZipFile, ValueError), kept.open("rb") as file:  # It may be torn.
                return dict(np.lib.npyio.NpzFile(file))
        if self.cluster and model.file:
            result = self.cluster.run(method, Weights.of(model.file, model.version), tile())
        else:
            result = resolve_name(method.work)(model, **tile())
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
            np.savez(kept, allow_pickle=False, **result)
        return result


HERE = Runner()


@contextmanager
def start_runner(folder: Path, device: str | None = None, cluster: str | None = None) -> Iterator[Runner]:
    """The folder goes once the job is done, its scan is refused or the disk is full. Otherwise a rerun resumes."""
    keep_freed_memory()
    in_new_folder = not folder.parent.exists()
    with ExitStack() as stack:
        stack.callback(return_freed_memory)
        runner = Runner(device, None, folder)
        if cluster:
            from engine.tilework.cluster import Cluster

            stack.callback((joined := Cluster(cluster, device)).close)
            runner = Runner("cpu", joined, folder)
        try:
            yield runner
        except PermissionError:  # As when a spreadsheet has an earlier trees.csv open.
            raise
        except (ScanError, OSError):
            shutil.rmtree(folder, ignore_errors=True)
            if in_new_folder:
                with suppress(OSError):  # It is not empty.
                    folder.parent.rmdir()
            raise
        shutil.rmtree(folder, ignore_errors=True)
