"""What a Dask worker runs. Dask's scheduler imports this too, so the networks are loaded by name, when needed."""

from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from engine.arrays import Arrays
from engine.errors import ClusterAwayError
from engine.tilework.memory import keep_freed_memory

SHIPPED_FOLDER = Path(__file__).parents[1] / "weights"
OTHER_VERSION = "A Dask worker has another version of pomarium. Install the same one on every machine."


class Method(NamedTuple):
    """Two functions, as `module:name`."""

    load: str  # takes a weights file and a device's name, and gives a model
    work: str  # takes that model and a tile's arrays, and gives arrays


class Weights(NamedTuple):
    name: str
    content: bytes | None  # None for shipped weights, which every worker has
    version: str
    release: str

    @classmethod
    def of(cls, path: Path, model_version: str) -> "Weights":
        content = None if path.parent == SHIPPED_FOLDER else path.read_bytes()
        return cls(path.name, content, model_version, version("pomarium"))


def work_on_tile(method: Method, weights: Weights, device: str | None, tile: Arrays) -> Arrays:
    return resolve_name(method.work)(_loaded(method.load, weights, device), **tile)


@lru_cache(maxsize=2)
def _loaded(load: str, weights: Weights, device: str | None) -> Any:
    keep_freed_memory()
    with TemporaryDirectory() as scratch:
        path = Path(scratch if weights.content else SHIPPED_FOLDER, weights.name)
        if weights.content:
            path.write_bytes(weights.content)
        model = resolve_name(load)(path, device)
    if (model.version, version("pomarium")) != (weights.version, weights.release):
        raise ClusterAwayError(OTHER_VERSION)
    return model
