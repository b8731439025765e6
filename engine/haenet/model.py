"""A network on its device and back end, ready to predict."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from engine.errors import PomariumError
from engine.haenet.layers import use_backend
from engine.haenet.levels import Level
from engine.haenet.network import HaeNet, Output
from engine.sparse.backends import default_backend_name, load_backend
from engine.sparse.grid import Grid


@dataclass(frozen=True, eq=False)
class Model:
    network: HaeNet
    version: str  # the file's name and the start of its SHA-256
    device: torch.device
    backend: str
    file: Path | None = None

    @classmethod
    def of(cls, network: HaeNet, version: str, device: torch.device, backend: str | None = None) -> Self:
        """A network made ready to predict."""
        backend = backend or default_backend_name(device)
        use_backend(network, load_backend(backend, device))
        return cls(network.eval().requires_grad_(False).to(device), version, device, backend)

    def run(self, keys: Tensor, features: Tensor) -> Output:
        """The network on one sample's voxels, in fp16 on the back ends that are made for it."""
        half = self.backend == "triton" or (self.backend == "torchsparse" and self.device.type == "cuda")
        with torch.autocast(self.device.type, torch.float16, enabled=half):
            output: Output = self.network(features.half() if half else features, Level(Grid(keys), keys[:0]))
        return output


def choose_device(name: str | None) -> torch.device:
    """The named device; by default CUDA where there is one."""
    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0  # A card may be there and not start.
    available = ["cpu", *["cuda"] * bool(gpus), *(f"cuda:{index}" for index in range(gpus))]
    if name is not None and name not in available:
        raise PomariumError(f"This machine has no device '{name}'. Give --device one of: {', '.join(available)}.")
    return torch.device(name or ("cuda" if gpus else "cpu"))
