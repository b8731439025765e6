"""DFSNet's weight files, and the network made ready to predict."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open

from engine.dfsnet.architecture import Architecture
from engine.dfsnet.network import DfsNet
from engine.haenet.model import choose_device
from engine.haenet.weights import read_weights

SHIPPED = Path(__file__).parents[1] / "weights" / "dfsnet-fast.safetensors"


@dataclass(frozen=True, eq=False)
class SparseModel:
    network: DfsNet
    version: str  # the file's name and the start of its SHA-256
    device: torch.device
    backend: str = "torch"
    file: Path | None = None


def holds_dfsnet(path: Path) -> bool:
    with suppress(OSError, SafetensorError), safe_open(path, "pt") as file:
        return "narrow.0.weight" in file.keys()  # noqa: SIM118
    return False


def load_sparse_model(path: Path | None = None, device: str | None = None) -> SparseModel:
    chosen = choose_device(device)
    network, version = read_weights(path or SHIPPED, "DFSNet", lambda described: DfsNet(Architecture(**described)))
    return SparseModel(network.eval().requires_grad_(False).to(chosen), version, chosen, file=path or SHIPPED)
