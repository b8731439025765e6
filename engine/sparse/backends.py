"""Choose the back end that multiplies."""

import hashlib
import os
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol, cast

import torch
from platformdirs import user_cache_path
from torch import Tensor

from engine.errors import PomariumError
from engine.sparse.neighbours import NeighbourMap

DEVICE_TYPES = {"torch": ("cpu", "cuda"), "numba": ("cpu",), "triton": ("cuda",), "torchsparse": ("cpu", "cuda")}


class Backend(Protocol):
    def multiply(
        self,
        features: Tensor,
        weights: Tensor,
        neighbours: NeighbourMap,
        bias: Tensor | None,
        residual: Tensor | None,
        relu: bool,
    ) -> Tensor: ...

    def weight_gradient(self, features: Tensor, out_gradient: Tensor, neighbours: NeighbourMap) -> Tensor: ...


def default_backend_name(device: torch.device) -> str:
    """POMARIUM_BACKEND if it is set. Else numba on a CPU; on a GPU, Triton once it is approved and torch until then."""
    if name := os.environ.get("POMARIUM_BACKEND"):
        return name.lower()
    if device.type == "cpu":
        return "numba"
    return "triton" if find_spec("triton") and triton_approval(device).exists() else "torch"


def load_backend(name: str, device: torch.device) -> Backend:
    interpreted = name == "triton" and os.environ.get("TRITON_INTERPRET") == "1"
    if device.type not in DEVICE_TYPES.get(name, ()) and not interpreted:
        able = ", ".join(other for other, types in DEVICE_TYPES.items() if device.type in types)
        raise PomariumError(
            f"No back end called '{name}' runs on {device.type}. Set POMARIUM_BACKEND to one of: {able}."
        )
    try:
        return cast(Backend, import_module(f"engine.sparse.{name}_backend"))
    except (ImportError, AssertionError) as error:  # TorchSparse asserts that torch has CUDA.
        raise PomariumError(
            f"The {name} back end cannot be loaded ({error}). Install it, or unset POMARIUM_BACKEND."
        ) from error


def triton_approval(device: torch.device) -> Path:
    """The file that `make gpu-check` leaves when these kernels, on this GPU and Triton, agree with the reference."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("triton_*.py")))
    setting = f"{torch.cuda.get_device_name(device)} {version('triton')}".encode()
    return user_cache_path("pomarium", appauthor=False) / f"triton-{hashlib.sha256(sources + setting).hexdigest()[:16]}"
