"""The Trim Scheme as safetensors: the network's weights, then any lessons of a farm."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from engine.errors import PomariumError
from engine.trim.scheme.lessons import Lesson, Scheme, Source
from engine.trim.scheme.network import SHAPES

SHIPPED = Path(__file__).parents[2] / "weights" / "scheme.safetensors"


def scheme_bytes(scheme: Scheme, command: str) -> bytes:
    arrays = dict(scheme.weights)
    for (kind, source), lesson in scheme.lessons.items():
        arrays |= {f"{kind}/{source}/{part}": np.ascontiguousarray(x) for part, x in vars(lesson).items()}
    return save(arrays, {"network": "scheme", "command": command})


def scheme_from(stored: bytes) -> Scheme:
    arrays = load(stored)
    names = [name.split("/")[:2] for name in arrays if name.endswith("/steps")]
    lessons = {
        (kind, Source(source)): Lesson(*(arrays.pop(f"{kind}/{source}/{part}") for part in ("steps", "weights")))
        for kind, source in names
    }
    return Scheme(arrays, lessons)


def load_scheme(path: Path | None = None) -> Scheme:
    wrong = PomariumError(f"{path}: these are not the Trim Scheme's weights. Use `pomarium train --network scheme`.")
    try:
        scheme = scheme_from((path or SHIPPED).read_bytes())
    except (OSError, SafetensorError, KeyError) as error:
        raise wrong from error
    if {name: x.shape for name, x in scheme.weights.items()} != SHAPES:
        raise wrong
    return scheme
