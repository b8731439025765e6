"""Weight files: safetensors, with the architecture and the command that trained them in the header."""

import hashlib
import json
import math
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import nn
from torch.overrides import TorchFunctionMode

from engine.errors import PomariumError
from engine.haenet.model import Model, choose_device
from engine.haenet.network import Architecture, HaeNet

SHIPPED = Path(__file__).parents[1] / "weights" / "haenet-fast.safetensors"

Network = TypeVar("Network", bound=nn.Module)


def save_weights(path: Path, network: Any, command: str) -> None:
    """Replace the file in one step, in half precision, which halves its size and moves no count."""
    state = {name: x.half() if name.endswith("kernel") else x for name, x in network.state_dict().items()}
    unfinished = path.with_suffix(".part")
    save_file(state, unfinished, {"architecture": json.dumps(asdict(network.architecture)), "command": command})
    unfinished.replace(path)


def load_model(path: Path | None = None, device: str | None = None, backend: str | None = None) -> Model:
    chosen = choose_device(device)
    network, version = read_weights(path or SHIPPED, "HAE-Net", lambda described: HaeNet(Architecture(**described)))
    return replace(Model.of(network, version, chosen, backend), file=path or SHIPPED)


def read_weights(path: Path, name: str, build: Callable[[dict[str, Any]], Network]) -> tuple[Network, str]:
    """The network that `build` makes from the header, with the file's weights; and its version."""
    try:
        with safe_open(path, "pt") as file:
            state = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
            with _AtMost(2 * sum(x.numel() for x in state.values())):  # with room for what is not saved
                network = build(json.loads(file.metadata()["architecture"]))
            network.load_state_dict(state)
    except (OSError, SafetensorError, LookupError, TypeError, ValueError, ArithmeticError, RuntimeError) as error:
        raise PomariumError(f"{path}: these are not {name} weights. Use a file that `pomarium train` wrote.") from error
    return network, f"{path.stem}-{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}"


class _AtMost(TorchFunctionMode):
    """Stops a header from building a far larger network than its file has values for."""

    def __init__(self, values: int) -> None:
        super().__init__()
        self.left = values

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (torch.empty, torch.randn, torch.zeros, torch.ones):
            self.left -= max(math.prod(args if isinstance(args[0], int) else args[0]), 1)
            if self.left < 0:
                raise ValueError("the header claims more than the file holds")
        return func(*args, **kwargs or {})
