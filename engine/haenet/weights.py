"""Weight files: safetensors, with the architecture and the command that trained them in the header."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from engine.errors import PomariumError
from engine.haenet.model import Model, choose_device
from engine.haenet.network import Architecture, HaeNet

SHIPPED = Path(__file__).parents[1] / "weights" / "haenet-fast.safetensors"


def save_weights(path: Path, network: HaeNet, command: str) -> None:
    """Replace the file in one step, in half precision, which halves its size and moves no count."""
    state = {name: x.half() if name.endswith("kernel") else x for name, x in network.state_dict().items()}
    unfinished = path.with_suffix(".part")
    save_file(state, unfinished, {"architecture": json.dumps(asdict(network.architecture)), "command": command})
    unfinished.replace(path)


def load_model(path: Path | None = None, device: str | None = None, backend: str | None = None) -> Model:
    path, chosen = path or SHIPPED, choose_device(device)
    try:
        with safe_open(path, "pt") as file:
            described = json.loads(file.metadata()["architecture"])
            network = HaeNet(Architecture(**described))
            network.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except (OSError, SafetensorError, KeyError, TypeError, RuntimeError) as error:
        raise PomariumError(
            f"{path}: these are not HAE-Net weights. Use a file that `pomarium train` wrote."
        ) from error
    version = f"{path.stem}-{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}"
    return Model.of(network, version, chosen, backend)
