"""The segmenter's weight files: safetensors, with the command that trained them in the header."""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from engine.errors import PomariumError
from engine.trim.network import Segmenter

SHIPPED = Path(__file__).parents[1] / "weights" / "segmenter.safetensors"


def save_segmenter(path: Path, network: Segmenter, command: str) -> None:
    state = {name: (x.half() if x.ndim > 1 else x).contiguous() for name, x in network.state_dict().items()}
    save_file(state, path.with_suffix(".part"), {"path_attention": str(network.path_attention), "command": command})
    path.with_suffix(".part").replace(path)


def load_segmenter(path: Path | None = None) -> Segmenter:
    try:
        with safe_open(path or SHIPPED, "pt") as file:
            network = Segmenter(file.metadata()["path_attention"] == "True")
            network.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except (OSError, SafetensorError, KeyError, TypeError, RuntimeError) as error:
        raise PomariumError(
            f"{path or SHIPPED}: these are not weights for photos. "
            "Use a file that `pomarium train --network segmenter` wrote."
        ) from error
    return network.eval()
